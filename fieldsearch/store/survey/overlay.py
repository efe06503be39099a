"""What identifications say of photos, in the form that is laid over the imported labels."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.store.survey.species import Species, SpeciesTable

# The label of a photo that has no identification.
NOT_IDENTIFIED = 0


@dataclass(frozen=True)
class IdentifiedLabels:
    """The species and subjects that take the place of a photo's imported ones."""

    species: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()

    @classmethod
    def of(cls, identified: Iterable[Species]) -> "IdentifiedLabels":
        """Return the labels of a photo on which these were identified."""
        distinct = list(dict.fromkeys(identified))
        return cls(
            species=tuple(species.name for species in distinct if not species.is_built_in),
            subjects=tuple(dict.fromkeys(species.kind.subject for species in distinct)),
        )


@dataclass(frozen=True, eq=False)
class Overlay:
    """All standing identifications at one moment. An event's labels every frame of it.

    Attributes:
        revision: It rises whenever an identification, a species or a station changes.
        label_by_photo: By photo id, a place in `labels`. Later photos are not identified.
        labels: The first, `NOT_IDENTIFIED`, is empty. Some may be on no photo.
        species: The species list.
        problem: Why `studies.db` cannot be read, in which case nothing counts as identified.
    """

    revision: int
    label_by_photo: Array
    labels: tuple[IdentifiedLabels, ...]
    species: SpeciesTable
    problem: str | None = None

    def labels_by_photo(self, size: int) -> Array:
        """Return `label_by_photo` for exactly the photo ids below `size`."""
        known = self.label_by_photo[:size]
        return known if len(known) == size else np.pad(known, (0, size - len(known)))

    def of(self, photo_id: int) -> IdentifiedLabels | None:
        """Return a photo's labels, or None if it has no identification."""
        if 0 <= photo_id < len(self.label_by_photo) and self.label_by_photo[photo_id]:
            return self.labels[int(self.label_by_photo[photo_id])]
        return None

    def same_species(self, name: str) -> tuple[str, ...]:
        """Return all the names of the species that has this one, or else just this one."""
        species = self.species.named(name)
        return species.names if species else (name,)
