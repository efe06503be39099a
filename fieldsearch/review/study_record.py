"""What is stored about one study, for the estimates and exports that are made from it."""

import json
from typing import Any

from fieldsearch.base.arrays import Mask
from fieldsearch.base.jobs import Job
from fieldsearch.review import event_verdicts
from fieldsearch.review.definition import Definition, filters_from_json
from fieldsearch.review.verdicts import Verdict, VerdictLog, now
from fieldsearch.search.engine import SearchEngine


class StudyRecord:
    """A study's definition, verdict log and samples. Users' programs call `Study` instead."""

    def __init__(self, engine: SearchEngine, study_id: int) -> None:
        self.log = VerdictLog(engine.store, study_id)
        self._engine = engine
        self._db = engine.store.studies.db
        self._id = study_id

    @property
    def definition(self) -> Definition:
        """The study's name, question, queries and filters, as they are saved now."""
        record = self._db.value("SELECT record FROM studies WHERE id = ?", self._id)
        return Definition(**json.loads(record))

    def scope(self, job: Job) -> Mask:
        """Return, by photo id, whether the study is about that photo."""
        filters = filters_from_json(self.definition.filters)
        return self._engine.selector.select(filters, job).passing

    def verdicts_within(self, scope: Mask) -> dict[int, Verdict]:
        """Return the standing verdicts of the photos in `scope`, by photo id."""
        verdicts = self.log.standing()
        return {n: each for n, each in verdicts.items() if n < len(scope) and scope[n]}

    def counted_within(self, scope: Mask, job: Job) -> dict[int, Verdict]:
        """Return the verdicts that count, by photo id: an event's verdict counts once."""
        verdicts = self.verdicts_within(scope)
        return event_verdicts.counted(verdicts, self._engine.selector.groups("events", job))

    def add_sample(self, kind: str, record: dict[str, Any]) -> None:
        """Save a drawn sample, with the time and the last action before it."""
        record = record | {"time": now(), "after_action": self.log.last_action()}
        self._db.run(
            "INSERT INTO samples VALUES (NULL, ?, ?, ?)", self._id, kind, json.dumps(record)
        )

    def samples(self, kind: str) -> list[dict[str, Any]]:
        """Return the saved samples of one kind, the oldest first."""
        sql = "SELECT record FROM samples WHERE study_id = ? AND kind = ? ORDER BY id"
        return [json.loads(record) for record in self._db.column(sql, self._id, kind)]
