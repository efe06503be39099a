"""The log of a user's actions, with undo and redo for each reviewer.

An action is one keypress or command. What it said is kept in a table of its own kind, under the
action's id. Nothing is removed: undoing marks the action, and readers pass over its rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from fieldsearch.store.database import Database
from fieldsearch.store.studies import actions
from fieldsearch.store.studies.actions import ActionState


@dataclass(frozen=True)
class LoggedAction:
    """An action's id, which rises with time, and who took it, when and how."""

    id: int
    reviewer: str
    time: str
    via: str


def now() -> str:
    """Return the time on this computer's clock, in ISO 8601 with its offset."""
    return datetime.now().astimezone().isoformat(timespec="seconds")


class ActionLog:
    """The actions of one piece of work, such as a study.

    Call its methods inside the transaction on `studies.db` that saves the rest of the change.
    """

    def __init__(self, db: Database, study_id: int) -> None:
        self._db = db
        self._study_id = study_id

    def add(self, reviewer: str, via: str, shown: Mapping[str, Any]) -> LoggedAction:
        """Log a new action. What this reviewer had undone can then no longer be redone.

        Args:
            reviewer: Who took it.
            via: How, such as on one photo or on an event.
            shown: How the photos were shown at the time, as JSON.
        """
        actions.drop_undone(self._db, self._study_id, reviewer)
        time = now()
        action_id = actions.add(
            self._db, self._study_id, reviewer=reviewer, time=time, via=via, shown=shown
        )
        return LoggedAction(action_id, reviewer, time, via)

    def undo(self, reviewer: str) -> int | None:
        """Take back this reviewer's last action, and return its id, or None if there is none."""
        action_id = actions.newest_standing(self._db, self._study_id, reviewer)
        if action_id is not None:
            actions.set_state(self._db, action_id, ActionState.UNDONE)
        return action_id

    def redo(self, reviewer: str) -> int | None:
        """Restore the action that this reviewer last undid, and return its id, or None."""
        action_id = actions.oldest_undone(self._db, self._study_id, reviewer)
        if action_id is not None:
            actions.set_state(self._db, action_id, ActionState.STANDS)
        return action_id
