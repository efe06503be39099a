"""The summary's exports, as functions for a helper process. This module has no Qt in it."""

from pathlib import Path
from typing import Any

from fieldsearch.collection import Collection
from fieldsearch.survey import outputs


def export_summary(collection: Collection, path: Path, **named: Any) -> outputs.SurveyExport:
    """Save the report or the table of rates. The keywords are those of `summarise`."""
    return outputs.save_summary(outputs.summarise(collection, **named), path)


def export_plots(collection: Collection, folder: Path, **named: Any) -> outputs.SurveyExport:
    """Save every plot in a new folder. The keywords are those of `summarise`."""
    return outputs.save_plots(outputs.summarise(collection, **named), folder)
