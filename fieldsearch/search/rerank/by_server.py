"""Reranking by asking a vision-language model a Yes/No question about each photo."""

import asyncio
import base64
import io
import time
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from anyio.from_thread import start_blocking_portal
from PIL import Image

from fieldsearch.base.errors import QueryError, ServerError
from fieldsearch.base.jobs import Job
from fieldsearch.base.wording import printable
from fieldsearch.media import pictures
from fieldsearch.media.decode import UnreadablePhoto
from fieldsearch.search.query import Query
from fieldsearch.search.rerank import servers
from fieldsearch.search.rerank.chat import Chat, RequestFailed
from fieldsearch.search.rerank.dialects import Reply
from fieldsearch.search.rerank.reranker import Opinion, Opinions, absence
from fieldsearch.search.rerank.settings import PLACEHOLDER, Rerank
from fieldsearch.store import answers
from fieldsearch.store.database import Database
from fieldsearch.store.photos import Photo

T = TypeVar("T")
LONGEST_SIDE = 768
_POLL_SECONDS = 0.1
# After this many photos in a row have failed, the server is given up.
_FAILURES_IN_A_ROW = 8
_MODELS_NAMED = 12


class Connection:
    """A server, for ordinary threads. Closing it abandons the requests under way."""

    def __init__(self, rerank: Rerank) -> None:
        if not rerank.is_server:
            raise QueryError(
                f"“{rerank.using}” is no address. Write it as in http://localhost:8080."
            )
        self._rerank, self._held = rerank, ExitStack()
        self.chat = Chat(rerank.using, servers.key_for(rerank.using), rerank.timeout)
        self.portal = self._held.enter_context(start_blocking_portal())

    def close(self) -> None:
        self.portal.call(self.chat.close)
        self.portal.call(self.portal.stop, True)
        self._held.close()

    def models(self, job: Job) -> list[str]:
        job.begin("Asking the server for its models")
        return _awaited(self.portal.start_task_soon(self.chat.models), job)

    def chosen_model(self, job: Job) -> str:
        """The one that was named, or else the server's only one."""
        if self._rerank.server_model:
            return self._rerank.server_model
        if len(models := self.models(job)) > 1:
            more = ", …" * (len(models) > _MODELS_NAMED)
            raise ServerError(
                f"{self._rerank.using} has {len(models)} models: "
                f"{', '.join(models[:_MODELS_NAMED])}{more}. Choose one, with --server-model."
            )
        return models[0] if models else ""


class ServerReranker:
    def __init__(self, db: Database, rerank: Rerank, job: Job) -> None:
        if not (rerank.send_photos or servers.may_receive_photos(rerank.using)):
            raise servers.ConsentNeeded(
                f"{servers.describe_sending(rerank.using)} Nothing was sent. To agree, add "
                "--send-photos, or send_photos=True in a script."
            )
        self._db, self._rerank, self._connection = db, rerank, Connection(rerank)
        try:
            self.model = self._connection.chosen_model(job)
        except BaseException:
            self.close()
            raise
        self.name = f"{self.model or 'the model'} at {servers.origin(rerank.using)}"
        self._failures = 0

    def known(self, query: Query, photos: Sequence[Photo]) -> Opinions:
        questions = self._questions(query)
        held = self._cached(questions, photos)
        return {
            photo.id: self._opinion(questions, mine, absence(photo))
            for photo in photos
            if (mine := held[photo.id]) and (len(mine) == len(questions) or absence(photo))
        }

    def start(self, job: Job) -> None:
        """The model is the server's to load."""

    def score(self, query: Query, photos: Sequence[Photo], job: Job) -> Generator[Opinions]:
        questions = self._questions(query)
        held, waiting = self._cached(questions, photos), iter(photos)
        running: dict[Future[str | None], int] = {}
        while True:
            room = (self._rerank.parallel - len(running)) * (self._failures < _FAILURES_IN_A_ROW)
            for photo in islice(waiting, room):
                asked = (photo, questions, held[photo.id])
                running[self._connection.portal.start_task_soon(self._ask, *asked)] = photo.id
            if not running:
                break
            done = wait(running, _POLL_SECONDS, FIRST_COMPLETED).done
            for future in done:
                number = running.pop(future)
                yield {number: self._opinion(questions, held[number], future.result())}
            job.advance(len(done)) if done else job.check()
        why = f"It was not asked about, since {_FAILURES_IN_A_ROW} requests in a row had failed."
        yield {photo.id: self._opinion(questions, held[photo.id], why) for photo in waiting}

    def close(self) -> None:
        self._connection.close()

    async def _ask(self, photo: Photo, questions: list[str], held: answers.Answers) -> str | None:
        """Adds to `held`, and returns what went wrong."""
        try:
            picture = await asyncio.to_thread(
                pictures.picture, photo.path, LONGEST_SIDE, LONGEST_SIDE
            )
        except UnreadablePhoto as problem:
            return problem.reason
        image, problem_met = _data_uri(picture), None
        for question in (each for each in questions if each not in held):
            try:
                reply = await self._connection.chat.ask(self.model, question, image)
                held[question] = (_required_score(reply), reply.from_text)
                answers.save(self._db, self._key(question), photo.id, held[question])
            except RequestFailed as error:
                problem_met = problem_met or str(error)
        self._failures = 0 if held else self._failures + 1
        return problem_met

    def _questions(self, query: Query) -> list[str]:
        """The query's first, and then the criteria."""
        if not query.text:
            raise QueryError(
                "A vision-language model needs a query in words. Type one, or refine with an "
                "encoder."
            )
        subject = " ".join(query.text.split()).rstrip("?.")
        subject += f", without {' or '.join(query.without)}" if query.without else ""
        asked = [self._rerank.prompt.replace(PLACEHOLDER, subject), *self._rerank.criteria]
        return list(map(printable, asked))

    def _key(self, question: str) -> bytes:
        return answers.key_of(self._rerank.using, self.model, question)

    def _cached(self, questions: list[str], photos: Sequence[Photo]) -> dict[int, answers.Answers]:
        held: dict[int, answers.Answers] = {photo.id: {} for photo in photos}
        for question in questions:
            for number, answer in answers.saved(self._db, self._key(question), list(held)).items():
                held[number][question] = answer
        return held

    def _opinion(self, questions: list[str], held: answers.Answers, problem: str | None) -> Opinion:
        main, *others = (held[each][0] if each in held else None for each in questions)
        criteria = dict(zip(self._rerank.criteria, others, strict=True))
        lacking = problem if None in (main, *others) else None
        return Opinion(main, lacking, criteria, any(plain for _, plain in held.values()))


@dataclass(frozen=True)
class ServerTest:
    model: str
    # For a picture of a red square: the scores of "a red square" and of "a green circle".
    right: float
    wrong: float
    log_probabilities: bool
    seconds: float

    def describe(self) -> str:
        scores = f"{self.right:.2f} for “a red square” and {self.wrong:.2f} for “a green circle”"
        lines = [f"{self.model or 'The model'} answers in {self.seconds:.1f} s."]
        lines.append(f"A picture of a red square scored {scores}.")
        if self.right <= self.wrong:
            lines.append("That is wrong, so it may not see pictures. Choose another model.")
        if not self.log_probabilities:
            lines.append("It gives no log-probabilities, so every score will be 1 or 0.")
        return " ".join(lines)


def list_models(rerank: Rerank, job: Job) -> list[str]:
    with closing(Connection(rerank)) as connection:
        return connection.models(job)


def try_out(rerank: Rerank, job: Job) -> ServerTest:
    """Ask two questions about a drawing. None of the user's photos is sent."""
    with closing(Connection(rerank)) as connection:
        model, replies = connection.chosen_model(job), []
        job.begin("Testing the model")
        # The square moves, since a server that has seen a picture answers far sooner.
        for subject, left in (("a red square", 200), ("a green circle", 184)):
            picture = Image.new("RGB", (LONGEST_SIDE, LONGEST_SIDE * 3 // 4), "white")
            picture.paste((220, 20, 20), (left, 100, left + 368, 468))
            asked = (model, rerank.prompt.replace(PLACEHOLDER, subject), _data_uri(picture))
            started = time.monotonic()
            replies.append(
                _awaited(connection.portal.start_task_soon(connection.chat.ask, *asked), job)
            )
        seconds = time.monotonic() - started
    right, wrong = map(_required_score, replies)
    return ServerTest(model, right, wrong, not replies[0].from_text, seconds)


def _awaited(future: Future[T], job: Job) -> T:
    while not wait([future], _POLL_SECONDS).done:
        job.check()
    return future.result()


def _required_score(reply: Reply) -> float:
    if reply.score is None:
        raise RequestFailed(f"The model answered “{reply.text[:40]}”, and not Yes or No.")
    return reply.score


def _data_uri(picture: Image.Image) -> str:
    """The picture is bare pixels, so the JPEG has no metadata."""
    picture.save(encoded := io.BytesIO(), "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
