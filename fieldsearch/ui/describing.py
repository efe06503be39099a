"""A photo in words."""

from fieldsearch.store.photos import Photo
from fieldsearch.wording import printable


def title(photo: Photo) -> str:
    return printable(photo.common_name or photo.taxon or photo.path.name)


def rank(photo: Photo) -> int | None:
    return getattr(photo, "rank", None)


def score(photo: Photo) -> float | None:
    return getattr(photo, "score", None)


def is_relevant(photo: Photo) -> bool:
    """Whether a benchmark's labels call it a match."""
    return getattr(photo, "relevant", False)


def can_be_opened(photo: Photo) -> bool:
    return photo.has_file and not photo.offline


def absence(photo: Photo) -> str:
    """Why the original cannot be shown, if it cannot."""
    if photo.offline:
        return "Offline: the file is not there. Plug in its drive, or refresh if it has moved."
    return "" if photo.has_file else "The photo itself is not on this computer."


def spoken(photo: Photo) -> str:
    place = f"Result {rank(photo):,}" if rank(photo) else ""
    marks = ("relevant" if is_relevant(photo) else "", "offline" if photo.offline else "")
    group = f"best of {photo.group_size:,}" * (photo.group_size > 1)
    return ", ".join(filter(None, (place, title(photo), group, *marks)))


def facts(photo: Photo) -> dict[str, str]:
    position = None
    if photo.latitude is not None:
        within = "" if photo.uncertainty_m is None else f" (±{photo.uncertainty_m:,} m)"
        position = f"{photo.latitude:.5f}, {photo.longitude:.5f}{within}"
    known = {
        "Rank": rank(photo) and f"{rank(photo):,}",
        "Score": None if score(photo) is None else f"{score(photo):.4f}",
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
