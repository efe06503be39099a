"""Reading a table of species, and working out what it adds to the list."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError, QueryError
from fieldsearch.base.tables import BadCells, Record, TableOptions, read_table
from fieldsearch.store.imports.spelling import name_key
from fieldsearch.store.survey.species import Species, SpeciesTable
from fieldsearch.survey import species_rules

_NAMES = ("common_name", "scientific_name")
_COLUMNS = (*_NAMES, "key", "phrase")
_HEADINGS = {
    "common_name": ("common", "vernacular name", "english name", "species common name", "name"),
    "scientific_name": ("scientific", "latin name", "latin", "binomial", "sci name", "taxon"),
    "key": ("shortcut", "hotkey", "shortcut key"),
    "phrase": ("search phrase", "query", "prompt"),
}
# Beside a genus this is the epithet. Otherwise it is whichever name has no column of its own.
_SPECIES = "species"
_GENUS = "genus"


@dataclass(frozen=True)
class SpeciesImport:
    """What importing a table did to the species list.

    Attributes:
        added: The species that were new to it.
        updated: Those of which it changed a name, the key or the phrase.
        unchanged: How many it gave as they were.
        notes: What the user should know about how it was read.
    """

    added: tuple[Species, ...]
    updated: tuple[Species, ...]
    unchanged: int
    notes: tuple[str, ...]

    def describe(self) -> str:
        """Return a sentence such as "Added 12 species, updated 1, unchanged 3"."""
        added = wording.count(len(self.added), "species", "species")
        return f"Added {added}, updated {len(self.updated):,}, unchanged {self.unchanged:,}."

    def to_json(self) -> dict[str, object]:
        """Return the object that `species import --json` prints."""
        return {
            "added": [species.to_json() for species in self.added],
            "updated": [species.to_json() for species in self.updated],
            "unchanged": self.unchanged,
            "notes": self.notes,
        }


def read_rows(path: Path, options: TableOptions, notes: list[str]) -> list[Record]:
    """Read a table that has a column of common names, of scientific names, or both.

    Raises:
        InputError: It cannot be read, or has neither.
    """
    aliases = {heading: name for name, headings in _HEADINGS.items() for heading in headings}
    columns = (*_COLUMNS, _SPECIES, _GENUS)
    errors = []
    for required in (*_NAMES, _SPECIES):
        optional = [column for column in columns if column != required]
        try:
            return read_table(path, [required], optional, aliases, options=options, notes=notes)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def plan_import(rows: Sequence[Record], table: SpeciesTable, notes: list[str]) -> SpeciesImport:
    """Work out what some rows change. An empty cell leaves what the list has.

    Raises:
        InputError: A row has no name or a bad key, or contradicts another.
    """
    plan = _ImportPlan(table)
    with BadCells() as bad_cells:
        for row in rows:
            bad_cells.attempt(plan.take, row)
        plan.check_keys(bad_cells)
    changed = [one for one in plan.named.values() if one != table.entries.get(one.id)]
    if not plan.named:
        notes.append("The table names no species.")
    if plan.built_in_names:
        names = ", ".join(plan.built_in_names)
        notes.append(f"Taken for blank, person, vehicle or unidentified: {names}.")
    return SpeciesImport(
        added=tuple(one for one in changed if not _was_listed(one, table)),
        updated=tuple(one for one in changed if _was_listed(one, table)),
        unchanged=len(plan.named) - len(changed),
        notes=tuple(notes),
    )


class _ImportPlan:
    """The species that a table names, as they are to be."""

    def __init__(self, table: SpeciesTable) -> None:
        self._table = table
        self.named: dict[int, Species] = {}
        self.built_in_names: list[str] = []
        self._rows: dict[int, Record] = {}
        self._ids_by_name: dict[str, int] = {}
        self._next_id = max(table.entries) + 1

    def take(self, row: Record) -> None:
        """Add or update one row's species."""
        given = _species_in(row)
        if given is None:
            return
        earlier = self._entry_for(given)
        if earlier is None:
            species = replace(given, id=self._next_id)
            self._next_id += 1
        else:
            species = self._updated(earlier, given, row)
        self.named[species.id] = species
        self._rows[species.id] = row
        self._ids_by_name[name_key(given.name)] = species.id

    def check_keys(self, bad_cells: BadCells) -> None:
        """Note each row whose key another is to have too. Blank and its like give theirs up."""
        others = [one for one in self._table.listed if one.id not in self.named]
        by_key = {one.key: one for one in others}
        for species in list(self.named.values()):
            owner = by_key.setdefault(species.key, species)
            if species.key and owner.is_built_in and owner.id not in self.named:
                self.named[owner.id] = replace(owner, key="")
                by_key[species.key] = species
            elif species.key and owner is not species:
                cause = f"the key {species.key} is also that of {owner.name}"
                bad_cells.add(self._rows[species.id].error(cause, "Give each its own key."))

    def _entry_for(self, given: Species) -> Species | None:
        if name_key(given.name) in self._ids_by_name:
            return self.named[self._ids_by_name[name_key(given.name)]]
        table = self._table
        found = table.named(given.name)
        if found is None and (kind := species_rules.built_in_kind(given.name)):
            # A scientific name shows that "skipper" or "hunter" is meant as an animal.
            latin = given.scientific_name
            if not latin or species_rules.built_in_kind(latin):
                self.built_in_names.append(given.name)
                found = table.named(kind.value)
        if found is None and given.scientific_name:
            namesake = table.named(given.scientific_name)
            # Another row may give the same scientific name to a subspecies or a domestic form.
            is_free = namesake and namesake.id not in self.named
            if namesake and is_free and name_key(namesake.name) == name_key(given.scientific_name):
                found = namesake
        return self.named.get(found.id, table.entries[found.id]) if found else None

    def _updated(self, earlier: Species, given: Species, row: Record) -> Species:
        species = replace(
            earlier,
            key=given.key or earlier.key,
            phrase=given.phrase or earlier.phrase,
            is_listed=True,
        )
        is_named_by_an_old_name = name_key(given.name) not in {
            name_key(earlier.common_name),
            name_key(earlier.scientific_name),
        }
        by_latin_name = name_key(given.scientific_name) == name_key(earlier.name)
        if earlier.is_built_in or (is_named_by_an_old_name and not by_latin_name):
            return species
        latin = given.scientific_name or earlier.scientific_name
        if earlier.id in self.named and earlier.scientific_name not in ("", latin):
            raise row.error(
                f"{given.name} is {latin} here, and {earlier.scientific_name} in an earlier row",
                "Give each species a name of its own.",
            )
        common = given.common_name or ("" if by_latin_name else earlier.common_name)
        renamed = replace(species, common_name=common, scientific_name=latin)
        return species_rules.with_former_names(renamed, earlier)


def _species_in(row: Record) -> Species | None:
    """Return a row's species with no id, or None if the row says nothing."""
    for column in (*_COLUMNS, _SPECIES, _GENUS):
        row.require_no_error(column)
    common = row.optional("common_name") or ""
    latin = row.optional("scientific_name") or ""
    species = row.optional(_SPECIES) or ""
    genus = row.optional(_GENUS) or ""
    if genus and not latin:
        latin = species if species.startswith(f"{genus} ") else f"{genus} {species}"
    elif "common_name" not in row.cells:
        common = "" if genus else species
    elif "scientific_name" not in row.cells:
        latin = species
    given = Species(0, common, latin, row.optional("key") or "", row.optional("phrase") or "")
    if given == Species(0, ""):
        return None
    try:
        return species_rules.tidied(given)
    except QueryError as error:
        cause, _, remedy = str(error).rpartition(". ")
        raise row.error(cause[0].lower() + cause[1:], remedy) from None


def _was_listed(species: Species, table: SpeciesTable) -> bool:
    return species.id in table.entries and table.entries[species.id].is_listed
