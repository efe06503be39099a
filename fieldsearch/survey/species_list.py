"""A collection's species list: finding, adding, editing, merging and removing its entries."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from fieldsearch.base.errors import QueryError
from fieldsearch.base.locations import StrPath, absolute
from fieldsearch.base.tables import TableOptions
from fieldsearch.journal.identification_log import IdentificationLog
from fieldsearch.store.imports.spelling import name_key
from fieldsearch.store.store import Store
from fieldsearch.store.survey import imported_species
from fieldsearch.store.survey import species as stored_species
from fieldsearch.store.survey.species import Species, SpeciesTable
from fieldsearch.survey import near_names, species_import, species_rules
from fieldsearch.survey.first_letters import matching as matching
from fieldsearch.survey.species_import import SpeciesImport


class UnknownSpecies(QueryError):
    """A name is not in the species list.

    Attributes:
        similar: The names that may have been meant.
    """

    def __init__(self, message: str, similar: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.similar = tuple(similar)


class SpeciesList:
    """The species that photos can be identified as. Get it as `Survey.species`.

    Blank, person, vehicle and unidentified are always there. A species is named by any of its
    names, in any letter case. No change to the list loses an identification.
    """

    def __init__(self, store: Store, log: IdentificationLog) -> None:
        self._store = store
        self._log = log

    def all(self) -> list[Species]:
        """Return the four that are always there, and then the others in order of name."""
        listed = self._log.species().listed
        animals = [species for species in listed if not species.is_built_in]
        animals.sort(key=lambda species: name_key(species.name))
        return [species for species in listed if species.is_built_in] + animals

    def find(self, name: str) -> Species | None:
        """Return the species with this common, scientific or former name, or None.

        Words such as "empty" and "human" find blank and person. A removed species is found too.
        """
        table = self._log.species()
        if species := table.named(name):
            return species
        kind = species_rules.built_in_kind(name)
        return table.named(kind.value) if kind else None

    def get(self, species: str | Species) -> Species:
        """Return a species as it now is, or raise `UnknownSpecies` with the nearest names."""
        table = self._log.species()
        if isinstance(species, Species) and species.id in table.entries:
            return table.with_id(species.id)
        name = species.name if isinstance(species, Species) else species
        if found := self.find(name):
            return found
        similar = near_names.nearest(name, self._listed_names())
        hint = near_names.hint(similar)
        raise UnknownSpecies(f"“{name}” is not in the species list. {hint}", similar)

    def starting_with(self, letters: str) -> list[Species]:
        """Return the species that some first letters may mean, the best fit first.

        The letters may begin any word of a name. "r f" finds the red fox.
        """
        return matching(self.all(), letters)

    def with_key(self, key: str) -> Species | None:
        """Return the species that has this key, in either letter case, or None."""
        listed = self._log.species().listed
        return next((one for one in listed if key and one.key == key.lower()), None)

    def unlisted_labels(self) -> list[str]:
        """Return the species that imports have given photos, and that the list lacks."""
        names = imported_species.names(self._store.db)
        return [name for name in names if self.find(name) is None]

    def add(
        self, common_name: str, scientific_name: str = "", key: str = "", phrase: str = ""
    ) -> Species:
        """Add a species. One that was removed or merged under this name comes back as it was.

        Args:
            common_name: It may be "" if there is a scientific name.
            scientific_name: The name for Camtrap DP and other tables.
            key: One letter or sign, which identifies it in the window.
            phrase: How it looks, such as "a small spotted cat", to improve suggestions.

        Raises:
            QueryError: It has no name, or another species has its name or key.
        """
        return self._add(Species(0, common_name, scientific_name, key, phrase))

    def edit(
        self,
        species: str | Species,
        *,
        common_name: str | None = None,
        scientific_name: str | None = None,
        key: str | None = None,
        phrase: str | None = None,
    ) -> Species:
        """Change what is given, and return the species. Its identifications follow.

        It can still be found by its old names. The arguments and errors are those of `add`.
        """
        number = self.get(species).id
        with self._changing() as table:
            earlier = table.entries[number]
            edited = replace(
                earlier,
                common_name=earlier.common_name if common_name is None else common_name,
                scientific_name=(
                    earlier.scientific_name if scientific_name is None else scientific_name
                ),
                key=earlier.key if key is None else key,
                phrase=earlier.phrase if phrase is None else phrase,
            )
            edited = species_rules.with_former_names(species_rules.tidied(edited), earlier)
            if edited.names != earlier.names:
                _require_animal(earlier, "renamed")
            species_rules.require_no_clash(edited, table.listed)
            stored_species.write(self._store.studies.db, [edited])
        return self.get(edited)

    def merge(self, species: str | Species, into: str | Species) -> Species:
        """Count all of one species' identifications as another's, and return that other.

        Adding the first again, by its name, parts them.

        Raises:
            QueryError: One is unknown, they are the same, or the first is always there.
        """
        with self._changing():
            merged = self.get(species)
            heir = self.get(into)
            _require_animal(merged, "merged")
            if merged.id == heir.id:
                raise QueryError(f"Both names mean {heir.name}. Name two different species.")
            stored_species.merge(self._store.studies.db, merged.id, heir.id)
        return self.get(heir)

    def remove(self, species: str | Species) -> None:
        """Take a species off the list. What was identified as it still is.

        Raises:
            QueryError: It is unknown, or is one of the four that are always there.
        """
        found = self.get(species)
        _require_animal(found, "removed")
        with self._changing() as table:
            removed = replace(table.entries[found.id], key="", is_listed=False)
            stored_species.write(self._store.studies.db, [removed])

    def import_table(
        self, path: StrPath, *, encoding: str | None = None, sheet: str | None = None
    ) -> SpeciesImport:
        """Add and update species from a table or workbook. None is removed.

        Args:
            path: Its columns are common_name and scientific_name, and optionally key and phrase.
            encoding: A text table's encoding, such as "windows-1250", where that cannot be told.
            sheet: The sheet of a workbook.

        Raises:
            InputError: It cannot be read, or contradicts itself. Nothing is imported then.
        """
        notes: list[str] = []
        rows = species_import.read_rows(absolute(path), TableOptions(encoding, sheet), notes)
        with self._changing() as table:
            report = species_import.plan_import(rows, table, notes)
            if report.added or report.updated:
                stored_species.write(self._store.studies.db, [*report.added, *report.updated])
        return report

    def check_first_use(self, name: str) -> None:
        """Raise `UnknownSpecies` unless a name that the list lacks may be added by using it.

        It may if an import has it. Otherwise it must not look like a typo, and the user must not
        have drawn up a list, which would have it if it were meant.
        """
        imported = imported_species.names(self._store.db)
        if name_key(name) in map(name_key, imported):
            return
        known = [*self._listed_names(), *imported]
        typos = near_names.typos_of(name, known)
        studies = self._store.studies
        if typos or (studies.exists and stored_species.was_drawn_up(studies.db)):
            similar = list(dict.fromkeys(typos or near_names.nearest(name, known)))
            raise UnknownSpecies(
                f"“{name}” is not in the species list. {near_names.hint(similar)} If it is a new "
                "species, add it to the list (--new). Nothing was identified.",
                similar,
            )

    def add_by_first_use(self, name: str) -> Species:
        """Add a species as `add` does, without counting the list as drawn up."""
        return self._add(Species(0, name), by_first_use=True)

    def _add(self, given: Species, *, by_first_use: bool = False) -> Species:
        species = species_rules.tidied(given)
        with self._changing() as table:
            species_rules.require_no_clash(species, table.listed)
            name = name_key(species.name)
            earlier = [one for one in table.entries.values() if name_key(one.name) == name]
            if earlier:
                species = replace(
                    earlier[-1],
                    scientific_name=species.scientific_name or earlier[-1].scientific_name,
                    key=species.key,
                    phrase=species.phrase or earlier[-1].phrase,
                    is_listed=True,
                )
            else:
                species = replace(species, id=max(table.entries) + 1)
            stored_species.write(self._store.studies.db, [species], by_first_use=by_first_use)
        return self.get(species)

    @contextmanager
    def _changing(self) -> Iterator[SpeciesTable]:
        """Yield the list, which no other program can change during the block."""
        db = self._store.studies.db
        db.require_writable()
        with db.transaction():
            yield self._log.species()

    def _listed_names(self) -> list[str]:
        return [name for species in self._log.species().listed for name in species.names]


def _require_animal(species: Species, verb: str) -> None:
    if species.is_built_in:
        raise QueryError(f"“{species.name}” is always in the list, and cannot be {verb}.")
