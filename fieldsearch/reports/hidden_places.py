"""Hiding where photos were taken, for a sensitive species."""

import hmac
import math
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from fieldsearch.base.errors import QueryError
from fieldsearch.base.times import Position
from fieldsearch.filters.columns import Columns
from fieldsearch.filters.criteria import Filters
from fieldsearch.filters.label_columns import plain
from fieldsearch.reports import effort
from fieldsearch.store import export_facts, files
from fieldsearch.store.photos import Photo
from fieldsearch.store.store import Store

FINEST_GRID_DEGREES = 0.001
COARSEST_GRID_DEGREES = 10
HIDDEN = "[hidden]"
# What a clip's copy without tags is saved as.
CLIP_SUFFIX = ".mp4"
_METRES_A_DEGREE = 111_320
# Among 5,000 sites, two share a code of this many hexadecimal digits once in 90,000 collections.
_CODE_DIGITS = 10
# A shorter name, such as "A" or "12", would be found in any text, and tells little.
_SHORTEST_NAME = 3
_WORD = re.compile(r"[^\W_]+")
_LONGEST_NAME_WORDS = 12
# Decimal degrees, degrees with minutes, and the long numbers of a map grid.
_COORDINATE = re.compile(
    r"\d+[.,]\d{2,}\s*°|\d+\.\d{3,}|\d+,\d{4,}|\d+\s*°\s*\d[\d.,'\"\s]*|\d{6,}"
)


def require_grid(degrees: float) -> None:
    """Raise `QueryError` unless positions can be coarsened to a grid of this width."""
    if not FINEST_GRID_DEGREES <= degrees <= COARSEST_GRID_DEGREES:
        raise QueryError(
            f"The grid is {degrees} degrees. Choose from {FINEST_GRID_DEGREES} to "
            f"{COARSEST_GRID_DEGREES}, such as 0.1."
        )


class PlaceHider:
    """Turns photos, sites and text into forms that do not give a place away.

    Args:
        grid: The width of a cell in degrees. A position becomes the centre of its cell.
        secret: The key of the sites' codes, which must never be exported. The same key always
            gives a site the same code, and without it a code cannot be tested against a guess.
        sites: The names of the sites, which are replaced by their codes in any text.
        place_names: Other names that are struck out of any text.
        other_names: Names of folders and cameras, which are struck out of notes.
    """

    def __init__(
        self,
        grid: float,
        secret: str,
        *,
        sites: Iterable[str] = (),
        place_names: Iterable[str] = (),
        other_names: Iterable[str] = (),
    ) -> None:
        self.grid = grid
        self._secret = secret.encode()
        self._other_names = list(other_names)
        self._in_text = _by_words(dict.fromkeys(place_names, HIDDEN))
        self._in_text |= _by_words({site: self.site_code(site) for site in sites})

    def site_code(self, site: str) -> str:
        """Return the code that stands for a site, such as "site 3fa9c01b7e"."""
        name = plain(site).encode(errors="backslashreplace")
        return f"site {hmac.new(self._secret, name, 'sha256').hexdigest()[:_CODE_DIGITS]}"

    def photo(self, photo: Photo) -> Photo:
        """Return a photo with a coarse position, a coded site, and no name of a file or camera."""
        nameless = replace(
            photo,
            path=Path(f"photo-{photo.id}{CLIP_SUFFIX if photo.is_clip else '.jpg'}"),
            file_note=None,
            site=photo.site and self.site_code(photo.site),
            camera=None,
            camera_serial=None,
            keywords=(),
            inat_id=None,
        )
        if photo.latitude is None or photo.longitude is None:
            return nameless
        latitude, longitude = self.position((photo.latitude, photo.longitude))
        return replace(
            nameless,
            latitude=latitude,
            longitude=longitude,
            uncertainty_m=self.metres_to_corner(latitude) + max(0, photo.uncertainty_m or 0),
        )

    def position(self, exact: Position) -> Position:
        """Return the centre of the cell in which a position lies."""
        latitude, longitude = exact
        return self._centre_of_cell(latitude, limit=90), self._centre_of_cell(longitude, limit=180)

    def metres_to_corner(self, latitude: float) -> int:
        """Return how far a place can be from the centre of its cell, at this latitude."""
        half_cell = self.grid / 2
        narrowing = math.cos(math.radians(max(0, abs(latitude) - half_cell)))
        return math.ceil(half_cell * _METRES_A_DEGREE * math.hypot(1, narrowing))

    def text(self, text: str) -> str:
        """Return a title, label or query without the names of places."""
        return _replace_names(text, self._in_text)

    def note(self, note: str) -> str:
        """Return a note without coordinates, or the names of places, folders and cameras."""
        return _replace_names(_COORDINATE.sub(HIDDEN, note), self._in_notes) if note else note

    @cached_property
    def _in_notes(self) -> dict[str, str]:
        return _by_words(dict.fromkeys(self._other_names, HIDDEN)) | self._in_text

    def _centre_of_cell(self, degrees: float, limit: int) -> float:
        # Rounding first keeps 0.3 / 0.1, which is just below 3, in the cell that it begins.
        cell = math.floor(round(degrees / self.grid, 9))
        return round(max(-limit, min(limit, (cell + 0.5) * self.grid)), 6)


def hider_for(store: Store, columns: Columns, filters: Filters, grid: float) -> PlaceHider:
    """Return a hider that knows the names of a collection's sites, cameras and folders.

    Args:
        store: The collection.
        columns: Its filter columns.
        filters: Those of the export, whose folders and sites are places too.
        grid: The width of a cell in degrees.

    Raises:
        QueryError: The grid is too fine or too coarse.
    """
    require_grid(grid)

    def names_of(wanted_kind: str) -> set[str]:
        return {name for kind, name in columns.labels if kind == wanted_kind}

    other_names = names_of("cameras") | names_of("keywords")
    other_names |= {name.rpartition("#")[2] for name in names_of("cameras")}
    for folder in files.folder_paths(store.db).values():
        other_names.update(Path(folder).parts)
    return PlaceHider(
        grid,
        export_facts.key_of_site_codes(store),
        sites=effort.site_names(store.db) | names_of("sites") | set(filters.sites),
        place_names=[Path(folder).name for folder in filters.folders],
        other_names=other_names,
    )


def _by_words(replacements: dict[str, str]) -> dict[str, str]:
    """Key the replacements by their names' words, so that case and punctuation do not matter."""
    keyed = {" ".join(_WORD.findall(plain(name))): new for name, new in replacements.items()}
    return {words: new for words, new in keyed.items() if len(words) >= _SHORTEST_NAME}


def _replace_names(text: str, replacements: dict[str, str]) -> str:
    """Replace each run of words that is a name, trying the longest run first."""
    found = list(_WORD.finditer(text))
    words = [plain(word[0]) for word in found]
    pieces = []
    copied_to = 0
    first = 0
    while first < len(words):
        for end in range(min(len(words), first + _LONGEST_NAME_WORDS), first, -1):
            replacement = replacements.get(" ".join(words[first:end]))
            if replacement:
                pieces += [text[copied_to : found[first].start()], replacement]
                copied_to = found[end - 1].end()
                break
        first = end
    return "".join([*pieces, text[copied_to:]])
