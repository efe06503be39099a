"""Recognise the format of a labels file, and hand it to that format's reader."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.base.tables import encodings, sheets
from fieldsearch.base.tables.headers import HeadedTable, find_header
from fieldsearch.base.tables.input_files import TEXT_SUFFIXES, InputFile, members_of
from fieldsearch.base.tables.workbook_rows import is_workbook
from fieldsearch.exchange.json_records import is_json
from fieldsearch.exchange.labels.formats import (
    camtrap,
    json_results,
    megadetector,
    programs,
    speciesnet,
    timelapse,
    wildlife_insights,
)
from fieldsearch.exchange.labels.formats.context import ReaderContext
from fieldsearch.exchange.labels.formats.table import TableReader
from fieldsearch.exchange.labels.formats.table_layout import Layout, guess_layout, heading_counter
from fieldsearch.exchange.labels.import_options import ImportOptions
from fieldsearch.exchange.labels.meanings import Vocabulary
from fieldsearch.exchange.labels.statements import Statement, Statements

KINDS_WITH_CONFIDENCES = (megadetector.KIND, speciesnet.KIND, programs.ADDAXAI.name)
_HEADER_LENGTH = 300


@dataclass(frozen=True)
class LabelFile:
    """A labels file that is ready to be gone through.

    Attributes:
        source: The file that stands for the import: for a package, its descriptor.
        header: A table's headings.
        columns: The heading that each field of a table is read from.
    """

    statements: Statements
    source: Path
    header: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class FileChoices:
    """What there is to choose about a file, known even when it cannot be imported as it stands.

    Attributes:
        encoding: Its encoding, if that is not plainly Unicode.
        sheets: Its sheets, or the tables in it, if there are several.
        header: A labels table's headings.
        columns: The heading that each field would be read from.
    """

    encoding: encodings.EncodingGuess | None = None
    sheets: Sequence[str] = ()
    header: Sequence[str] = ()
    columns: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Contents:
    """What a path holds. Only one of these is given."""

    package: InputFile | None = None
    json: InputFile | None = None
    tables: Sequence[InputFile] = ()


def read_labels(path: Path, options: ImportOptions, job: Job) -> LabelFile:
    """Open a file, zip or folder of labels, in any known format.

    Its rows are read as `statements.items` is gone through.

    Raises:
        InputError: The format is not known, or the file cannot be read.
    """
    contents = _contents(path, options)
    vocabulary = Vocabulary(options.meanings)
    result = Statements("", path if path.is_dir() else path.parent)
    context = ReaderContext(options, vocabulary, result, job)
    opened = LabelFile(result, path)
    if contents.package:
        result.kind = camtrap.KIND
        items = camtrap.PackageReader(contents.package, context).statements()
        if not contents.package.member:
            opened = LabelFile(result, result.base / camtrap.PACKAGE)
    elif contents.json:
        items = json_results.read(contents.json, context)
    else:
        layouts = _layouts(contents.tables, options, result.notes)
        first = layouts[0]
        _require_file_column(first)
        result.kind = first.program.name
        items = _read_tables(layouts, context)
        opened = LabelFile(result, contents.tables[0].path, first.header, first.columns)
    result.items = _with_labels_counted(items, vocabulary, result)
    return opened


def file_choices(path: Path, options: ImportOptions, *, of_sites: bool = False) -> FileChoices:
    """Look at a file for the choices that a dialog should offer. It leaves errors to the import."""
    encoding = None
    names: Sequence[str] = ()
    layout = None
    with suppress(InputError, OSError):
        encoding = _doubtful_encoding(path)
    with suppress(InputError, OSError):
        contents = _Contents(tables=[InputFile.at(path)]) if of_sites else _contents(path, options)
        if contents.tables and path.is_file():
            names = sheets.sheet_names(InputFile.at(path))
        if contents.tables and not of_sites:
            layout = _layouts(contents.tables, options, [])[0]
    return FileChoices(
        encoding=encoding,
        sheets=names if len(names) > 1 else (),
        header=layout.header if layout else (),
        columns=layout.columns if layout else {},
    )


def _contents(path: Path, options: ImportOptions) -> _Contents:
    if path.is_dir():
        return _contents_of_folder(path)
    file = InputFile.at(path)
    members = members_of(file)
    if members is not None:
        return _contents_of_zip(file, members, options.sheet)
    if file.name in camtrap.FILE_NAMES and (descriptor := file.beside(camtrap.PACKAGE)):
        return _Contents(package=descriptor)
    if file.name in wildlife_insights.OTHER_TABLES:
        return _Contents(tables=wildlife_insights.images_tables(path.parent) or [file])
    return _Contents(json=file) if is_json(file) else _Contents(tables=[file])


def _contents_of_folder(folder: Path) -> _Contents:
    for name in (camtrap.PACKAGE, "media.csv"):
        if (folder / name).is_file():
            return _Contents(package=InputFile.at(folder / name))
    if tables := wildlife_insights.images_tables(folder):
        return _Contents(tables=tables)
    raise InputError(
        f"{folder} is neither a Camtrap DP package nor a download from Wildlife Insights. Choose "
        "the file of labels in it."
    )


def _contents_of_zip(file: InputFile, members: list[InputFile], wanted: str | None) -> _Contents:
    named = [member for member in members if wanted and sheets.is_named(member, wanted)]
    candidates = named or members
    packages = [member for member in candidates if member.name == camtrap.PACKAGE]
    if not packages:
        media = [member for member in candidates if member.name == "media.csv"]
        packages = [member for member in media if member.beside("observations.csv")]
    has_tables = any(table.suffix != ".txt" for table in sheets.tables_among(candidates))
    others = [member for member in candidates if member.suffix in (".json", ".ddb")]
    if not packages and (has_tables or not others):
        return _Contents(tables=[file])
    chosen, *rivals = packages or others
    if rivals:
        raise InputError(
            f"{file} holds several files of labels, such as “{chosen.member}” and "
            f"“{rivals[0].member}”. Unpack it, or say which to read (--sheet NAME)."
        )
    if packages:
        return _Contents(package=chosen)
    return _Contents(json=chosen) if chosen.suffix == ".json" else _Contents(tables=[chosen])


def _layouts(files: Sequence[InputFile], options: ImportOptions, notes: list[str]) -> list[Layout]:
    """Choose the tables to read. With none that has file names, return the likeliest."""
    count_headings = heading_counter(options.columns)
    tables: list[HeadedTable] = []
    for file in files:
        if not timelapse.is_database(file):
            tables += sheets.find_tables(file, count_headings, options.table)
        elif table := find_header([timelapse.TimelapseRows(file)], count_headings):
            tables.append(table)
    layouts = []
    errors = []
    for table in sorted(tables, key=lambda table: -count_headings(table.header)):
        try:
            layouts.append(guess_layout(table, options.columns))
        except InputError as error:  # The chosen columns may be another sheet's.
            errors.append(error)
    fitting = [layout for layout in layouts if "file" in layout.places]
    # Another sheet may have a cell that reads "Image", or a column of counts headed "Photo".
    fitting = [layout for layout in fitting if layout.holds_file_names()] or fitting
    if not fitting and errors:
        raise errors[0]
    if not fitting:
        return layouts[:1]
    # A program's own tables belong together, where a person's sheets may be copies or drafts.
    program = fitting[0].program
    belong_together = program in (programs.WILDLIFE_INSIGHTS, programs.ADDAXAI)
    if not (belong_together and all(layout.program is program for layout in fitting)):
        sheets.only_table(files[0], [layout.table for layout in fitting], options.table)
    if len(tables) > 1:
        names = ", ".join(f"“{layout.table.rows.name}”" for layout in fitting)
        notes.append(f"Read from {names}.")
    return fitting


def _require_file_column(layout: Layout) -> None:
    if "file" not in layout.places:
        raise InputError(
            f"{layout.table.rows.source} has no column of file names that can be recognised. Say "
            f"which it is (--column file=HEADING). It has: "
            f"{', '.join(layout.header)[:_HEADER_LENGTH]}."
        )


def _read_tables(layouts: list[Layout], context: ReaderContext) -> Iterator[Statement]:
    if layouts[0].program is programs.WILDLIFE_INSIGHTS:
        yield from wildlife_insights.read(layouts, context)
        return
    for layout in layouts:
        for _, statement in TableReader(layout, context).statements():
            yield statement


def _with_labels_counted(
    items: Iterable[Statement], vocabulary: Vocabulary, result: Statements
) -> Iterator[Statement]:
    yield from items
    result.notes.extend(vocabulary.notes())
    result.labels.extend(vocabulary.counts())


def _doubtful_encoding(path: Path) -> encodings.EncodingGuess | None:
    """Return the guess for the first text table at a path that is not plainly Unicode."""
    if path.is_dir() or path.name == camtrap.PACKAGE:
        folder = path if path.is_dir() else path.parent
        texts = [InputFile.at(table) for table in sorted(folder.glob("*.csv"))]
    else:
        file = InputFile.at(path)
        members = members_of(file)
        if members is not None:
            texts = [member for member in members if member.suffix in TEXT_SUFFIXES]
        else:
            texts = [] if is_workbook(file) or is_json(file) else [file]
    for text in texts[: sheets.MAX_TABLES]:
        guess = encodings.guess_encoding(text)
        if guess.readings:
            return guess
    return None
