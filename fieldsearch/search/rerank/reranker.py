"""What the two kinds of reranker have in common."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Protocol

from fieldsearch.base.jobs import Job
from fieldsearch.search.query import Query
from fieldsearch.store.photos import Photo


@dataclass(frozen=True)
class Opinion:
    """A reranker's score for one photo, or why it has none, and each criterion's own."""

    score: float | None = None
    problem: str | None = None
    criteria: dict[str, float | None] = field(default_factory=dict)
    from_text: bool = False


Opinions = dict[int, Opinion]


class Reranker(Protocol):
    """One thread uses it, for any number of queries."""

    # A key or a server's name for it, and how it is described.
    model: str
    name: str

    def known(self, query: Query, photos: Sequence[Photo]) -> Opinions:
        """Those that cost nothing, being cached."""

    def start(self, job: Job) -> None:
        """Load what `score` needs."""

    def score(self, query: Query, photos: Sequence[Photo], job: Job) -> Generator[Opinions]:
        """Yields opinions once they are saved, and advances the job by each photo."""

    def close(self) -> None: ...


def absence(photo: Photo) -> str | None:
    if photo.offline:
        return "The photo is offline."
    return None if photo.has_file else "The photo is not on this computer."


def opinions_of(reranker: Reranker, query: Query, photos: Sequence[Photo], job: Job) -> Opinions:
    """One for each photo. They are shared through the job as they arrive."""
    opinions = reranker.known(query, photos)
    opinions |= {
        p.id: Opinion(None, why) for p in photos if p.id not in opinions and (why := absence(p))
    }
    job.share(dict(opinions))
    if wanted := list({photo.id: photo for photo in photos if photo.id not in opinions}.values()):
        reranker.start(job)
        job.begin("Refining", len(wanted))
        with closing(reranker.score(query, wanted, job)) as arriving:
            for some in arriving:
                opinions |= some
                job.share(some)
    return opinions
