"""Reranking by asking a vision-language model a Yes/No question about each photo."""

import asyncio
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from itertools import islice, product

from fieldsearch.base.errors import QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.base.wording import printable
from fieldsearch.media import pictures
from fieldsearch.media.unreadable import UnreadablePhoto
from fieldsearch.search.hit import shown_view
from fieldsearch.search.query import Query
from fieldsearch.search.rerank import servers
from fieldsearch.search.rerank.chat import RequestFailed
from fieldsearch.search.rerank.consent import sending_for
from fieldsearch.search.rerank.reranker import Opinion, Opinions, why_unavailable
from fieldsearch.search.rerank.server_connection import (
    LONGEST_SIDE,
    POLL_SECONDS,
    ServerConnection,
    data_uri,
    required_score,
)
from fieldsearch.search.rerank.settings import PLACEHOLDER, Rerank
from fieldsearch.store import answers as answer_store
from fieldsearch.store.answers import SavedAnswer
from fieldsearch.store.database import Database
from fieldsearch.store.photos import Photo
from fieldsearch.store.views import View

# After this many photos in a row have failed, the server is given up.
_MOST_FAILURES_IN_A_ROW = 8

# One photo's answers, by question.
Answers = dict[str, SavedAnswer]


class ServerReranker:
    """A `Reranker` that asks a server, and keeps each answer in the collection.

    Raises:
        ConsentNeeded: The server is another computer, and the user has not agreed to that.
    """

    def __init__(self, db: Database, rerank: Rerank, job: Job) -> None:
        if sending := sending_for(rerank):
            raise servers.ConsentNeeded(
                f"{sending.description} Nothing was sent. To agree, add --send-photos, or "
                "send_photos=True in a script."
            )
        self._db = db
        self._rerank = rerank
        self._failures_in_a_row = 0
        self._connection = ServerConnection(rerank)
        try:
            self.model = self._connection.chosen_model(job)
        except BaseException:
            self.close()
            raise
        self.name = f"{self.model or 'the model'} at {servers.origin(rerank.using)}"

    def known(self, query: Query, photos: Sequence[Photo]) -> Opinions:
        """Return the opinions of the photos that have every answer saved that they can have."""
        questions = self._questions(query)
        saved = self._saved_answers(questions, photos)
        opinions = {}
        for photo in photos:
            answers = saved[photo.id]
            problem = why_unavailable(photo)
            if answers and (problem or len(answers) == len(questions)):
                opinions[photo.id] = self._opinion(questions, answers, problem)
        return opinions

    def start(self, job: Job) -> None:
        """Do nothing, as the model is the server's to load."""

    def score(self, query: Query, photos: Sequence[Photo], job: Job) -> Generator[Opinions]:
        """Ask about a few photos at a time, and yield each opinion as it arrives."""
        questions = self._questions(query)
        answers = self._saved_answers(questions, photos)
        waiting = iter(photos)
        running: dict[Future[str | None], int] = {}
        while True:
            if self._failures_in_a_row < _MOST_FAILURES_IN_A_ROW:
                for photo in islice(waiting, self._rerank.parallel - len(running)):
                    task = partial(self._ask, photo, questions, answers[photo.id])
                    running[self._connection.start(task)] = photo.id
            if not running:
                break
            finished = wait(running, POLL_SECONDS, FIRST_COMPLETED).done
            for future in finished:
                photo_id = running.pop(future)
                yield {photo_id: self._opinion(questions, answers[photo_id], future.result())}
            job.advance(len(finished))

        given_up = (
            f"It was not asked about, since {_MOST_FAILURES_IN_A_ROW} requests in a row had failed."
        )
        yield {photo.id: self._opinion(questions, answers[photo.id], given_up) for photo in waiting}

    def close(self) -> None:
        """Abandon the requests under way."""
        self._connection.close()

    async def _ask(self, photo: Photo, questions: list[str], answers: Answers) -> str | None:
        """Add the missing answers to `answers`, and return the first problem that was met."""
        view = shown_view(photo)
        try:
            picture = await asyncio.to_thread(
                pictures.picture,
                photo.path,
                LONGEST_SIDE,
                LONGEST_SIDE,
                at_s=view.at_s,
                box=view.box,
            )
        except UnreadablePhoto as unreadable:
            return unreadable.reason
        image = data_uri(picture)
        problem = None
        for question in questions:
            if question in answers:
                continue
            try:
                reply = await self._connection.chat.ask(self.model, question, image)
                answers[question] = SavedAnswer(required_score(reply), reply.from_text)
                answer_store.save(self._db, self._key(question, view), photo.id, answers[question])
            except RequestFailed as error:
                problem = problem or str(error)
        self._failures_in_a_row = 0 if answers else self._failures_in_a_row + 1
        return problem

    def _questions(self, query: Query) -> list[str]:
        """Return the question that the query makes, and then the criteria."""
        if not query.text:
            raise QueryError(
                "A vision-language model needs a query in words. Type one, or refine with an "
                "encoder."
            )
        subject = " ".join(query.text.split()).rstrip("?.")
        if query.without:
            subject += f", without {' or '.join(query.without)}"
        questions = [self._rerank.prompt.replace(PLACEHOLDER, subject), *self._rerank.criteria]
        return [printable(question) for question in questions]

    def _key(self, question: str, view: View) -> bytes:
        return answer_store.key_of(self._rerank.using, self.model, question, view)

    def _saved_answers(self, questions: list[str], photos: Sequence[Photo]) -> dict[int, Answers]:
        by_photo: dict[int, Answers] = {photo.id: {} for photo in photos}
        ids_by_view: dict[View, list[int]] = {}
        for photo in photos:
            ids_by_view.setdefault(shown_view(photo), []).append(photo.id)
        for question, (view, photo_ids) in product(questions, ids_by_view.items()):
            saved = answer_store.saved(self._db, self._key(question, view), photo_ids)
            for photo_id, answer in saved.items():
                by_photo[photo_id][question] = answer
        return by_photo

    def _opinion(self, questions: list[str], answers: Answers, problem: str | None) -> Opinion:
        scores = [
            answers[question].score if question in answers else None for question in questions
        ]
        return Opinion(
            score=scores[0],
            problem=problem if None in scores else None,
            criteria=dict(zip(self._rerank.criteria, scores[1:], strict=True)),
            from_text=any(answer.from_text for answer in answers.values()),
        )
