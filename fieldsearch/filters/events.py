"""Events: bursts of photos from one place and camera, each taken soon after the one before."""

from dataclasses import dataclass

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Array, Mask
from fieldsearch.filters.columns import Columns
from fieldsearch.filters.label_columns import AT_A_SITE, IN_A_SEQUENCE

USUAL_GAP_SECONDS = 60
# Stands for the folder of a photo whose place is its site or its imported sequence.
_ANY_FOLDER = 0


@dataclass(frozen=True)
class EventCount:
    """How many events some photos fall into.

    Attributes:
        known: The events of those photos whose event is known.
        photos_without_event: The other photos. They may be of one event or of as many as they are.
    """

    known: int
    photos_without_event: int

    @property
    def total(self) -> int | None:
        """The number of events, or None unless every photo's event is known."""
        return None if self.photos_without_event else self.known

    def describe(self) -> str:
        """Return a phrase such as "4 events, and 2 photos whose event is unknown"."""
        events = wording.count(self.known, "event")
        if not self.photos_without_event:
            return events
        unknown = f"{wording.count(self.photos_without_event, 'photo')} whose event is unknown"
        return f"{events}, and {unknown}" if self.known else unknown

    def to_json(self) -> dict[str, int | None]:
        """Return both figures. `events` is None if there are photos, and no event is known."""
        none_is_known = self.photos_without_event and not self.known
        return {
            "events": None if none_is_known else self.known,
            "photos_without_event": self.photos_without_event,
        }


def has_event(columns: Columns) -> Mask:
    """Return, by photo id, whether the photo's event is known.

    It is known for a photo of an imported sequence, and for one that has a time of day and lies
    at a site or in a folder.
    """
    placed = columns.stream & AT_A_SITE > 0
    placed[columns.linked_photo] = True
    in_sequence = columns.stream & IN_A_SEQUENCE > 0
    return np.asarray(columns.visible & (in_sequence | (placed & (columns.minute > 0))))


def count_events(events: Array, known: Mask, photo_ids: Array) -> EventCount:
    """Count the events of these photos, given the results of `find_events` and `has_event`."""
    with_event = photo_ids[known[photo_ids]]
    return EventCount(
        known=len(np.unique(events[with_event])),
        photos_without_event=len(photo_ids) - len(with_event),
    )


def find_events(columns: Columns, gap_seconds: float) -> Array:
    """Return, by photo id, the id of the earliest photo of its event.

    The place is the site, or else the folder. An imported sequence is an event whatever its gaps.
    A photo whose event is unknown gets its own id, so that it is grouped with no other. It must
    not be counted as an event: use `count_events`.
    """
    photos, folders = _places(columns)
    order = np.lexsort((photos, columns.moment[photos], columns.stream[photos], folders))
    photos = photos[order]
    runs = _runs(columns, photos, folders[order], gap_seconds)
    if np.bincount(photos).max(initial=0) > 1:
        photos, runs = _one_run_each(photos, runs)
        order = np.lexsort((photos, columns.moment[photos], runs))
        photos = photos[order]
        runs = runs[order]
    starts = np.diff(runs, prepend=-1) != 0
    events = np.arange(len(columns.visible), dtype=np.int32)
    events[photos] = photos[starts][np.cumsum(starts) - 1]
    return events


def _places(columns: Columns) -> tuple[Array, Array]:
    """Return pairs of a photo and a folder that it lies in, for the photos that have an event."""
    known = has_event(columns)
    needs_no_folder = columns.stream & (AT_A_SITE | IN_A_SEQUENCE) > 0
    anywhere = np.flatnonzero(known & needs_no_folder)
    links = (known & ~needs_no_folder)[columns.linked_photo]
    photos = np.concatenate([anywhere, columns.linked_photo[links]])
    folders = np.concatenate([np.full(len(anywhere), _ANY_FOLDER), columns.linked_folder[links]])
    return photos, folders


def _runs(columns: Columns, photos: Array, folders: Array, gap_seconds: float) -> Array:
    """Number the unbroken runs of photos, which come sorted by folder, stream and time."""
    streams = columns.stream[photos]
    in_sequence = streams[1:] & IN_A_SEQUENCE > 0
    after_a_pause = (np.diff(columns.moment[photos]) > gap_seconds) & ~in_sequence
    starts = np.ones(len(photos), bool)
    starts[1:] = after_a_pause | (np.diff(streams) != 0) | (np.diff(folders) != 0)
    return np.asarray(np.cumsum(starts) - 1)


def _one_run_each(photos: Array, runs: Array) -> tuple[Array, Array]:
    """Choose one run for each photo, though its copies lie in the runs of several folders.

    A run made only of copies, as in a folder of favourites, neither splits a burst nor joins two.
    Other runs that share a photo are parts of one burst.
    """
    is_copied = np.bincount(photos)[photos] > 1
    lengths = np.bincount(runs)
    has_own_photo = np.bincount(runs[~is_copied], minlength=len(lengths)) > 0
    bridges = is_copied & has_own_photo[runs]
    joined = _join_runs(photos[bridges], runs[bridges], len(lengths))
    best_first = np.lexsort((runs, -lengths[runs], ~has_own_photo[runs]))
    distinct, places = np.unique(photos[best_first], return_index=True)
    return distinct, joined[runs[best_first][places]]


def _join_runs(photos: Array, runs: Array, run_count: int) -> Array:
    """Return, by run, the lowest run that these pairs of a photo and a run connect it to."""
    joined = np.arange(run_count)
    while True:
        lowest_by_photo = np.full(photos.max(initial=0) + 1, run_count)
        np.minimum.at(lowest_by_photo, photos, joined[runs])
        if np.array_equal(lowest_by_photo[photos], joined[runs]):
            return joined
        np.minimum.at(joined, runs, lowest_by_photo[photos])
        joined = joined[joined]
