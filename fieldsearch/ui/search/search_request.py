"""What the search page asks the library for. It runs on a background thread."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fieldsearch.base.jobs import Job
from fieldsearch.collection import Collection
from fieldsearch.filters.criteria import Filters
from fieldsearch.review import Study
from fieldsearch.review.study import ALL
from fieldsearch.store.photos import Photo
from fieldsearch.ui.photos.photo_model import PAGE, Pages, PhotoSource, read_pages


@dataclass(frozen=True)
class Request:
    text: str = ""
    like: tuple[int | Path, ...] = ()
    without: tuple[str, ...] = ()


@dataclass(frozen=True)
class Lens:
    """How a study bears on what is shown. `fixed` is a list that stands in for any search."""

    study: Study | None = None
    show: str = ALL
    learn: bool = False
    fixed: tuple[str, Sequence[Photo]] | None = None


def answer(
    collection: Collection,
    request: Request,
    lens: Lens,
    filters: Filters,
    index: str,
    collapse: str | None,
    rows: range,
    job: Job,
) -> tuple[PhotoSource, Pages]:
    source: PhotoSource
    study = lens.study
    how: dict[str, Any] = vars(request) | {"filters": filters, "index": index, "depth": PAGE}
    how |= {"collapse": collapse, "job": job}
    if lens.fixed:
        source = lens.fixed[1]
    elif request == Request() and not lens.learn:
        source = (
            study.browse(filters, show=lens.show, collapse=collapse, job=job)
            if study
            else collection.browse(filters, collapse=collapse, job=job)
        )
    elif study:
        source = study.search(**how, model=collection.model, show=lens.show, learn=lens.learn)
    else:
        source = collection.search(**how)
    return source, read_pages(source, rows)
