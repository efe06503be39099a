"""Which photos show a person, so that their pictures stay out of whatever is handed on."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arrays import Mask
from fieldsearch.base.errors import CollectionError
from fieldsearch.base.jobs import Job
from fieldsearch.collection import Collection
from fieldsearch.exchange.labels.statements import subject_of
from fieldsearch.filters import label_lookup
from fieldsearch.filters.columns import Columns

# Photo managers write a keyword with its parents, as in "People|Anna".
_KEYWORD_LEVELS = re.compile(r"[|/>:]")
_KINDS_THAT_NAME_A_SUBJECT = ("subjects", "species", "keywords")


def showing_people(
    collection: Collection,
    photo_ids: Iterable[int],
    job: Job,
    study_labels: Mapping[int, Sequence[str]] | None = None,
) -> set[int]:
    """Return those of the photos that are taken to show a person.

    A photo does if its subject, species, taxon, a keyword or a study's label says so. So do the
    other frames of its event, except those that are labelled as an animal. An identification
    overrules an imported label only on the frames that its reviewer saw.

    Args:
        collection: The collection that holds the photos.
        photo_ids: The photos to ask about.
        job: For progress and cancelling.
        study_labels: The labels that a study's verdicts gave, by photo id.

    Raises:
        CollectionError: The identifications cannot be read, and some may be of people.
    """
    identifications = collection.engine.identifications
    if problem := identifications.overlay().problem:
        raise CollectionError(problem)
    selector = collection.engine.selector
    columns = selector.identified_columns(job)
    size = len(columns.visible)
    people = _labelled_as_people(columns)
    overruled = np.flatnonzero(_labelled_as_people(selector.columns.current(job))[:size] & ~people)
    for photo_id, identification in identifications.standing_of(overruled.tolist()).items():
        people[photo_id] = photo_id not in identification.seen_photo_ids
    for taxon in selector.taxonomy(job).matches("Homo sapiens"):
        people |= np.isin(columns.taxon, taxon.species_ids)
    for photo_id, labels in (study_labels or {}).items():
        if photo_id < size and any(names_a_person(label) for label in labels):
            people[photo_id] = True

    events = selector.groups("events", job)[:size]
    animals = label_lookup.having(columns, label_lookup.matching(columns, "subjects", "animal"))
    people |= np.isin(events, events[people]) & ~animals
    return {photo_id for photo_id in photo_ids if photo_id < size and people[photo_id]}


def names_a_person(label: str) -> bool:
    """Return whether a label or keyword, such as "human" or "People|Anna", means a person."""
    return any(subject_of(level) == "person" for level in _KEYWORD_LEVELS.split(label))


def left_out_note(count: int) -> str:
    """Return the sentence that says how many pictures of people were left out."""
    return (
        f"Left out, as they may show a person: {wording.count(count, 'picture')}. "
        "To keep them, choose Include pictures of people (--include-people)."
    )


def _labelled_as_people(columns: Columns) -> Mask:
    numbers = [
        number
        for number, (kind, name) in enumerate(columns.labels)
        if kind in _KINDS_THAT_NAME_A_SUBJECT and names_a_person(name)
    ]
    return label_lookup.having(columns, numbers)
