"""What a user needs to know to choose a model."""

from dataclasses import dataclass
from typing import Any

from fieldsearch.base import wording
from fieldsearch.base.errors import ModelError
from fieldsearch.base.jobs import Job
from fieldsearch.encoders import speed
from fieldsearch.encoders.pack import is_installed, known_specs, open_pack, pack_folder
from fieldsearch.encoders.spec import ModelSpec
from fieldsearch.encoders.speed import Speed


@dataclass(frozen=True)
class ModelListing:
    key: str
    # None for a pack whose manifest cannot be read.
    spec: ModelSpec | None
    installed: bool
    problem: str | None
    speed: Speed | None

    @property
    def state(self) -> str:
        if self.installed:
            return "damaged" if self.problem else "installed"
        return "needs export" if self.spec and self.spec.source.needs_export else "not installed"

    def time_for(self, photos: int) -> str:
        if not self.speed:
            return ""
        time = wording.duration(photos / self.speed.photos_a_second)
        return "nothing to do" if not photos else time if self.speed.measured else f"about {time}"

    def to_json(self) -> dict[str, Any]:
        names = ("name", "summary", "licence", "dimension", "download_bytes", "published_ap")
        return {
            "key": self.key,
            "installed": self.installed,
            "problem": self.problem,
            **{name: getattr(self.spec, name, None) for name in (*names, "met_real_weights")},
            "needs_export": bool(self.spec and self.spec.source.needs_export),
            "photos_a_second": self.speed and self.speed.photos_a_second,
            "speed_measured": bool(self.speed and self.speed.measured),
        }


def list_models(*, timed: bool = False, job: Job | None = None) -> list[ModelListing]:
    """Every model and pack. With `timed`, this computer is measured if it has not been."""
    specs, speeds = known_specs(), speed.speeds(job or Job()) if timed else {}
    packs = (folder.name for folder in sorted(pack_folder("").glob("*")))
    keys = dict.fromkeys([*specs, *filter(is_installed, packs)])
    return [
        ModelListing(k, specs.get(k), is_installed(k), _problem(k), speeds.get(k)) for k in keys
    ]


def _problem(key: str) -> str | None:
    try:
        is_installed(key) and open_pack(key)
    except ModelError as error:
        return str(error)
    return None
