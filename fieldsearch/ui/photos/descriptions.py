"""A photo in words, for its tile, the viewer, the details pane and a screen reader."""

import re

from fieldsearch.base.times import TimeSource
from fieldsearch.base.wording import printable
from fieldsearch.review import Verdict
from fieldsearch.search.rerank.refined_results import RefinedHit
from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.widgets import joined

_QUESTION_LEAD_IN = re.compile(
    r"^(?:(?:is|are|does|do|can|there|it|this|the|an?|any) )+", re.IGNORECASE
)
_LENGTH_TO_THE_MINUTE = len("2024-01-31T23:59")
# Each fact's text by its name. A fact with no text is left out.
_Facts = dict[str, str | None]


def title(photo: Photo) -> str:
    """Return a photo's common name, or else its scientific name, or else its file's name."""
    return printable(photo.common_name or photo.taxon or photo.path.name)


def rank(photo: Photo) -> int | None:
    """Return a photo's rank, if it is a search's or a benchmark's result."""
    return getattr(photo, "rank", None)


def score(photo: Photo) -> float | None:
    """Return a photo's score, if it is a search's or a benchmark's result."""
    return getattr(photo, "score", None)


def is_relevant(photo: Photo) -> bool:
    """Return whether a benchmark's labels call a photo a match."""
    return getattr(photo, "relevant", False)


def gist(question: str) -> str:
    """Shorten a question for a tile: "Is there a collar?" becomes "collar"."""
    return _QUESTION_LEAD_IN.sub("", question).rstrip("?") or question


def time_text(photo: Photo) -> str:
    """Return when a photo was taken: a date alone if the hour is unknown, and "" if both are."""
    return (photo.taken_at or "").replace("T", " ")


def verdict_text(verdict: Verdict | None) -> str:
    """Return a verdict with its labels, saying if nobody looked at this frame. None gives ""."""
    if verdict is None:
        return ""
    text = joined(verdict.verdict, *verdict.labels, by=", ")
    return text if verdict.seen else f"{text}, with its event (not looked at)"


def absence(photo: Photo) -> str:
    """Return why the original cannot be shown, or "" if it can."""
    if photo.offline:
        return "Offline: the file is not there. Plug in its drive, or refresh if it has moved."
    if not photo.has_file:
        return "The photo itself is not on this computer."
    return ""


def spoken(photo: Photo, verdict: Verdict | None = None) -> str:
    """Return all that a photo's tile shows, as one line."""
    parts = []
    if rank(photo):
        parts.append(f"Result {rank(photo):,}")
    parts.append(title(photo))
    if photo.group_size > 1:
        parts.append(f"best of {photo.group_size:,}")
    if is_relevant(photo):
        parts.append("relevant")
    if photo.offline:
        parts.append("offline")
    return joined(*parts, verdict_text(verdict), by=", ")


def facts(photo: Photo, verdict: Verdict | None = None) -> dict[str, str]:
    """Return what is known of a photo, by each fact's name, in the details pane's order."""
    known = _verdict_facts(verdict) | _result_facts(photo) | _own_facts(photo)
    return {name: printable(text) for name, text in known.items() if text}


def _verdict_facts(verdict: Verdict | None) -> _Facts:
    if verdict is None:
        return {}
    time = verdict.time[:_LENGTH_TO_THE_MINUTE].replace("T", " ")
    return {
        "Verdict": verdict_text(verdict),
        "Note": verdict.note,
        "Judged": f"{time} by {verdict.reviewer}",
    }


def _result_facts(photo: Photo) -> _Facts:
    known: _Facts = {}
    if rank(photo):
        known["Rank"] = f"{rank(photo):,}"
    if score(photo) is not None:
        known["Score"] = f"{score(photo):.4f}"
    if isinstance(photo, RefinedHit):
        known |= _refined_facts(photo)
    if photo.group_size > 1:
        known["Stands for"] = f"{photo.group_size:,} photos"
    return known


def _refined_facts(hit: RefinedHit) -> _Facts:
    known: _Facts = {"Was": f"{hit.first_rank:,}, scoring {hit.first_score:.4f}"}
    if hit.rerank_score is not None:
        known["Reranker"] = f"{hit.rerank_score:.4f}"
    elif not hit.rerank_problem:
        known["Reranker"] = "Not yet"
    known["Not refined"] = hit.rerank_problem
    answers = []
    for question, chance_of_yes in hit.criteria.items():
        answer = "No answer" if chance_of_yes is None else f"{chance_of_yes:.0%} yes"
        answers.append(f"{question} {answer}")
    known["Also asked"] = "\n".join(answers)
    return known


def _own_facts(photo: Photo) -> _Facts:
    return {
        "Species": joined(photo.taxon, *photo.species, by=", "),
        "Subject": ", ".join(photo.subjects),
        "Site": photo.site,
        "Taken": _time_and_its_source(photo),
        "Position": _position(photo),
        "Size": f"{photo.width} × {photo.height}" if photo.width else None,
        "Camera": joined(photo.camera, photo.camera_serial, by=" #"),
        "Keywords": ", ".join(photo.keywords),
        "Licence": photo.licence,
        "Rights": photo.rights_holder,
        "iNat24 id": None if photo.inat_id is None else str(photo.inat_id),
        "Photo id": str(photo.id) if photo.id else None,
        "File": str(photo.path),
    }


def _time_and_its_source(photo: Photo) -> str:
    if not photo.taken_at:
        return "Unknown"
    if not photo.time_source:
        return time_text(photo)
    return f"{time_text(photo)}\n{TimeSource(photo.time_source).description}"


def _position(photo: Photo) -> str:
    if photo.latitude is None:
        return "Unknown"
    text = f"{photo.latitude:.5f}, {photo.longitude:.5f}"
    if photo.uncertainty_m is not None:
        text += f" (±{photo.uncertainty_m:,} m)"
    return text
