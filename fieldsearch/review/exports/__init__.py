"""Writing a study out. Each export appears whole or not at all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.disk import require_exportable
from fieldsearch.base.errors import InputError, QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.reports import hidden_places
from fieldsearch.review.exports import (
    coco,
    copies,
    counts,
    darwin_core,
    geojson,
    inquire,
    report,
    tables,
)
from fieldsearch.review.exports.study_snapshot import ExportOptions, StudySnapshot
from fieldsearch.review.study import Study


@dataclass(frozen=True)
class ExportKind:
    """One way to write a study out.

    Attributes:
        title: What the window and the command's help call it.
        suffix: The usual ending of its file's name, or "" for a folder.
        noun: What `write` counts.
        write: Writes it to a path, and returns how many rows or photos it holds.
        columns: Its header, if an earlier export is known by that alone.
        has_pictures: Whether it holds pictures, and so may show people.
    """

    title: str
    suffix: str
    noun: str
    write: Callable[[StudySnapshot, Path], int]
    columns: Sequence[str] = ()
    has_pictures: bool = False


KINDS = {
    "table": ExportKind(
        "Table of photos, each with its verdict", ".csv", "row", tables.write_photos
    ),
    "counts": ExportKind("Counts by label, taxon, site and month", ".csv", "row", counts.write),
    "report": ExportKind(
        "Report, with methods and a contact sheet",
        ".html",
        "photo",
        report.write,
        has_pictures=True,
    ),
    "geojson": ExportKind("Matches as GeoJSON", ".geojson", "point", geojson.write),
    "darwin-core": ExportKind(
        "Darwin Core occurrences",
        ".csv",
        "occurrence",
        darwin_core.write,
        columns=darwin_core.TERMS,
    ),
    "coco": ExportKind("Matches as COCO Camera Traps", ".json", "image", coco.write),
    "photos": ExportKind("Copies of the matches", "", "photo", copies.write, has_pictures=True),
    "inquire": ExportKind(
        "A benchmark in INQUIRE's format", "", "photo", inquire.write, has_pictures=True
    ),
    "history": ExportKind("Every verdict ever given", ".csv", "row", tables.write_history),
}


@dataclass(frozen=True)
class Exported:
    """What an export wrote. `notes` tell of whatever it left out or could not know."""

    path: Path
    kind: str
    count: int
    notes: list[str]

    def describe(self) -> str:
        """Return a sentence that says what was saved where, followed by the notes."""
        saved = f"Saved {wording.count(self.count, KINDS[self.kind].noun)} to {self.path}"
        return f"{saved}. {' '.join(self.notes)}" if self.notes else saved


def export(
    study: Study,
    kind: str,
    path: StrPath,
    *,
    coarsen: float | None = None,
    unseen: int | None = None,
    scientific_name: str | None = None,
    include_people: bool = False,
    job: Job | None = None,
) -> Exported:
    """Write a study to a file or a new folder. Nothing is written to the collection.

    Args:
        study: The study to export.
        kind: One of table, counts, report, geojson, darwin-core, coco, photos, inquire and history.
        path: A new file or folder, or an earlier export's file. A table whose name ends in .xlsx
            is written as a workbook.
        coarsen: Hides the places. Positions move to a grid of this many degrees, and sites,
            files and cameras lose their names.
        unseen: Keeps the table to this many of the best unseen photos. By default it has all.
        scientific_name: What the matches show, for Darwin Core.
        include_people: Keeps the pictures of people in copies, reports and benchmarks.
        job: For progress and cancelling.

    Returns:
        The path, the number of rows or photos, and notes on whatever was left out.

    Raises:
        QueryError: The kind, grid or scientific name cannot be used, or one is needed.
        InputError: Writing to `path` would replace something that is not an export.
    """
    if kind not in KINDS:
        raise QueryError(f"There is no export {kind!r}. Choose: {', '.join(KINDS)}.")
    if coarsen is not None:
        hidden_places.require_grid(coarsen)
    target = _usable_target(study, KINDS[kind], path)
    options = ExportOptions(
        coarsen=coarsen,
        unseen=unseen,
        scientific_name=(scientific_name or "").strip(),
        include_people=include_people,
    )
    snapshot = StudySnapshot(study, options, job or Job())
    count = KINDS[kind].write(snapshot, target)
    return Exported(target, kind, count, snapshot.notes)


def _usable_target(study: Study, kind: ExportKind, path: StrPath) -> Path:
    """Refuse a bad name before any long work, and return the absolute path."""
    if kind.suffix:
        imported = [record.path for record in study.collection.imports()]
        return require_exportable(path, columns=kind.columns, imported=imported)
    if not str(path).strip():
        raise InputError("The export has no name. Give the name of a new folder.")
    return absolute(path)
