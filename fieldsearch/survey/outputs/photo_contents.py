"""What each photo shows: its identification, or else its imported labels. Never a suggestion."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from fieldsearch.base.errors import CollectionError, QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.collection import Collection
from fieldsearch.filters.label_columns import plain
from fieldsearch.journal.identifications import Identification
from fieldsearch.reports import scientific_names
from fieldsearch.store import export_facts, photo_labels
from fieldsearch.store.export_facts import ImportedSighting
from fieldsearch.store.photo_labels import PhotoLabels
from fieldsearch.store.survey.species import Species, SpeciesKind
from fieldsearch.survey.survey import Survey

_PHOTOS_A_READ = 10_000
_HUMAN = "Homo sapiens"
# The subjects that say all there is to say, with no species beside them.
_FINAL_SUBJECTS = (SpeciesKind.BLANK, SpeciesKind.PERSON, SpeciesKind.VEHICLE)


@dataclass(frozen=True)
class RecordedSpecies:
    """A species of the list, or an imported label. `scientific_name` is "" if it is not known."""

    name: str
    scientific_name: str = ""
    kind: SpeciesKind = SpeciesKind.ANIMAL

    @classmethod
    def of_kind(cls, kind: SpeciesKind) -> "RecordedSpecies":
        """Return blank, person, vehicle or unidentified."""
        return cls(kind.value, _HUMAN if kind is SpeciesKind.PERSON else "", kind)


@dataclass(frozen=True)
class Observed:
    """Some individuals of one species in a photo. What nobody has said is None."""

    species: RecordedSpecies
    count: int | None = None
    sex: str | None = None
    life_stage: str | None = None


@dataclass(frozen=True)
class PhotoContent:
    """What one photo shows. `identification` is None if that is known from imports."""

    observed: tuple[Observed, ...] = ()
    identification: Identification | None = None

    def has(self, kind: SpeciesKind) -> bool:
        """Say whether it shows anything of this kind."""
        return any(one.species.kind is kind for one in self.observed)

    @property
    def awaits_a_name(self) -> bool:
        """Whether nobody has identified it, and imports say nothing or only "animal"."""
        return not self.identification and (not self.observed or self.has(SpeciesKind.UNIDENTIFIED))

    def count_of(self, species: RecordedSpecies) -> int | None:
        """Return how many of a species it shows, of all sexes and ages, or None if not known."""
        return sum(one.count or 0 for one in self.observed if one.species == species) or None


NOTHING_KNOWN = PhotoContent()


class PhotoContents:
    """What all the photos of a collection show, and at which sites, at one moment.

    Attributes:
        by_photo: By photo id, for the photos that have an identification or an imported label.
        site_by_photo: By photo id, for the photos that have a site.

    Raises:
        CollectionError: The identifications cannot be read.
    """

    def __init__(self, collection: Collection, id_limit: int, job: Job) -> None:
        engine = collection.engine
        overlay = engine.identifications.overlay()
        if overlay.problem:
            raise CollectionError(overlay.problem)
        self._species_list = overlay.species
        self._taxonomy = engine.selector.taxonomy(job)
        self._unlisted: dict[str, RecordedSpecies] = {}
        self._by_labels: dict[tuple[tuple[object, ...], ...], PhotoContent] = {}
        self.by_photo: dict[int, PhotoContent] = {}
        self.site_by_photo: dict[int, str] = {}

        details = export_facts.imported_sightings(engine.store.db)
        job.begin("Reading the labels", id_limit)
        for first in range(0, id_limit, _PHOTOS_A_READ):
            end = min(id_limit, first + _PHOTOS_A_READ)
            for labels in photo_labels.between(engine.store.db, first, end - 1):
                self._take_imported(labels, details.get(labels.photo_id, ()))
            job.advance(end - first)
        for identification in Survey(collection).identifications():
            self._take_identification(identification, id_limit)

    def of(self, photo_id: int) -> PhotoContent:
        """Return what a photo shows."""
        return self.by_photo.get(photo_id, NOTHING_KNOWN)

    def named(self, name: str) -> set[RecordedSpecies]:
        """Return the species that has a name, or else those of the genus that has it.

        Raises:
            QueryError: Neither the species list nor any label has that name.
        """
        wanted = plain(name)
        if listed := self._species_list.named(name):
            return {_recorded(listed)}
        if wanted in ("human", "people", plain(_HUMAN)):
            return {RecordedSpecies.of_kind(SpeciesKind.PERSON)}
        known = {*self._unlisted.values(), *map(_recorded, self._species_list.distinct)}
        found = {one for one in known if wanted in (plain(one.name), plain(one.scientific_name))}
        if not found:
            found = {one for one in known if plain(one.scientific_name).startswith(f"{wanted} ")}
        if found and wanted:
            return found
        similar = difflib.get_close_matches(name[:100], sorted(one.name for one in known))
        hint = f"Did you mean {' or '.join(similar)}?" if similar else "Check the spelling."
        raise QueryError(f"No species here is called “{name}”. {hint}")

    def _take_imported(self, labels: PhotoLabels, details: Sequence[ImportedSighting]) -> None:
        if labels.site:
            self.site_by_photo[labels.photo_id] = labels.site
        if not (labels.species or labels.subjects):
            return
        # Most photos are labelled like thousands of others, and can share one value.
        key = (tuple(labels.species), tuple(labels.subjects), tuple(details))
        if key not in self._by_labels:
            self._by_labels[key] = PhotoContent(self._observed_in(labels, details))
        self.by_photo[labels.photo_id] = self._by_labels[key]

    def _observed_in(
        self, labels: PhotoLabels, details: Sequence[ImportedSighting]
    ) -> tuple[Observed, ...]:
        observed = []
        for label in labels.species:
            sightings = [one for one in details if plain(one.species) == plain(label)]
            for one in sightings or [ImportedSighting(label)]:
                observed.append(Observed(self._species_of(one), one.count, one.sex, one.life_stage))
        kinds = [kind for kind in _FINAL_SUBJECTS if kind in labels.subjects]
        if SpeciesKind.ANIMAL in labels.subjects and not labels.species:
            kinds.append(SpeciesKind.UNIDENTIFIED)
        return (*observed, *(Observed(RecordedSpecies.of_kind(kind)) for kind in kinds))

    def _species_of(self, sighting: ImportedSighting) -> RecordedSpecies:
        label = sighting.species
        if listed := self._species_list.named(label):
            return _recorded(listed)
        if plain(label) not in self._unlisted:
            known = scientific_names.name_of_label(label, self._taxonomy)
            scientific_name = sighting.scientific_name or (known.name if known else "")
            species = RecordedSpecies(sighting.common_name or label, scientific_name)
            self._unlisted[plain(label)] = species
        return self._unlisted[plain(label)]

    def _take_identification(self, identification: Identification, id_limit: int) -> None:
        observed = tuple(
            Observed(_recorded(one.species), one.count or None, one.sex, one.life_stage)
            for one in identification.sightings
        )
        content = PhotoContent(observed, identification)
        for photo_id in identification.photo_ids:
            if photo_id < id_limit:
                self.by_photo[photo_id] = content


def _recorded(species: Species) -> RecordedSpecies:
    if species.is_built_in:
        return RecordedSpecies.of_kind(species.kind)
    return RecordedSpecies(species.name, species.scientific_name)
