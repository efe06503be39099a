"""Recognise the format of a labels file, and hand it to that format's reader."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.base.tables import TableOptions
from fieldsearch.exchange.labels import camtrap, cells, detections, table
from fieldsearch.exchange.labels.statements import Statements


@dataclass(frozen=True)
class ImportOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    inside: Path | None = None
    threshold: float | None = None
    date_order: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    meanings: Mapping[str, str] = field(default_factory=dict)

    @property
    def table(self) -> TableOptions:
        return TableOptions(self.encoding, self.sheet)

    def __post_init__(self) -> None:
        if self.date_order not in (None, *cells.DATE_ORDERS):
            raise InputError(f"There is no date order {self.date_order!r}. Choose dmy or mdy.")
        if not 0 <= (self.threshold or 0) <= 1:
            raise InputError(f"The threshold is {self.threshold}. Choose one from 0 to 1.")


def is_table(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        start = file.read(4096).translate(None, b"\0\xef\xbb\xbf\xff\xfe").lstrip()
    return path.suffix.lower() != ".json" and not start.startswith((b"{", b"[{", b"[\n", b"[\r"))


@dataclass(frozen=True)
class LabelFile:
    """A labels file as it was read."""

    statements: Statements
    # The file that stands for the import: for a package, its descriptor.
    source: Path
    # For a table: its headings, and the one that each field was read from.
    header: list[str]
    columns: dict[str, str]


def read_labels(path: Path, choices: ImportOptions, job: Job) -> LabelFile:
    """Read a labels file of any known format."""
    folder = path if path.is_dir() else path.parent
    names = (camtrap.PACKAGE, "media.csv", "observations.csv", "deployments.csv")
    in_package = path.name in names and (folder / camtrap.PACKAGE).is_file()
    if in_package or (path.is_dir() and camtrap.is_package(path)):
        read = camtrap.read(folder, choices.date_order)
    elif not path.is_file():
        raise InputError(
            f"{path} is neither a file nor a Camtrap DP folder. Choose a CSV, a JSON file, or the "
            f"folder that holds {camtrap.PACKAGE}."
        )
    elif not is_table(path):
        read = detections.read(path, choices.threshold, choices.date_order, job)
    else:
        layout = table.guess_layout(path, choices.columns)
        read = table.read(path, layout, choices.date_order)
        if unused := [
            each for each in layout.header if each and each not in layout.columns.values()
        ]:
            read.notes.append(f"Columns that were not used: {', '.join(unused)[:300]}.")
        return LabelFile(read, path, layout.header, layout.columns)
    source = read.base / camtrap.PACKAGE if read.kind == "Camtrap DP" else path
    return LabelFile(read, source, [], {})
