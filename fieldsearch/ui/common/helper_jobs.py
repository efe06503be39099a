"""The long jobs, as functions that a helper process can be given. This module has no Qt in it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fieldsearch import review
from fieldsearch.base.jobs import Job
from fieldsearch.base.workers import run_in_worker
from fieldsearch.collection import Collection
from fieldsearch.search.query import Query
from fieldsearch.search.rerank.reranker import Opinions
from fieldsearch.search.rerank.settings import Rerank
from fieldsearch.store.photos import Photo

if TYPE_CHECKING:
    from fieldsearch.review.exports import Exported


def apart(
    function: Callable[..., Any], *arguments: object, **named: object
) -> Callable[[Job], Any]:
    """Make work for a job bar that runs in a helper process, where a crash costs only the job.

    Args:
        function: Called there with `arguments`, `named` and `job`. All of these are pickled, so
            it must be defined at the top level of a module or of a class.
    """
    return lambda job: run_in_worker(_call, function, arguments, named, job=job)


def on_collection(
    folder: Path, function: Callable[..., Any], *arguments: object, **named: object
) -> Callable[[Job], Any]:
    """Make work as `apart` does, which opens a collection and passes it as the first argument."""
    return apart(_call_with_collection, folder, function, *arguments, **named)


def export_study(collection: Collection, name: str, *arguments: Any, **named: Any) -> "Exported":
    """Open a study by its name, and export it. The other arguments are `review.export`'s."""
    return review.export(review.Study(collection, name), *arguments, **named)


def second_look(
    collection: Collection, query: Query, photos: Sequence[Photo], rerank: Rerank, *, job: Job
) -> tuple[str, Opinions]:
    """Have a reranker score these photos, and return its name and its opinions."""
    return collection.engine.second_look(query, photos, rerank, job)


def _call(
    function: Callable[..., Any],
    arguments: Sequence[object],
    named: dict[str, object],
    *,
    job: Job,
) -> Any:
    return function(*arguments, **named, job=job)


def _call_with_collection(
    folder: Path, function: Callable[..., Any], /, *arguments: object, **named: object
) -> Any:
    with Collection(folder, create=False) as collection:
        return function(collection, *arguments, **named)
