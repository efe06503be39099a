"""Making a pack from any CLIP or SigLIP checkpoint. This alone needs torch: the `export` extra."""

import os
from importlib.util import find_spec
from pathlib import Path

from fieldsearch.base.errors import ModelError
from fieldsearch.base.jobs import Job
from fieldsearch.base.locations import StrPath
from fieldsearch.packs.convert.outcome import Export


def can_export() -> bool:
    """Return whether the `export` extra is installed."""
    return all(map(find_spec, ("torch", "open_clip", "optimum")))


def export_model(
    source: StrPath,
    *,
    key: str | None = None,
    weights: StrPath | None = None,
    job: Job | None = None,
) -> Export:
    """Install any CLIP or SigLIP checkpoint as a model.

    The pack is kept only if it reproduces the source model's tokens, pixels and vectors.

    Args:
        source: A catalogue key, a hub id, a folder, or an architecture of open_clip.
        key: What to call the model. By default, the source's name.
        weights: A checkpoint file, for a catalogue key or an architecture.
        job: It follows the work, and can cancel it.

    Returns:
        The model's `key` and `folder`, and how closely it matches its source.

    Raises:
        ModelError: The `export` extra is missing, or the checkpoint cannot be used.
        InputError: The source is none of those kinds, or the file is missing.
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
    """Raise `ModelError` unless the `export` extra is installed, and turn its telemetry off."""
    if not can_export():
        raise ModelError(
            "This model has to be exported with torch, which is not installed. In a checkout, put "
            "`uv run --extra export` before the command. Or load its pack from another computer."
        )
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
