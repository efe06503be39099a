"""What the photos beside a clip tell about it: whose Live Photo it is, and when it was taken."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import PurePath

from fieldsearch.base.times import has_hour, iso_time, without_offset
from fieldsearch.ingest import recorder
from fieldsearch.media.metadata import Metadata
from fieldsearch.media.video.clips import is_live_pair
from fieldsearch.store.database import Database
from fieldsearch.store.inventory import clips
from fieldsearch.store.inventory.clips import TaggedFile

_NUMBERED = re.compile(r"(?P<series>.*?)(?P<number>\d{1,18})", re.DOTALL)
# A card's file system keeps times to two seconds, and saving a frame takes a moment.
_SAVING_SECONDS = 5
# Photos this close in time leave no doubt about a clip between them.
_ONE_VISIT_SECONDS = 60
# A clip that was saved later than this after the last photo was not set off with it.
_ONE_TRIGGER_SECONDS = 600
# A computer reads a card's times in its own zone, and zones differ by quarters of an hour.
_ZONE_STEP_SECONDS = 15 * 60
_MOST_ZONE_SECONDS = 14 * 3600


class LivePhotos:
    """The photos of one folder, by all that could pair one with a Live Photo's clip."""

    def __init__(self, db: Database, folder_id: int) -> None:
        self._candidates: dict[str, list[tuple[str, Metadata]]] = {}
        for still in clips.stills_in(db, folder_id):
            tags = Metadata.from_text(still.tags)
            for key in _pairing_keys(still.name, tags):
                self._candidates.setdefault(key, []).append((still.name, tags))

    def own(self, clip_name: str, clip_tags: Metadata) -> bool:
        """Say whether one of them is the photo of this clip."""
        return any(
            is_live_pair(clip_name, clip_tags, name, tags)
            for key in _pairing_keys(clip_name, clip_tags)
            for name, tags in self._candidates.get(key, [])
        )


@dataclass(frozen=True)
class TimedShot:
    """A photo that states its time, in a series that a camera has numbered."""

    number: int
    # The camera's clock, with no zone.
    clock: datetime
    # When its file was last changed, in seconds since 1970.
    saved_s: float

    @property
    def file_lead_s(self) -> float:
        """By how much its file's time is ahead of the camera's clock."""
        return self.saved_s - self.clock.replace(tzinfo=UTC).timestamp()


def lend_times(db: Database, folder_ids: Iterable[int]) -> None:
    """Give each clip in these folders that has no hour the one that its neighbours show."""
    timeless = [clip for clip in clips.clips_in(db, folder_ids) if _lacks_own_hour(clip)]
    for folder_id, folders_clips in groupby(timeless, key=lambda clip: clip.folder_id):
        series = _series_of(clips.stills_in(db, folder_id))
        changed = {}
        for clip in folders_clips:
            tags = Metadata.from_text(clip.tags)
            time = _time_of(clip, series)
            if time and time != tags.neighbours_time:
                changed[clip] = replace(tags, neighbours_time=time)
        if not changed:
            continue
        with db.transaction():
            for clip, tags in changed.items():
                clips.set_tags(db, clip.id, tags.to_text())
                recorder.describe(db, clip.photo_id, clip.id)
            recorder.settle(db, [clip.photo_id for clip in changed])


def time_between(
    shots: Sequence[TimedShot], number: int, saved_s: float, duration_s: float
) -> datetime | None:
    """Work out when a clip began, or return None if the photos leave that open.

    Where files have kept the times that the camera gave them, the clip's file tells its time.
    Otherwise a clip has the time of the photo that it directly follows.

    Args:
        shots: The photos of its series, in the order of their numbers.
        number: The clip's own number.
        saved_s: When its file was last changed, which is when the recording ended.
        duration_s: Its length.
    """
    place = bisect_right(shots, number, key=lambda shot: shot.number)
    if place == 0:
        return None
    before = shots[place - 1]
    follows_directly = number - before.number <= 1
    since_before_s = saved_s - before.saved_s
    by_file_time = before.clock + timedelta(seconds=round(max(0, since_before_s - duration_s)))
    if place < len(shots):
        after = shots[place]
        pause_s = (after.clock - before.clock).total_seconds()
        files_keep_time = abs(after.file_lead_s - before.file_lead_s) <= _SAVING_SECONDS
        if files_keep_time and before.saved_s <= saved_s <= after.saved_s:
            return by_file_time
        if 0 <= pause_s <= _ONE_VISIT_SECONDS:
            return before.clock
    elif _is_a_zone(before.file_lead_s) and since_before_s >= 0:
        return by_file_time if since_before_s - duration_s <= _ONE_TRIGGER_SECONDS else None
    return before.clock if follows_directly else None


def _pairing_keys(name: str, tags: Metadata) -> list[str]:
    stem = PurePath(name).stem.casefold()
    return [stem, tags.live_photo_id] if tags.live_photo_id else [stem]


def _lacks_own_hour(clip: TaggedFile) -> bool:
    own_tags = replace(Metadata.from_text(clip.tags), neighbours_time=None)
    return not has_hour(own_tags.settled_time().taken_at)


def _series_of(stills: Iterable[TaggedFile]) -> dict[str, list[TimedShot]]:
    """Sort photos by what comes before the number in their names."""
    series: dict[str, list[TimedShot]] = {}
    for still in stills:
        numbered = _NUMBERED.fullmatch(PurePath(still.name).stem.casefold())
        time = iso_time(Metadata.from_text(still.tags).taken_at)
        if numbered and time and has_hour(time):
            clock = datetime.fromisoformat(without_offset(time))
            shot = TimedShot(int(numbered["number"]), clock, still.mtime_ns / 1e9)
            series.setdefault(numbered["series"], []).append(shot)
    for shots in series.values():
        shots.sort(key=lambda shot: shot.number)
    return series


def _time_of(clip: TaggedFile, series: dict[str, list[TimedShot]]) -> str | None:
    numbered = _NUMBERED.fullmatch(PurePath(clip.name).stem.casefold())
    if numbered is None:
        return None
    number = int(numbered["number"])
    shots = series.get(numbered["series"])
    if shots is None and len(series) == 1:
        # Some cameras name clips unlike photos. They count both together if no number is shared.
        [photos_series] = series.values()
        if all(shot.number != number for shot in photos_series):
            shots = photos_series
    try:
        time = time_between(shots or [], number, clip.mtime_ns / 1e9, clip.duration_s or 0)
    except OverflowError:  # A clock that is set to the year 9999.
        return None
    return time.isoformat() if time else None


def _is_a_zone(seconds: float) -> bool:
    nearest = round(seconds / _ZONE_STEP_SECONDS) * _ZONE_STEP_SECONDS
    return abs(seconds - nearest) <= _SAVING_SECONDS and abs(nearest) <= _MOST_ZONE_SECONDS
