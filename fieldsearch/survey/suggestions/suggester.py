"""Choosing the events that one is compared with, and ranking the species list for it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldsearch.base.arrays import Array, Floats, widen
from fieldsearch.base.errors import QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.filters.columns import NO_SCORE
from fieldsearch.filters.events_left import EventLayout
from fieldsearch.search.engine import SearchEngine
from fieldsearch.search.searcher import Searcher
from fieldsearch.store.survey.overlay import NOT_IDENTIFIED, Overlay
from fieldsearch.store.survey.species import Species
from fieldsearch.store.vectors import Snapshot
from fieldsearch.survey.suggestions.name_vectors import NameVectors
from fieldsearch.survey.suggestions.species_scores import OtherEvents, event_vector, species_scores

# These bound the work of one suggestion, however large the survey is.
_MOST_FRAMES = 20
_EXAMPLES_OF_EACH = 30
_MOST_EXAMPLES = 1500
_MOST_NEIGHBOURS = 200
_MOST_OTHERS = 500
_MOST_VECTORS_KEPT = 20_000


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
        self._lock = threading.Lock()
        self._names: dict[str, NameVectors] = {}
        self._events: _EventVectors | None = None

    def suggest(
        self, layout: EventLayout, overlay: Overlay, photo_id: int, job: Job
    ) -> list[Suggestion]:
        """Return every listed animal for a photo's event, the likeliest first.

        The event's own identification plays no part.

        Raises:
            QueryError: No frame of the event is indexed with the collection's model.
        """
        animals = [species for species in overlay.species.listed if not species.is_built_in]
        if not animals:
            return []
        searcher = self._engine.searcher()
        snapshot = self._engine.searchable(searcher)
        event = int(layout.event_by_photo[photo_id])
        with self._lock:
            if not (self._events and self._events.is_of(layout, snapshot)):
                self._events = _EventVectors(layout, searcher, snapshot)
            events = self._events
            if not events.is_indexed[event]:
                raise QueryError(f"Photo {photo_id} is not indexed yet. Refresh the collection.")
            key = searcher.model.spec.key
            if key not in self._names:
                self._names[key] = NameVectors(self._engine.store, searcher.model)
            names = self._names[key].of(animals, job)
            [vector] = events.vectors([event])
            others = _other_events(events, event, overlay, animals)
        scores = species_scores(vector, names, others)
        best_first = np.argsort(-scores, kind="stable")
        return [Suggestion(animals[place], float(scores[place])) for place in best_first]


class _EventVectors:
    """The events that have vectors, each encoded when it is first needed.

    Every array is indexed by an event's id.
    """

    def __init__(self, layout: EventLayout, searcher: Searcher, snapshot: Snapshot) -> None:
        self.layout = layout
        self._snapshot = snapshot
        self._matcher = searcher.matcher(snapshot)
        columns = layout.columns
        size = len(columns.visible)
        frames = np.flatnonzero(columns.visible & snapshot.has(np.arange(size)))
        # Only a fixed camera's frames have a score. Any other photo was taken of something.
        self._frame_scores = np.where(columns.animal_score == NO_SCORE, 1, columns.animal_score)
        events = layout.event_by_photo[frames]
        order = np.lexsort((-self._frame_scores[frames], events))
        self._frames = frames[order]
        self._frame_events = events[order]
        self.is_indexed = np.bincount(events, minlength=size) > 0
        self.animal_scores = np.zeros(size, np.float32)
        np.maximum.at(self.animal_scores, events, self._frame_scores[frames])
        # A site's number from 0 up, or else a folder's below 0.
        self.place = np.full(size, -1, np.int64)
        self.place[columns.linked_photo] = -1 - columns.linked_folder
        has_site = layout.site < len(layout.site_names)
        self.place[has_site] = layout.site[has_site]
        self._known: dict[int, Floats] = {}

    def is_of(self, layout: EventLayout, snapshot: Snapshot) -> bool:
        """Say whether the events and vectors are still these."""
        return self.layout is layout and self._snapshot is snapshot

    def vectors(self, events: Sequence[int]) -> Floats:
        """Return the unit vectors of some indexed events."""
        if len(self._known) > _MOST_VECTORS_KEPT:
            self._known.clear()
        lacking = [event for event in events if event not in self._known]
        if lacking:
            self._encode(lacking)
        vectors = np.array([self._known[event] for event in events], np.float32)
        return vectors.reshape(len(events), self._snapshot.dimension)

    def _encode(self, events: list[int]) -> None:
        firsts = np.searchsorted(self._frame_events, events, side="left")
        ends = np.searchsorted(self._frame_events, events, side="right")
        sizes = np.minimum(ends - firsts, _MOST_FRAMES)
        frames = np.concatenate(
            [self._frames[first : first + size] for first, size in zip(firsts, sizes, strict=True)]
        )
        whole = widen(self._snapshot.vectors_of(frames))
        close_ups = widen(self._matcher.matched_vectors(frames))
        scores = self._frame_scores[frames]
        for event, end, size in zip(events, np.cumsum(sizes), sizes, strict=True):
            own = slice(end - size, end)
            self._known[event] = event_vector(whole[own], close_ups[own], scores[own])


def _other_events(
    events: _EventVectors, event: int, overlay: Overlay, animals: Sequence[Species]
) -> OtherEvents:
    """Choose a bounded number of events: examples of each species, neighbours, and any others."""
    layout = events.layout
    usable = events.is_indexed.copy()
    usable[event] = False
    labels = overlay.labels_by_photo(len(usable))
    photos = np.flatnonzero((labels != NOT_IDENTIFIED) & layout.columns.visible)
    photos = photos[usable[layout.event_by_photo[photos]]]
    identified_events = layout.event_by_photo[photos]
    photo_labels = labels[photos]

    numbers = np.flatnonzero(np.bincount(photo_labels)).tolist()
    each = max(1, min(_EXAMPLES_OF_EACH, _MOST_EXAMPLES // max(1, len(numbers))))
    chosen = [_spread(identified_events[photo_labels == number], each) for number in numbers]
    is_here = events.place == events.place[event]
    chosen.append(_spread(np.flatnonzero(usable & is_here), _MOST_NEIGHBOURS))
    chosen.append(_spread(np.flatnonzero(usable), _MOST_OTHERS))
    others = np.unique(np.concatenate(chosen))

    columns = {species.name: place for place, species in enumerate(animals)}
    is_identified = np.zeros(len(others), bool)
    identified_as = np.zeros((len(others), len(animals)), np.float32)
    is_chosen = np.isin(identified_events, others)
    rows = np.searchsorted(others, identified_events[is_chosen])
    for row, number in set(zip(rows.tolist(), photo_labels[is_chosen].tolist(), strict=True)):
        is_identified[row] = True
        for name in overlay.labels[number].species:
            if name in columns:
                identified_as[row, columns[name]] = 1
    return OtherEvents(
        vectors=events.vectors(others.tolist()),
        animal_scores=events.animal_scores[others],
        is_identified=is_identified,
        identified_as=identified_as,
        is_at_its_place=is_here[others],
    )


def _spread(events: Array, most: int) -> Array:
    """Return up to `most` of some events, evenly spaced."""
    if len(events) <= most:
        return events
    return np.asarray(events[np.linspace(0, len(events) - 1, most).astype(np.intp)])
