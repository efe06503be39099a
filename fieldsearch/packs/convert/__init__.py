"""Making a pack from any CLIP or SigLIP checkpoint. This alone needs torch: the `export` extra."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from fieldsearch.base.errors import ModelError
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath


@dataclass(frozen=True)
class Export:
    """The cosines are the least between the pack's vectors and the source model's."""

    key: str
    folder: Path
    image_cosine: float
    text_cosine: float

    def describe(self) -> str:
        return (
            f"Exported {self.key}. It matches the source model at cosine {self.image_cosine:.5f} "
            f"for photos and {self.text_cosine:.5f} for text."
        )


def can_export() -> bool:
    return all(map(find_spec, ("torch", "open_clip", "optimum")))


def export_model(
    source: StrPath,
    *,
    key: str | None = None,
    weights: StrPath | None = None,
    job: Job | None = None,
) -> Export:
    """Install a model from a catalogue key, a hub id, a folder, or an architecture of open_clip.

    `weights` is a checkpoint file for a catalogue key or an architecture. The pack is kept only
    if it reproduces the source model's tokens, pixels and vectors.
    """
    require_extra()
    from fieldsearch.packs.convert.converter import export

    return export(os.fspath(source), key, weights, job or Job())


def write_graphs(folder: StrPath, keys: list[str], *, job: Job | None = None) -> list[Path]:
    """Make the catalogue's weightless graphs again. Nothing is downloaded."""
    require_extra()
    from fieldsearch.packs.convert.converter import regenerate

    return regenerate(Path(folder), keys, job or Job())


def require_extra() -> None:
    if not can_export():
        raise ModelError(
            "This model has to be exported with torch, which is not installed. In a checkout, put "
            "`uv run --extra export` before the command. Or load its pack from another computer."
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
