"""Which column of a labels table holds what. It is guessed, and the user may say otherwise."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables import plain_name
from fieldsearch.base.tables.headers import HeadedTable, HeadingCounter, without_unit
from fieldsearch.exchange.labels.formats.programs import Program, program_of
from fieldsearch.exchange.labels.meanings import SUBJECTS, Meaning, usual_meaning
from fieldsearch.media.file_types import has_media_name

# Each field, with the headings that are taken for it, likeliest first.
# fmt: off
FIELDS = {
    "file": (
        "filepath", "path", "fullpath", "imagepath", "sourcefile", "filename", "file",
        "imagename", "imagefile", "image", "photoname", "photofile", "photo", "picture",
        "mediafile",
    ),
    "folder": ("relativepath", "directory", "folder", "dir", "foldername"),
    "species": (
        "species", "scientificname", "speciesname", "taxon", "taxonname", "specificepithet",
        "latinname", "commonname", "vernacularname", "label", "prediction", "predictedspecies",
        "predictedclass", "predictedlabel", "identification", "classification", "class", "animal",
    ),
    "genus": ("genus",),
    "common": ("commonname", "vernacularname", "speciescommonname"),
    "subject": ("subject", "observationtype"),
    "site": (
        "site", "sitename", "siteid", "station", "stationid", "stationname", "locationname",
        "placename", "location", "locationid", "deployment", "deploymentid",
    ),
    "camera": ("camera", "cameraid", "cameraname", "cameramodel"),
    "date": (
        "takenat", "datetimeoriginal", "datetime", "timestamp", "timeobservedat", "eventdate",
        "date", "observedon",
    ),
    "time": ("time", "eventtime", "timeofday"),
    "latitude": ("latitude", "lat", "decimallatitude", "gpslatitude", "stationlatitude"),
    "longitude": (
        "longitude", "lon", "long", "lng", "decimallongitude", "gpslongitude", "stationlongitude",
    ),
    "keywords": ("keywords", "keyword", "tags", "taglist"),
    "event": ("event", "eventid", "sequence", "sequenceid", "seqid", "seqnum", "episode"),
}
# fmt: on
# Columns that are read where they stand, but that the user does not choose. Ranks go upward.
HIGHER_RANKS = ("family", "order", "class")
_DETAILS = {
    "offset": "utcoffset",
    "verified": "humanverified",
    "identifier": "identifiedby",
    "deployment": "deploymentid",
    "start": "deploymentstartdate",
    "end": "deploymentenddate",
}
_COUNT_HEADINGS = (
    "count",
    "individualcount",
    "individuals",
    "nindividuals",
    "numberofindividuals",
    "numberofanimals",
    "numberofobjects",
    "speciescount",
    "groupsize",
)
_EPITHET_HEADINGS = ("species", "specificepithet")
_ADDRESS = re.compile(r"(https?|gs|s3)://", re.I)
_CLOCK_TIME = re.compile(r"\d[:.]\d\d")
_WHOLE_DATE = re.compile(r"\d+[-/:.]\d+[-/:.]\d+[ T]\d")
_FLAG_OR_COUNT = re.compile(r"true|false|yes|no|y|n|x|na|\d{1,4}(\.0*)?", re.I)
_NOT_TALLIES = ("id", "deleteflag", "utcoffset", "imagequality")


@dataclass(frozen=True)
class Tally:
    """A column of flags or counts whose heading is a label, such as "Empty" or "Deer"."""

    label: str
    place: int
    usual_meaning: Meaning


@dataclass(frozen=True)
class Layout:
    """How one table is read.

    Attributes:
        places: The column of each field, rank and detail that the table has.
        more_species: The columns of a second and further species.
        has_epithets: The species column may hold only the second half of a scientific name.
    """

    table: HeadedTable
    program: Program
    places: Mapping[str, int]
    more_species: Sequence[int]
    tallies: Sequence[Tally]
    has_epithets: bool

    @property
    def header(self) -> list[str]:
        """The table's headings."""
        return self.table.header

    @property
    def columns(self) -> dict[str, str]:
        """The heading that each field is read from."""
        return {field: self.header[self.places[field]] for field in FIELDS if field in self.places}

    def heading_with_unit(self, field: str) -> str:
        """Return a field's heading and what a row of units has under it, or "" if it has none."""
        if field not in self.places:
            return ""
        place = self.places[field]
        unit = self.table.units[place] if self.table.units else ""
        return f"{self.header[place]} {unit}".strip()

    def holds_file_names(self) -> bool:
        """Say whether the first rows of the file column have names of photos, with endings."""
        return "file" in self.places and _holds(self.table, self.places["file"], has_media_name)

    def unused(self) -> list[str]:
        """List the headings of the columns that are not read."""
        used = {*self.places.values(), *self.more_species, *(tally.place for tally in self.tallies)}
        return [heading for at, heading in enumerate(self.header) if heading and at not in used]


def heading_counter(chosen: Mapping[str, str]) -> HeadingCounter:
    """Return what tells a labels table's header, given the user's headings by field.

    Raises:
        InputError: One of those is no field.
    """
    if strange := chosen.keys() - FIELDS.keys():
        raise InputError(f"There is no field {min(strange)}. The fields: {', '.join(FIELDS)}.")
    known = {heading for headings in FIELDS.values() for heading in headings}
    known.update(_key(heading) for heading in chosen.values() if heading)
    known.discard("")

    def count(row: Sequence[str]) -> int:
        # A row that names a photo is data, even if another cell says "animal" or "camera".
        if any(has_media_name(cell) for cell in row):
            return 0
        return len(known.intersection(_key(cell) for cell in row))

    return count


def guess_layout(table: HeadedTable, chosen: Mapping[str, str]) -> Layout:
    """Find each field's column.

    Args:
        table: The table.
        chosen: The user's headings by field. An empty one leaves that field out.

    Raises:
        InputError: The table lacks a chosen heading, or has no header.
    """
    if any(has_media_name(heading) for heading in table.header):
        raise InputError(
            f"{table.rows.source} has no header row. Add a first row that names its columns, such "
            "as: file, species."
        )
    keys = [_key(heading) for heading in table.header]
    program = program_of(keys)
    places = {field: _chosen_place(table, heading) for field, heading in chosen.items() if heading}
    settled = set(chosen)
    for field, key in program.columns.items():
        if field not in settled and key in keys and keys.index(key) not in places.values():
            places[field] = keys.index(key)
            settled.add(field)
        elif key is None:
            settled.add(field)
    if "file" not in settled:
        _guess_file(table, keys, places)
    for field in FIELDS:
        if field != "file" and field not in settled:
            _guess_field(table, keys, field, program, places)
    _settle_time(table, keys, chosen, places)
    has_epithets = _settle_names(keys, chosen, places)
    for detail, key in _DETAILS.items():
        if key in keys:
            places[detail] = keys.index(key)
    if "species" in places and (counts := _free_places(keys, _COUNT_HEADINGS, places)):
        places["count"] = counts[0]
    more_species = _more_species(keys, places)
    tallies = _tallies(table, keys, program, {*places.values(), *more_species})
    return Layout(table, program, places, more_species, tallies, has_epithets)


def _key(heading: str) -> str:
    """Return a heading as FIELDS spells it, less its unit and Timelapse's prefix."""
    name = re.sub(r"^img_|[ _]+(utc|gmt|local)$", "", without_unit(heading), flags=re.I)
    return plain_name(name)


def _chosen_place(table: HeadedTable, heading: str) -> int:
    for spell in (str, plain_name, _key):
        spellings = [spell(other) for other in table.header]
        if spell(heading) and spell(heading) in spellings:
            return spellings.index(spell(heading))
    raise InputError(
        f"{table.rows.source} has no column “{heading}”. It has: {', '.join(table.header)}."
    )


def _holds(table: HeadedTable, place: int, fits: Callable[[str], object]) -> bool:
    return any(fits(cell) for cell in table.first_cells(place))


def _free_places(keys: list[str], wanted: Sequence[str], places: Mapping[str, int]) -> list[int]:
    """List the columns that have one of the wanted headings and are not in use, likeliest first."""
    found = [place for key in wanted for place, other in enumerate(keys) if other == key]
    return [place for place in found if place not in places.values()]


def _guess_file(table: HeadedTable, keys: list[str], places: dict[str, int]) -> None:
    """Prefer a column with the heading and the content of file names, then one with either."""
    by_heading = _free_places(keys, FIELDS["file"], places)
    by_content = [
        place
        for place in range(len(keys))
        if place not in places.values() and _holds(table, place, has_media_name)
    ]
    by_both = [place for place in by_heading if place in by_content]
    candidates = by_both or by_heading or by_content
    if not candidates:
        return
    places["file"] = candidates[0]
    # A column named "path" may hold the folder only.
    for place in by_heading[: by_heading.index(candidates[0]) if by_both else 0]:
        if keys[place].endswith("path") and table.first_cells(place):
            places.setdefault("folder", place)


def _guess_field(
    table: HeadedTable, keys: list[str], field: str, program: Program, places: dict[str, int]
) -> None:
    if field in places:
        return
    wanted = [key for key in FIELDS[field] if key not in program.other_headings]
    if field == "species" and "genus" in keys:
        wanted.insert(0, "scientificname")
        wanted.remove("class")
    candidates = _free_places(keys, wanted, places)
    if field == "species":
        # Such as "Species 1" and "Wildlife species".
        others = [key for key in keys if re.fullmatch(r"(?!num|n$|no)[a-z]*species1?", key)]
        for place in _free_places(keys, others, places):
            if not all(map(_FLAG_OR_COUNT.fullmatch, table.first_cells(place) or ["-"])):
                candidates.append(place)
    if field in ("site", "folder"):
        candidates = [
            place
            for place in candidates
            if not _holds(table, place, _ADDRESS.search)
            and not _holds(table, place, has_media_name)
        ]
    if candidates:
        places[field] = candidates[0]


def _settle_time(
    table: HeadedTable, keys: list[str], chosen: Mapping[str, str], places: dict[str, int]
) -> None:
    """Drop a guessed time column that the date makes needless, or take one that holds dates."""
    if "time" in chosen or "time" not in places:
        return
    if "date" in places:
        date = places["date"]
        if "time" in keys[date] and _holds(table, date, _CLOCK_TIME.search):
            del places["time"]
    elif "date" not in chosen and _holds(table, places["time"], _WHOLE_DATE.search):
        places["date"] = places.pop("time")


def _settle_names(keys: list[str], chosen: Mapping[str, str], places: dict[str, int]) -> bool:
    """Keep the other columns of names only where they add to the species column.

    Returns:
        Whether the genus is to be put before the species.
    """
    species_key = keys[places["species"]] if "species" in places else ""
    has_epithets = "genus" in chosen or species_key in _EPITHET_HEADINGS
    if "species" in chosen and species_key not in (*_EPITHET_HEADINGS, "scientificname"):
        for field in {"genus", "common"} - chosen.keys():
            places.pop(field, None)
    if "genus" in places:
        for rank in HIGHER_RANKS:
            for place in _free_places(keys, [rank], places):
                places[rank] = place
    return has_epithets


def _more_species(keys: list[str], places: Mapping[str, int]) -> list[int]:
    """Find columns such as "Species 2" beside "Species" or "Species 1"."""
    if "species" not in places:
        return []
    stem = keys[places["species"]].removesuffix("1")
    numbered = [key for key in dict.fromkeys(keys) if re.fullmatch(rf"{re.escape(stem)}\d?", key)]
    return _free_places(keys, numbered, places) if stem else []


def _tallies(table: HeadedTable, keys: list[str], program: Program, used: set[int]) -> list[Tally]:
    tallies = []
    for place, heading in enumerate(table.header):
        if place in used or not keys[place] or keys[place] in _NOT_TALLIES:
            continue
        cells = table.first_cells(place)
        if not all(_FLAG_OR_COUNT.fullmatch(cell) for cell in cells):
            continue
        meaning = _tallied_subject(keys[place])
        # A number on every row under "Person" is that of whoever did the work.
        is_always_a_number = all(row[place].lstrip("0").isdigit() for row in table.first_rows)
        if meaning and not (keys[place] == "person" and is_always_a_number):
            tallies.append(Tally(heading, place, meaning))
        elif program.has_own_counters and cells:
            tallies.append(Tally(heading, place, Meaning.IGNORE))
    return tallies


def _tallied_subject(key: str) -> Meaning | None:
    """Return the subject of a heading such as is_blank or humancount.

    "Researcher" and its like are not among them, since such a column says who did the work.
    """
    subject = re.fullmatch(
        r"(?:is|has)?(blank|empty|humans?|person|people|vehicles?|wildlife)(?:count|present)?", key
    )
    meaning = usual_meaning(subject[1]) if subject else None
    return meaning if meaning in SUBJECTS else None
