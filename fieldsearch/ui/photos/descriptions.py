"""A photo in words."""

import re

from fieldsearch.base.wording import printable
from fieldsearch.review import Verdict
from fieldsearch.search.rerank.refined_results import RefinedHit
from fieldsearch.store.photos import Photo

_LEAD_IN = re.compile(r"^(?:(?:is|are|does|do|can|there|it|this|the|an?|any) )+", re.IGNORECASE)


def title(photo: Photo) -> str:
    return printable(photo.common_name or photo.taxon or photo.path.name)


def rank(photo: Photo) -> int | None:
    return getattr(photo, "rank", None)


def score(photo: Photo) -> float | None:
    return getattr(photo, "score", None)


def is_relevant(photo: Photo) -> bool:
    """Whether a benchmark's labels call it a match."""
    return getattr(photo, "relevant", False)


def criteria(photo: Photo) -> dict[str, float | None]:
    return getattr(photo, "criteria", {})


def gist(question: str) -> str:
    """Short enough for a tile: "Is there a collar?" becomes "collar"."""
    return _LEAD_IN.sub("", question).rstrip("?") or question


def verdict_text(verdict: Verdict | None) -> str:
    return ", ".join((verdict.verdict, *verdict.labels)) if verdict else ""


def absence(photo: Photo) -> str:
    """Why the original cannot be shown, if it cannot."""
    if photo.offline:
        return "Offline: the file is not there. Plug in its drive, or refresh if it has moved."
    return "" if photo.has_file else "The photo itself is not on this computer."


def spoken(photo: Photo, verdict: Verdict | None = None) -> str:
    place = f"Result {rank(photo):,}" if rank(photo) else ""
    marks = ("relevant" if is_relevant(photo) else "", "offline" if photo.offline else "")
    group = f"best of {photo.group_size:,}" * (photo.group_size > 1)
    return ", ".join(filter(None, (place, title(photo), group, *marks, verdict_text(verdict))))


def _second_look(photo: Photo) -> dict[str, str | None]:
    if not isinstance(photo, RefinedHit):
        return {}
    score = "Not yet" if photo.rerank_score is None else f"{photo.rerank_score:.4f}"
    lines = [
        f"{q} {'No answer' if p is None else f'{p:.0%} yes'}" for q, p in photo.criteria.items()
    ]
    return {
        "Was": f"{photo.first_rank:,}, scoring {photo.first_score:.4f}",
        "Reranker": None if photo.rerank_problem and photo.rerank_score is None else score,
        "Not refined": photo.rerank_problem,
        "Also asked": "\n".join(lines),
    }


def facts(photo: Photo, verdict: Verdict | None = None) -> dict[str, str]:
    position = None
    if photo.latitude is not None:
        within = "" if photo.uncertainty_m is None else f" (±{photo.uncertainty_m:,} m)"
        position = f"{photo.latitude:.5f}, {photo.longitude:.5f}{within}"
    known = {
        "Verdict": verdict_text(verdict),
        "Note": verdict and verdict.note,
        "Judged": verdict and f"{verdict.time[:16].replace('T', ' ')} by {verdict.reviewer}",
        "Rank": rank(photo) and f"{rank(photo):,}",
        "Score": None if score(photo) is None else f"{score(photo):.4f}",
        **_second_look(photo),
        "Stands for": photo.group_size > 1 and f"{photo.group_size:,} photos",
        "Species": ", ".join(filter(None, (photo.taxon, *photo.species))),
        "Subject": ", ".join(photo.subjects),
        "Site": photo.site,
        "Taken": photo.taken_at.replace("T", " ") if photo.taken_at else "Unknown",
        "Position": position or "Unknown",
        "Size": photo.width and f"{photo.width} × {photo.height}",
        "Camera": " #".join(filter(None, (photo.camera, photo.camera_serial))),
        "Keywords": ", ".join(photo.keywords),
        "Licence": photo.licence,
        "Rights": photo.rights_holder,
        "iNat24 id": None if photo.inat_id is None else str(photo.inat_id),
        "Photo id": photo.id and str(photo.id),
        "File": str(photo.path),
    }
    return {
        name: printable(value) for name, value in known.items() if isinstance(value, str) and value
    }
