"""The likeliest species for an event, from their names and from what has been identified."""

from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import unit, widen
from fieldsearch.base.jobs import Job
from fieldsearch.filters.events_left import EventLayout
from fieldsearch.search.engine import SearchEngine
from fieldsearch.store.survey.overlay import Overlay
from fieldsearch.store.survey.species import Species


@dataclass(frozen=True)
class Suggestion:
    """A species that an event may show. It is never stored.

    Attributes:
        species: The species.
        score: From 0 to 1. The scores of all listed species add up to 1.
    """

    species: Species
    score: float

    def to_json(self) -> dict[str, str | float | None]:
        """Return the object that `suggest --json` prints for it."""
        return {
            "species": self.species.name,
            "scientific_name": self.species.scientific_name or None,
            "score": round(self.score, 4),
        }


class Suggester:
    """Ranks the species list for events. Any thread may use it."""

    def __init__(self, engine: SearchEngine) -> None:
        self._engine = engine

    def suggest(
        self, layout: EventLayout, overlay: Overlay, photo_id: int, job: Job
    ) -> list[Suggestion]:
        """Return every listed animal for a photo's event, the likeliest first."""
        animals = [species for species in overlay.species.listed if not species.is_built_in]
        searcher = self._engine.searcher()
        snapshot = self._engine.searchable(searcher)
        frames = np.array(layout.frames(photo_id))
        frames = frames[snapshot.has(frames)]
        if not (animals and len(frames)):
            return []
        event = unit(widen(snapshot.vectors_of(frames)).mean(axis=0))
        names = [searcher.model.text.encode(one.phrase or f"a {one.name}") for one in animals]
        odds = np.exp(100 * (np.array(names) @ event))
        return [
            Suggestion(animals[place], float(odds[place] / odds.sum()))
            for place in np.argsort(-odds)
        ]
