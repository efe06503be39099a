"""Where fieldsearch keeps its own files, and where it finds those that it ships with."""

import os
from pathlib import Path
from typing import Literal

import platformdirs

StrPath = str | os.PathLike[str]


def home() -> Path:
    """The folder for model packs, settings, logs and the default collection."""
    chosen = os.environ.get("FIELDSEARCH_HOME")
    return absolute(chosen) if chosen else platformdirs.user_data_path("fieldsearch", False)


def default_collection() -> Path:
    return home() / "collection"


def bundled(folder: Literal["models", "resources", "packs", "fonts"]) -> Path:
    """A folder of shipped data: inside the package when installed, beside it in a checkout.

    Only an installer has packs and fonts.
    """
    package = Path(__file__).parents[1]
    installed = package / "_bundled" / folder
    return installed if installed.is_dir() else package.parent / folder


def absolute(path: StrPath) -> Path:
    """One spelling for a path, whichever links or dots led to it."""
    return Path(os.path.realpath(os.path.expanduser(path)))
