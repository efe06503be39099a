"""The `species` table: the collection's species list."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

from fieldsearch.store.database import Database
from fieldsearch.store.imports.spelling import name_key
from fieldsearch.store.survey import changes


class SpeciesKind(StrEnum):
    """Whether an entry of the list is an animal, or one of the four that are always there."""

    ANIMAL = "animal"
    BLANK = "blank"
    PERSON = "person"
    VEHICLE = "vehicle"
    UNIDENTIFIED = "unidentified"

    @property
    def subject(self) -> str:
        """The subject by which filters find it. What is unidentified is still an animal."""
        return SpeciesKind.ANIMAL.value if self is SpeciesKind.UNIDENTIFIED else self.value


@dataclass(frozen=True)
class Species:
    """An entry of the species list. A text that it lacks is "".

    Attributes:
        id: Its permanent number, which identifications refer to.
        common_name: Such as "red fox".
        scientific_name: Such as "Vulpes vulpes".
        key: The letter or sign that identifies it in the window.
        phrase: How it looks, in the words of a search. Suggestions go by it.
        kind: "animal", or else blank, person, vehicle or unidentified.
        other_names: Its former names, and those of the species that were merged into it.
        is_listed: False once it is removed. Its identifications still name it.
    """

    id: int
    common_name: str
    scientific_name: str = ""
    key: str = ""
    phrase: str = ""
    kind: SpeciesKind = SpeciesKind.ANIMAL
    other_names: tuple[str, ...] = ()
    is_listed: bool = True

    @property
    def name(self) -> str:
        """The name that is shown: the common one, if it has one."""
        return self.common_name or self.scientific_name

    @property
    def names(self) -> tuple[str, ...]:
        """Every name by which it is found, the present ones first."""
        names = (self.common_name, self.scientific_name, *self.other_names)
        return tuple(dict.fromkeys(name for name in names if name))

    @property
    def is_built_in(self) -> bool:
        """Whether it is blank, person, vehicle or unidentified."""
        return self.kind is not SpeciesKind.ANIMAL

    def to_json(self) -> dict[str, int | str | None]:
        """Return the object that `species list --json` prints for it."""
        return {
            "id": self.id,
            "name": self.name,
            "common_name": self.common_name or None,
            "scientific_name": self.scientific_name or None,
            "key": self.key or None,
            "phrase": self.phrase or None,
            "kind": self.kind.value,
        }


class SpeciesTable:
    """The species list at one moment, with the entries that were removed or merged.

    Args:
        entries: Every row, the oldest first.
        merged_into: For each merged species, the id of the one that took it in.
    """

    def __init__(self, entries: Iterable[Species], merged_into: Mapping[int, int]) -> None:
        self.entries = {species.id: species for species in entries}
        self.merged_into = dict(merged_into)
        self._by_id = dict(self.entries)
        for merged_id in merged_into:
            heir = self._by_id[self._heir(merged_id)]
            other_names = (*heir.other_names, *self.entries[merged_id].names)
            self._by_id[heir.id] = replace(heir, other_names=other_names)
        self.distinct = [one for one in self._by_id.values() if one.id not in merged_into]
        self.listed = [species for species in self.distinct if species.is_listed]
        self._by_name = _by_name(self.distinct)

    def with_id(self, species_id: int) -> Species:
        """Return a species, or the one that it was merged into."""
        return self._by_id[self._heir(species_id)]

    def named(self, name: str) -> Species | None:
        """Return the species that has or had a name, in any letter case, even if it is removed."""
        return self._by_name.get(name_key(name))

    def _heir(self, species_id: int) -> int:
        while species_id in self.merged_into:
            species_id = self.merged_into[species_id]
        return species_id


def built_in() -> SpeciesTable:
    """Return the list of a collection that has no `studies.db` yet."""
    kinds = [kind for kind in SpeciesKind if kind is not SpeciesKind.ANIMAL]
    entries = [
        Species(number, kind.value, key="0" if kind is SpeciesKind.BLANK else "", kind=kind)
        for number, kind in enumerate(kinds, start=1)
    ]
    return SpeciesTable(entries, {})


def read(db: Database) -> SpeciesTable:
    """Return the whole list."""
    rows = db.rows(
        "SELECT id, common_name, scientific_name, key, phrase, kind, other_names, listed, "
        "merged_into FROM species ORDER BY id"
    )
    entries = []
    merged_into = {}
    for number, common, scientific, key, phrase, kind, other_names, is_listed, heir in rows:
        species = Species(
            id=number,
            common_name=common,
            scientific_name=scientific,
            key=key,
            phrase=phrase,
            kind=SpeciesKind(kind),
            other_names=tuple(json.loads(other_names)),
            is_listed=bool(is_listed),
        )
        entries.append(species)
        if heir:
            merged_into[number] = heir
    return SpeciesTable(entries, merged_into)


def write(db: Database, entries: Iterable[Species], *, by_first_use: bool = False) -> None:
    """Save species, each in place of any that has its id. None of them is merged afterwards.

    Args:
        db: `studies.db`.
        entries: The species.
        by_first_use: Whether those that are new only came in by being named in an identification.
    """
    rows = [
        (
            species.id,
            species.common_name,
            species.scientific_name,
            species.key,
            species.phrase,
            species.kind,
            json.dumps(species.other_names),
            species.is_listed,
            by_first_use,
        )
        for species in entries
    ]
    with db.transaction():
        db.run_many(
            "INSERT INTO species (id, common_name, scientific_name, key, phrase, kind, "
            "other_names, listed, by_first_use) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) "
            "ON CONFLICT (id) DO UPDATE SET common_name = ?2, scientific_name = ?3, key = ?4, "
            "phrase = ?5, other_names = ?7, listed = ?8, merged_into = NULL",
            rows,
        )
        changes.note(db, None)


def merge(db: Database, species_id: int, into_id: int) -> None:
    """Let one species stand for another from now on, in every identification."""
    with db.transaction():
        db.run("UPDATE species SET merged_into = ?, key = '' WHERE id = ?", into_id, species_id)
        changes.note(db, None)


def was_drawn_up(db: Database) -> bool:
    """Say whether the list has an animal that was added or imported, and not just used."""
    return bool(
        db.value(
            "SELECT 1 FROM species WHERE kind = ? AND listed AND NOT by_first_use LIMIT 1",
            SpeciesKind.ANIMAL,
        )
    )


def _by_name(distinct: list[Species]) -> dict[str, Species]:
    """A present name counts before a former one, and a listed species before a removed one."""
    by_name: dict[str, Species] = {}
    for is_listed in (True, False):
        group = [species for species in distinct if species.is_listed == is_listed]
        for species in group:
            by_name.setdefault(name_key(species.name), species)
        for species in group:
            by_name.setdefault(name_key(species.scientific_name or species.name), species)
        for species in group:
            for name in species.other_names:
                by_name.setdefault(name_key(name), species)
    return by_name
