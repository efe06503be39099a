"""A study's matches, as the photos and events that one identification is to be given to."""

from collections import defaultdict

from fieldsearch.base.errors import QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.review import photo_lookup
from fieldsearch.review.study import Study
from fieldsearch.review.verdicts import YES
from fieldsearch.store import photos
from fieldsearch.store.imports.spelling import name_key
from fieldsearch.survey.decisions import Target


def targets(study: Study, label: str | None, *, whole_events: bool) -> list[Target]:
    """Return a study's matches. A yes that was given to an event stays the event's.

    Args:
        study: The study.
        label: One of its labels, to take only the matches that have it.
        whole_events: Whether to take the whole event of every match.

    Raises:
        QueryError: The study has no such label, or too many matches for one action.
    """
    engine = study.collection.engine
    wanted = None if label is None else _known_label(study, label)
    verdicts = {
        photo_id: verdict
        for photo_id, verdict in study.verdicts().items()
        if verdict.verdict == YES and (wanted is None or wanted in verdict.labels)
    }
    photo_ids = photos.visible_among(engine.store.db, verdicts)
    photo_lookup.require_few_enough(len(photo_ids))
    events = engine.selector.groups("events", Job())
    found = []
    frames_by_event = defaultdict(list)
    if whole_events:
        for group in photo_lookup.with_their_events(study.collection, photo_ids):
            frames_by_event[events[group.named[0]]] = [*group.named, *group.other_frames]
    else:
        for photo_id in photo_ids:
            if verdicts[photo_id].for_event:
                frames_by_event[events[photo_id]].append(photo_id)
            else:
                found.append(Target([photo_id]))
    for frames in frames_by_event.values():
        seen = [frame for frame in frames if frame in verdicts and verdicts[frame].seen]
        found.append(Target(seen, sorted(set(frames).difference(seen)), is_event=True))
    return found


def _known_label(study: Study, label: str) -> str:
    for known in study.labels:
        if name_key(known) == name_key(label):
            return known
    choices = ", ".join(study.labels) or "none"
    raise QueryError(f"“{study.name}” has no label “{label}”. Its labels: {choices}.")
