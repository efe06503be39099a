"""A study: a named question, with its queries, filters and model, and every verdict."""

import difflib
import getpass
import json
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from fieldsearch.base import wording
from fieldsearch.base.errors import QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.collection import Collection
from fieldsearch.encoders.pack import find_spec
from fieldsearch.filters.criteria import Filters
from fieldsearch.filters.selection import Selection
from fieldsearch.review import definition, photo_lookup, query_vector, verdicts
from fieldsearch.review.definition import Definition, folded, tidy_labels, tidy_name, tidy_text
from fieldsearch.review.photo_lookup import Named
from fieldsearch.review.study_record import StudyRecord
from fieldsearch.review.verdicts import NO, UNSEEN, VERDICTS, YES, Changes, Verdict
from fieldsearch.search.photo_list import PhotoList
from fieldsearch.search.query import Example, Query
from fieldsearch.search.results import Results

ALL = "all"
SHOWS = (UNSEEN, ALL, *VERDICTS)
Decide = Callable[[int, Verdict | None], Verdict | None]


def studies(collection: Collection) -> list[str]:
    """Their names, the oldest first."""
    if not (file := collection.engine.store.studies).exists:
        return []
    records = file.db.column("SELECT record FROM studies WHERE key NOT NULL ORDER BY id")
    return [json.loads(record)["name"] for record in records]


def usual_reviewer() -> str:
    with suppress(OSError, KeyError, ImportError):
        return getpass.getuser()
    return "reviewer"


class Study:
    """Any thread may use it. Whatever a method changes is on disk when it returns."""

    def __init__(
        self,
        collection: Collection,
        name: str,
        *,
        create: bool = False,
        reviewer: str | None = None,
    ) -> None:
        self.collection, name = collection, tidy_name(name, "study")
        self.reviewer = tidy_name(reviewer or usual_reviewer(), "reviewer")
        names = studies(collection)
        self.is_new = folded(name) not in map(folded, names)
        if self.is_new and not create:
            close = difflib.get_close_matches(name, names, 1)
            hint = f"Did you mean “{close[0]}”?" if close else f"The studies: {'; '.join(names)}."
            raise QueryError(f"There is no study “{name}”. {hint if names else 'Start one first.'}")
        self._db = collection.engine.store.studies.db
        if self.is_new:
            new = Definition(name, str(uuid.uuid4()), verdicts.now(), collection.model)
            sql = "INSERT OR IGNORE INTO studies VALUES (NULL, ?, ?, 0)"
            self._db.run(sql, folded(name), json.dumps(asdict(new)))
        self._id = int(self._db.value("SELECT id FROM studies WHERE key = ?", folded(name)))
        self.record = StudyRecord(collection.engine, self._id)

    @property
    def name(self) -> str:
        return self.record.definition.name

    @property
    def question(self) -> str:
        return self.record.definition.question

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.record.definition.labels)

    @property
    def filters(self) -> Filters:
        """They say which photos the study is about."""
        return definition.filters_from_json(self.record.definition.filters)

    @property
    def model(self) -> str:
        """The one last reviewed with, or the collection's if it has no vectors of that one."""
        key = self.record.definition.model
        return key if key in self.collection.engine.spaces.counts() else self.collection.model

    @property
    def queries(self) -> list[Query]:
        found = []
        for saved in self.record.definition.queries:
            like = (
                self.record.log.photos_of([e])[0] if type(e) is int else Path(e)
                for e in saved["like"]
            )
            found.append(Query(saved["text"], tuple(filter(None, like)), tuple(saved["without"])))
        return [query for query in found if query.text or query.like]

    def change(
        self,
        *,
        name: str | None = None,
        question: str | None = None,
        labels: Sequence[str] | None = None,
        filters: Filters | None = None,
        queries: Sequence[str | Query] | None = None,
        model: str | None = None,
    ) -> None:
        """Set whichever are given. No verdict changes."""
        given: dict[str, Any] = {}
        if name is not None:
            given["name"] = name = tidy_name(name, "study")
            if folded(name) in {*map(folded, studies(self.collection))} - {folded(self.name)}:
                raise QueryError(f"There is a study “{name}” already. Choose another name.")
        if question is not None:
            given["question"] = tidy_text(question, "question")
        if labels is not None:
            given["labels"] = tidy_labels(labels)
        if filters is not None:
            self.collection.engine.selector.select(filters, Job())
            given["filters"] = definition.filters_to_json(filters)
        if queries is not None:
            asked = (Query.of(each, (), ()) if isinstance(each, str) else each for each in queries)
            given["queries"] = [self._written(query) for query in dict.fromkeys(asked)]
        if model is not None:
            given["model"] = find_spec(model).key
        with self._db.transaction():
            new = replace(self.record.definition, **given)
            sql = "UPDATE studies SET key = ?, record = ? WHERE id = ?"
            self._db.run(sql, folded(new.name), json.dumps(asdict(new)), self._id)

    def delete(self) -> None:
        """Take it off the list, and free its name. Its rows stay in `studies.db`."""
        self._db.run("UPDATE studies SET key = NULL WHERE id = ?", self._id)

    def verdicts(self) -> dict[int, Verdict]:
        """By photo id. A photo that is not in it is unseen."""
        return self.record.log.standing()

    def judge(
        self,
        photos: Named | Iterable[Named],
        verdict: str,
        *,
        labels: Sequence[str] | None = None,
        note: str | None = None,
        event: bool = False,
        among: Results | None = None,
    ) -> Changes:
        """Give photos, by id or path, the verdict yes, no or unsure. "unseen" takes one back.

        With `event`, the rest of each one's event gets it too, unless judged on its own. `among`
        are the results being reviewed, whose query and model the study then records.
        """
        if (verdict := verdict.strip().lower()) not in (*VERDICTS, UNSEEN):
            raise QueryError(f"“{verdict}” is no verdict. Choose yes, no, unsure or unseen.")
        if labels and verdict in (NO, UNSEEN):
            raise QueryError("A label marks a kind of match. Give it with yes or unsure.")
        ids = photo_lookup.photo_ids(self.collection, photos)
        names = None if labels is None else self._known_labels(labels)
        text, chosen = None if note is None else tidy_text(note, "note"), set(ids)

        def decide(photo_id: int, old: Verdict | None) -> Verdict | None:
            if old and photo_id not in chosen and old.via != verdicts.EVENT:
                return old
            old = old or Verdict(verdict)
            kept = () if verdict == NO else old.labels if names is None else names
            new = Verdict(verdict, kept, old.note if text is None else text)
            return None if verdict == UNSEEN else new

        if event and len(members := photo_lookup.with_their_events(self.collection, ids)) > len(
            ids
        ):
            return self._record(members, decide, among, verdicts.EVENT)
        return self._record(ids, decide, among)

    def toggle_label(
        self, photos: Named | Iterable[Named], label: str, *, among: Results | None = None
    ) -> Changes:
        """Put it on, which makes a photo a match, or take it off if all of them have it."""
        ids, held = photo_lookup.photo_ids(self.collection, photos), self.verdicts()
        [name] = self._known_labels([label])
        on = not all(number in held and name in held[number].labels for number in ids)

        def decide(_: int, old: Verdict | None) -> Verdict:
            old = old or Verdict(YES)
            labels = (*(each for each in old.labels if each != name), *[name] * on)
            return Verdict(YES if old.verdict == NO else old.verdict, labels, old.note)

        return self._record(ids, decide, among)

    def undo(self) -> Changes:
        """Take back this reviewer's last action. It is empty when there is none."""
        return self.record.log.step(self.reviewer, back=True)

    def redo(self) -> Changes:
        return self.record.log.step(self.reviewer, back=False)

    def search(
        self,
        text: str = "",
        *,
        like: Example | Sequence[Example] = (),
        without: str | Sequence[str] = (),
        filters: Filters | None = None,
        model: str | None = None,
        learn: bool = True,
        show: str = UNSEEN,
        index: str = "auto",
        depth: int = 50,
        collapse: str | None = None,
        job: Job | None = None,
    ) -> Results:
        """Rank photos by the query and, with `learn`, by what the verdicts teach.

        `show` is unseen, all, or a verdict. The query, filters and model are the study's own
        unless they are given.
        """
        queries = [Query.of(text, like, without)] if text.strip() or like else self.queries
        held, job = self.verdicts(), job or Job()
        searcher = self.collection.engine.searcher(model or self.model)
        snapshot = self.collection.engine.searchable(searcher)
        vector, taught = query_vector.vector(searcher, snapshot, queries, held if learn else {})
        results = searcher.search(
            snapshot,
            vector,
            self._selection(filters, show, job),
            query=queries[0] if queries else Query(),
            # The other indexes are tuned for queries, and a taught vector is unlike one.
            index="exact" if taught and index == "auto" else index,
            depth=depth,
            groups=self.collection.engine.groups(collapse, job),
            job=job,
        )
        results.verdicts_learned = taught
        if taught:
            results.notes.append(f"Ranked with what {wording.count(taught, 'verdict')} taught.")
        return results

    def browse(
        self,
        filters: Filters | None = None,
        *,
        show: str = UNSEEN,
        collapse: str | None = None,
        job: Job | None = None,
    ) -> PhotoList:
        """The same photos, unranked."""
        job = job or Job()
        return self.collection.engine.browse(self._selection(filters, show, job), collapse, job)

    def remember(self, results: Results) -> None:
        """Add these results' query to the study's, and make their model its own."""
        queries, asked = self.queries, results.asked
        if (asked.text or asked.like) and asked not in queries:
            self.change(queries=[*queries, asked])
        if results.model != self.record.definition.model:
            self.change(model=results.model)

    def _selection(self, filters: Filters | None, show: str, job: Job) -> Selection:
        if show not in SHOWS:
            raise QueryError(f"“{show}” cannot be shown. Choose: {', '.join(SHOWS)}.")
        passing = self.collection.engine.selector.select(
            self.filters if filters is None else filters, job
        )
        if show == ALL:
            return passing
        named = [n for n, each in self.verdicts().items() if show in (UNSEEN, each.verdict)]
        return passing.narrowed(named, keep=show != UNSEEN)

    def _record(
        self, ids: list[int], decide: Decide, among: Results | None, via: str | None = None
    ) -> Changes:
        shown: dict[str, Any] = {}
        if among is not None:
            self.remember(among)
            shown = {"query": among.query, "model": among.model, "reranker": among.reranker}
            shown |= {"learned": bool(among.verdicts_learned)}
        via = via or (verdicts.SELECTION if len(ids) > 1 else verdicts.PHOTO)
        return self.record.log.record(ids, decide, self.reviewer, via, shown)

    def _known_labels(self, labels: Sequence[str]) -> tuple[str, ...]:
        """As the study spells them. A new one is added to its labels."""
        given = tidy_labels(labels)
        if (whole := tidy_labels([*self.labels, *given])) != self.labels:
            self.change(labels=whole)
        return tuple(name for name in whole if folded(name) in map(folded, given))

    def _written(self, query: Query) -> dict[str, Any]:
        like = [
            self.record.log.subjects_of([e])[0] if type(e) is int else str(e) for e in query.like
        ]
        return {"text": query.text, "like": like, "without": list(query.without)}
