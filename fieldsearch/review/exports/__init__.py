"""Writing a study out. Each export appears whole or not at all."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.errors import QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.review.exports import copies, counts, occurrences, report, tables
from fieldsearch.review.exports.study_snapshot import StudySnapshot
from fieldsearch.review.study import Study


@dataclass(frozen=True)
class Kind:
    title: str
    # Empty for a folder.
    suffix: str
    noun: str
    write: Callable[[StudySnapshot, Path], int]


KINDS = {
    "table": Kind("Table of photos, each with its verdict", ".csv", "row", tables.write_photos),
    "counts": Kind("Counts by label, taxon, site and month", ".csv", "row", counts.write),
    "report": Kind("Report, with methods and a contact sheet", ".html", "photo", report.write),
    "geojson": Kind("Matches as GeoJSON", ".geojson", "point", occurrences.write_geojson),
    "darwin-core": Kind("Darwin Core occurrences", ".csv", "occurrence", occurrences.write_core),
    "photos": Kind("Copies of the matches", "", "photo", copies.write_matches),
    "inquire": Kind("A benchmark in INQUIRE's format", "", "photo", copies.write_benchmark),
    "history": Kind("Every verdict ever given", ".csv", "row", tables.write_history),
}


@dataclass(frozen=True)
class Exported:
    path: Path
    kind: str
    count: int
    notes: list[str]

    def describe(self) -> str:
        saved = f"Saved {wording.count(self.count, KINDS[self.kind].noun)} to {self.path}"
        return " ".join([saved + "." * bool(self.notes), *self.notes])


def export(
    study: Study,
    kind: str,
    path: StrPath,
    *,
    coarsen: float | None = None,
    unseen: int | None = None,
    scientific_name: str | None = None,
    job: Job | None = None,
) -> Exported:
    """`coarsen` is a grid's width in degrees. `unseen` keeps the table to so many of the best.

    `scientific_name` is what the matches show, for Darwin Core.
    """
    if kind not in KINDS:
        raise QueryError(f"There is no export {kind!r}. Choose: {', '.join(KINDS)}.")
    if coarsen is not None and not 0.001 <= coarsen <= 10:
        raise QueryError(f"The grid is {coarsen} degrees. Choose from 0.001 to 10, such as 0.1.")
    findings = StudySnapshot(study, job or Job(), coarsen, unseen, (scientific_name or "").strip())
    count = KINDS[kind].write(findings, path := absolute(path))
    return Exported(path, kind, count, list(dict.fromkeys(findings.notes)))
