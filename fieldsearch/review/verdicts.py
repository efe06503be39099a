"""One study's verdicts: recording them, undoing them, and which of them stand."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from fieldsearch.journal.photo_links import PhotoLinks
from fieldsearch.store.database import LISTED, listed
from fieldsearch.store.store import Store

YES, NO, UNSURE = VERDICTS = ("yes", "no", "unsure")
UNSEEN = "unseen"
# How a verdict came about. A second reviewer's never stands in for the study's own.
PHOTO, SELECTION, EVENT, SECOND = "photo", "selection", "event", "second reviewer"
_STANDS, _UNDONE, _DROPPED = "stands", "undone", "dropped"


@dataclass(frozen=True)
class Verdict:
    """`via` is photo, selection or event. `action` rises with time."""

    verdict: str
    labels: tuple[str, ...] = ()
    note: str = ""
    reviewer: str = ""
    time: str = ""
    via: str = PHOTO
    action: int = 0
    seen: bool = True

    @property
    def for_event(self) -> bool:
        """Whether it was given to the photo's whole event."""
        return self.via == EVENT


# By photo id. None is a photo that has become unseen again.
Changes = dict[int, Verdict | None]


@dataclass(frozen=True)
class LogEntry:
    """A line of the record. `photo_id` is None for a photo that the collection lacks."""

    subject: int
    photo_id: int | None
    verdict: Verdict
    stands: bool


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


class VerdictLog:
    """Any thread may use it, and other processes may write to the same study."""

    def __init__(self, store: Store, study_id: int) -> None:
        self._db, self._id = store.studies.db, study_id
        self._lock, self._subjects = threading.RLock(), PhotoLinks(store)
        self._revision = -1
        self._standing: dict[int, Verdict] = {}
        self._told = self._standing

    def standing(self) -> dict[int, Verdict]:
        """By photo id, in the order in which the photos were first judged."""
        with self._lock:
            return dict(self._current())

    def news(self) -> dict[int, Verdict] | None:
        """The same, if it may have changed in another way than through this object."""
        with self._lock:
            held, self._told = self._told, self._current()
            return None if held is self._told else dict(self._told)

    def record(
        self,
        photo_ids: Sequence[int],
        decide: Callable[[int, Verdict | None], Verdict | None],
        reviewer: str,
        via: str,
        shown: Mapping[str, Any] | None = None,
    ) -> Changes:
        """`decide` turns each photo's verdict into its new one. All are on disk on return."""
        with self._lock:
            subjects = dict(zip(photo_ids, self.subjects_of(photo_ids), strict=True))
            with self._db.transaction():
                held = self._current()
                changes = {
                    n: v for n in subjects if (v := decide(n, held.get(n))) is not held.get(n)
                }
                if not changes:
                    return {}
                self._set_state(_DROPPED, "state = ? AND reviewer = ?", _UNDONE, reviewer)
                time, revision = now(), self._revise()
                action = self._db.value(
                    "INSERT INTO actions VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id",
                    *(self._id, reviewer, time, via, json.dumps(shown or {}), _STANDS),
                )
                self._db.run_many(
                    "INSERT INTO verdicts VALUES (?, ?, ?, ?, ?)",
                    ((action, subjects[n], *_columns(each)) for n, each in changes.items()),
                )
            signed = {"reviewer": reviewer, "time": time, "via": via, "action": action}
            changes = {n: each and replace(each, **signed) for n, each in changes.items()}
            if via != SECOND:
                _apply(held, changes)
            self._revision = revision
            return changes

    def step(self, reviewer: str, *, back: bool) -> Changes:
        """Undo this reviewer's last action, or redo the one last undone."""
        with self._lock:
            with self._db.transaction():
                action = self._db.value(
                    "SELECT id FROM actions WHERE study_id = ? AND state = ? AND reviewer = ? "
                    f"AND via != ? ORDER BY id {'DESC' if back else 'ASC'} LIMIT 1",
                    *(self._id, _STANDS if back else _UNDONE, reviewer, SECOND),
                )
                if action is None:
                    return {}
                self._set_state(_UNDONE if back else _STANDS, "id = ?", action)
                self._revise()
            held = self._current()
            subjects = self._db.column(
                "SELECT subject_id FROM verdicts WHERE action_id = ?", action
            )
            return {n: held.get(n) for n in self.photos_of(subjects) if n}

    def entries(self) -> Iterator[LogEntry]:
        """Everything that was ever recorded, in order. A cleared verdict is "unseen"."""
        photo_of = self._links()
        for rows in self._db.stream(
            "SELECT subject_id, state, verdict, labels, note, reviewer, time, via, id FROM actions "
            "JOIN verdicts ON action_id = id WHERE study_id = ? ORDER BY id",
            self._id,
        ):
            for subject, state, verdict, labels, *rest in rows:
                said = Verdict(verdict, tuple(json.loads(labels)) if labels else (), *rest)
                yield LogEntry(subject, photo_of.get(subject), said, state == _STANDS)

    def as_of(self, action: float = float("inf")) -> dict[int, Verdict]:
        """The verdicts that stood, and still would, just after this action."""
        held: dict[int, Verdict] = {}
        for entry in self.entries():
            said = entry.verdict
            if entry.stands and entry.photo_id and said.via != SECOND and said.action <= action:
                _apply(held, {entry.photo_id: None if said.verdict == UNSEEN else said})
        return held

    def shown(self) -> list[dict[str, Any]]:
        """Each way in which results were shown while they were judged."""
        sql = "SELECT DISTINCT shown FROM actions WHERE study_id = ? AND state = ?"
        return [json.loads(text) for text in self._db.column(sql, self._id, _STANDS)]

    def last_action(self) -> int:
        return int(self._db.value("SELECT max(id) FROM actions") or 0)

    def subjects_of(self, photo_ids: Sequence[int]) -> list[int]:
        with self._lock:
            self._db.require_writable()
            self._links()
            return self._subjects.ensure(photo_ids)

    def photos_of(self, subjects: Sequence[int]) -> list[int | None]:
        return list(map(self._links().get, subjects))

    def paths_of(self, subjects: Sequence[int]) -> dict[int, bytes]:
        """Where each was when it was first judged."""
        sql = f"SELECT id, path FROM subjects WHERE id IN {LISTED}"
        return self._db.mapping(sql, listed(subjects))

    def _links(self) -> Mapping[int, int]:
        with self._lock:
            if self._subjects.catch_up():
                self._revision = -1
            return self._subjects.photo_of

    def _current(self) -> dict[int, Verdict]:
        self._links()
        revision = self._db.value("SELECT revision FROM studies WHERE id = ?", self._id)
        if revision != self._revision:
            self._standing = self.as_of()
            self._revision = revision
        return self._standing

    def _revise(self) -> int:
        sql = "UPDATE studies SET revision = revision + 1 WHERE id = ? RETURNING revision"
        return int(self._db.value(sql, self._id))

    def _set_state(self, state: str, which: str, *given: object) -> None:
        sql = f"UPDATE actions SET state = ? WHERE study_id = ? AND {which}"
        self._db.run(sql, state, self._id, *given)


def _columns(verdict: Verdict | None) -> tuple[str, str | None, str]:
    said = verdict or Verdict(UNSEEN)
    return said.verdict, json.dumps(said.labels) if said.labels else None, said.note


def _apply(held: dict[int, Verdict], changes: Changes) -> None:
    for photo_id, verdict in changes.items():
        if verdict:
            held[photo_id] = verdict
        else:
            held.pop(photo_id, None)
