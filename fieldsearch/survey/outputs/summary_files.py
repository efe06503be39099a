"""A summary as a report that needs nothing beside it, or as a table of rates."""

import base64
from pathlib import Path

from fieldsearch.base.disk import exporting
from fieldsearch.base.errors import InputError
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.base.own_files import EXPORT_MARK
from fieldsearch.journal.action_log import now
from fieldsearch.reports import pages
from fieldsearch.search.csv_export import write_with_coverage
from fieldsearch.survey.outputs import plots
from fieldsearch.survey.outputs.summary import Summary
from fieldsearch.survey.outputs.survey_snapshot import SurveyExport

_RATE_COLUMNS = (
    "species",
    "site",
    "records",
    "trap_nights",
    "records_per_100_trap_nights",
    "rate_is",
    "unidentified_events",
    "site_status",
    "independence",
)
_DECIMALS = 5


def save_summary(summary: Summary, path: StrPath) -> SurveyExport:
    """Save a summary as a report or a table.

    Args:
        summary: What `summarise` returned.
        path: A new file, or an earlier export. One that ends in .html gets the report with its
            plots, and .csv or .xlsx a row for each species at each site.

    Returns:
        The path, and the summary's notes.

    Raises:
        InputError: The name has another ending, or is that of a file that would be lost.
    """
    suffix = Path(path).suffix.lower()
    if suffix in (".html", ".htm"):
        with exporting(path) as scratch:
            scratch.write_text(_report(summary), "utf-8")
        return SurveyExport(absolute(path), 1, "report", summary.notes)
    if suffix in (".csv", ".xlsx"):
        write_with_coverage(path, _RATE_COLUMNS, _rate_rows(summary), summary.not_indexed)
        return SurveyExport(absolute(path), len(summary.rates), "row", summary.notes)
    raise InputError(
        f"“{path}” cannot hold a summary. End the name in .html for the report, or in .csv or "
        ".xlsx for the table."
    )


def _report(summary: Summary) -> str:
    figures = [
        (plot, f"data:image/svg+xml;base64,{base64.b64encode(plot.svg().encode()).decode()}")
        for plot in plots.summary_plots(summary)
    ]
    return pages.render(
        "summary.html",
        generator=EXPORT_MARK,
        made=now().partition("T")[0],
        summary=summary,
        figures=figures,
        describe_rate=plots.describe_rate,
        describe_occupancy=plots.describe_occupancy,
    )


def _rate_rows(summary: Summary) -> list[list[object]]:
    sites = {site.name: site for site in summary.sites}
    rows: list[list[object]] = []
    for rate in summary.rates:
        rate_is = None
        if rate.per_100_nights is not None:
            rate_is = "minimum" if rate.is_minimum else "complete"
        site = sites[rate.site]
        rows.append(
            [
                rate.species,
                rate.site,
                rate.records,
                _rounded(rate.trap_nights),
                _rounded(rate.per_100_nights),
                rate_is,
                site.unidentified_events,
                site.problem,
                summary.independence.describe(),
            ]
        )
    return rows


def _rounded(number: float | None) -> float | None:
    return None if number is None else round(number, _DECIMALS)
