"""Timelapse's own database (.ddb), as the table that Timelapse would export from it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables.input_files import InputFile
from fieldsearch.base.tables.rows import TableRow
from fieldsearch.store.timelapse_file import SQLITE_START, TimelapseFile, open_timelapse

_PHOTOS = "DataTable"
_TEMPLATE = "TemplateTable"
# Each of these tables describes the folders of one depth, such as the stations.
_FOLDER_LEVEL = re.compile(r"Level\d+")
_FOLDER_PATH = "FolderDataPath"
# A field keeps such a name unless its maker changes it, and then only its label says what it is.
_DEFAULT_NAME = re.compile(r"(Fixed|Multi)?(Choice|Note|Counter|Flag)\d+")
_FolderValues = dict[str, dict[str, str]]


@dataclass(frozen=True)
class TimelapseRows:
    """A row for each photo, with the values of the folders that hold it."""

    file: InputFile
    notes: Sequence[str] = ()

    @property
    def source(self) -> str:
        """Where the rows are, for messages."""
        return str(self.file)

    @property
    def name(self) -> str:
        """The file's name."""
        return self.file.name

    def rows(self) -> Iterator[TableRow]:
        """Yield the header, and then the photos.

        Raises:
            InputError: The file is not Timelapse's, or cannot be read.
        """
        if self.file.member:
            raise InputError(f"{self.file} cannot be read inside a zip. Unpack it first.")
        with open_timelapse(self.file.path) as database:
            if _PHOTOS not in database.table_names():
                raise InputError(
                    f"{self.file} is not a database of Timelapse's labels. Choose the .ddb file, "
                    "or export a CSV file from the program that made it."
                )
            folders = _folder_values(database)
            columns = dict.fromkeys(database.column_names(_PHOTOS))
            for values in folders.values():
                columns.update(dict.fromkeys(values))
            labels = _field_labels(database)
            yield TableRow(1, [labels.get(column, column) for column in columns])
            for line, photo in enumerate(database.rows(_PHOTOS), start=2):
                values = _inherited(photo.get("RelativePath", ""), folders) | photo
                yield TableRow(line, [values.get(column, "") for column in columns])


def is_database(file: InputFile) -> bool:
    """Say whether a file is an SQLite database, whatever its name."""
    return file.start(len(SQLITE_START)) == SQLITE_START


def _field_labels(database: TimelapseFile) -> dict[str, str]:
    """Map the columns that have default names to the labels that the user sees."""
    if _TEMPLATE not in database.table_names():
        return {}
    labels = {}
    for field in database.rows(_TEMPLATE):
        column = field.get("DataLabel", "")
        if _DEFAULT_NAME.fullmatch(column) and field.get("Label"):
            labels[column] = field["Label"]
    return labels


def _folder_values(database: TimelapseFile) -> _FolderValues:
    folders: _FolderValues = {}
    for table in filter(_FOLDER_LEVEL.fullmatch, database.table_names()):
        for values in database.rows(table):
            folder = values.pop(_FOLDER_PATH, "").replace("/", "\\").casefold()
            values.pop("Id", None)
            folders.setdefault(folder, {}).update(values)
    return folders


def _inherited(folder: str, folders: _FolderValues) -> dict[str, str]:
    """Gather the values of a folder and of those above it."""
    parts = folder.replace("/", "\\").casefold().split("\\")
    values: dict[str, str] = {}
    for depth in range(len(parts) + 1):
        values.update(folders.get("\\".join(parts[:depth]), {}))
    return values
