"""Any CSV with a column of file names. Its columns are guessed, and the user may say otherwise."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables import Record, TableOptions, plain_name, read_table
from fieldsearch.base.tables.input_files import InputFile
from fieldsearch.base.tables.sheets import find_tables
from fieldsearch.exchange.labels import cells
from fieldsearch.exchange.labels.statements import Statement, Statements, subject_of

# Each field, with the headings that are taken for it, likeliest first.
FIELDS = {
    "file": "filepath path fullpath imagepath sourcefile filename file imagename imagefile image "
    "photoname photofile photo picture mediafile",
    "folder": "relativepath directory folder dir foldername",
    "species": "species scientificname speciesname taxon taxonname commonname label class animal",
    "subject": "subject observationtype",
    "site": "site sitename siteid station stationid locationname location locationid deployment "
    "deploymentid",
    "camera": "camera cameraid cameraname cameramodel",
    "date": "takenat datetimeoriginal datetime timestamp timeobservedat eventdate date observedon",
    "time": "time eventtime timeofday",
    "latitude": "latitude lat decimallatitude gpslatitude",
    "longitude": "longitude lon long lng decimallongitude gpslongitude",
    "keywords": "keywords keyword tags taglist",
    "event": "event eventid sequence sequenceid seqid",
}
_FILE_NAME = re.compile(r"\.(jpe?g|png|tiff?|hei[cf]|webp|avif|cr[23]|nef|arw|dng)$", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    header: list[str]
    # The heading that each field is read from.
    columns: dict[str, str]


def guess_layout(path: Path, chosen: Mapping[str, str]) -> Layout:
    """`chosen` gives some fields' headings. An empty one leaves that field out."""
    if strange := chosen.keys() - FIELDS.keys():
        raise InputError(f"There is no field {min(strange)}. The fields: {', '.join(FIELDS)}.")
    known = {name for names in FIELDS.values() for name in names.split()}
    known |= {*map(plain_name, filter(None, chosen.values()))}
    found = find_tables(
        InputFile.at(path), lambda row: len(known & set(map(plain_name, row))), TableOptions()
    )[0]
    header, below = found.header, found.first_rows
    headings = {plain_name(each): each for each in header if plain_name(each)}
    columns = {}
    for name, heading in chosen.items():
        if heading and plain_name(heading) not in headings:
            raise InputError(f"{path} has no column “{heading}”. It has: {', '.join(header)}.")
        columns[name] = headings.pop(plain_name(heading), "")
    for name, guesses in FIELDS.items():
        if name not in columns and (guess := next(filter(headings.get, guesses.split()), None)):
            columns[name] = headings.pop(guess)
    if "file" not in columns:
        pairs = (pair for row in below for pair in zip(header, row, strict=False))
        columns["file"] = next((heading for heading, cell in pairs if _FILE_NAME.search(cell)), "")
    if "time" not in chosen and plain_name(columns.get("date", "")).count("time"):
        columns.pop("time", None)
    return Layout(header, {name: heading for name, heading in columns.items() if heading})


def read(path: Path, layout: Layout, date_order: str | None) -> Statements:
    if "file" not in layout.columns:
        raise InputError(
            f"{path} has no column of file names that can be recognised. Say which it is (--column "
            f"file=HEADING). It has: {', '.join(layout.header)[:300]}."
        )
    others = [heading for name, heading in layout.columns.items() if name != "file"]
    records = [
        Record(row.source, row.line, {name: row.text(h) for name, h in layout.columns.items()})
        for row in read_table(path, [layout.columns["file"]], others)
    ]
    times = cells.Times((record.text("date") for record in records), date_order)
    # Only a camera trap's table marks blanks, and only there is a species surely an animal.
    of_animals = any(subject_of(each) for each in {record.text("species") for record in records})
    items = [_statement(record, times, of_animals) for record in records]
    return Statements("table", path.parent, items)


def _statement(record: Record, times: cells.Times, of_animals: bool) -> Statement:
    name, folder = record.required("file"), record.optional("folder")
    if folder and not re.search(r"[/\\]", name):
        name = f"{folder}/{name}"
    said = Statement(name, times.read(record, "date", "time"), cells.position(record))
    said.site, said.camera = record.optional("site"), record.optional("camera")
    if event := record.optional("event"):  # Such numbers often start again at each camera.
        said.sequence = "/".join(
            (said.site or re.sub(r"[^/\\]*$", "", name), said.camera or "", event)
        )
    said.keywords = _parts(record.optional("keywords"), r"[;|,]")
    for species in _parts(record.optional("species"), r"[;|]"):
        said.label(species, of_an_animal=of_animals)
    for text in _parts(record.optional("subject"), r"[;|,]"):
        if (subject := subject_of(text)) is None:
            raise record.error(
                f"the subject is “{text}”", "Write animal, blank, person or vehicle."
            )
        said.subjects += [subject] * bool(subject)
    return said


def _parts(text: str | None, separators: str) -> list[str]:
    return [part.strip() for part in re.split(separators, text or "") if part.strip()]
