"""Making one photo's close-ups. It runs on any thread or worker, and never opens the collection."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fieldsearch.base.arrays import Array, Floats
from fieldsearch.base.frame_box import FrameBox
from fieldsearch.encoders.image import prepare
from fieldsearch.encoders.spec import ImageRecipe
from fieldsearch.ingest.file_reader import hash_of
from fieldsearch.ingest.stages import Embedding
from fieldsearch.ingest.views.workers import Workbench
from fieldsearch.media import decode
from fieldsearch.media.close_ups import animals, crops
from fieldsearch.media.close_ups.animals import AnimalFinding
from fieldsearch.media.close_ups.like_frames import small_grey
from fieldsearch.media.isolation import isolated
from fieldsearch.media.unreadable import UnreadablePhoto, unfinished


@dataclass(frozen=True, kw_only=True)
class AnimalSearch:
    """What `find_animals` needs to know of a frame."""

    # Kept from the encoding of the whole frame, if that was done by this version.
    probe_map: Floats | None
    model_has_probe: bool
    # None for a photo whose thumbnail is lost.
    grey: Array | None
    like: Sequence[Array]
    size: tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class CutTask:
    """A photo that awaits its close-ups."""

    photo_id: int
    folder_id: int
    path: Path
    # What the file held when it was read, unless an earlier version of fieldsearch read it.
    file_hash: bytes | None
    recipe: str
    # Where its animals are according to a detector, or else how to look for them.
    animals: AnimalFinding | AnimalSearch


@dataclass(frozen=True)
class CutPhoto:
    """A photo's close-ups, ready to be committed."""

    animal_score: float | None
    close_ups: dict[FrameBox, Embedding]


def cut(task: CutTask, bench: Workbench) -> CutPhoto | UnreadablePhoto:
    """Find a photo's animals, and cut and encode them. A sure blank's file is not opened."""
    bench.report(0)
    original = _Original(task, bench)
    try:
        finding = task.animals
        if isinstance(finding, AnimalSearch):
            finding = _find_animals(finding, original, bench)
        pixels = original.parts(finding.boxes)
    except UnreadablePhoto as problem:
        return problem.with_traceback(None)
    embeddings = bench.encoder.encode(pixels)
    close_ups = {
        box: embedding
        for box, embedding in zip(finding.boxes, embeddings, strict=True)
        if embedding
    }
    return CutPhoto(finding.animal_score, close_ups)


def _find_animals(search: AnimalSearch, original: "_Original", bench: Workbench) -> AnimalFinding:
    probe_map = search.probe_map
    if probe_map is None and search.model_has_probe:
        [whole] = bench.encoder.encode([original.whole()])
        probe_map = whole.probe_map if whole else None
    grey = original.grey() if search.grey is None else search.grey
    return animals.find_animals(probe_map, grey, search.like, search.size)


class _Original:
    """A photo's file, which is read once, and only if its pixels are asked for."""

    def __init__(self, task: CutTask, bench: Workbench) -> None:
        self._task = task
        self._recipe = bench.encoder.recipe
        self._stop = bench.stop
        self._data: bytes | None = None

    def whole(self) -> Array:
        return isolated(_whole, self._task.path, self._read(), self._recipe, stop=self._stop)

    def grey(self) -> Array:
        return isolated(_grey, self._task.path, self._read(), stop=self._stop)

    def parts(self, boxes: Sequence[FrameBox]) -> list[Array]:
        if not boxes:
            return []
        return isolated(_parts, self._task.path, self._read(), boxes, self._recipe, stop=self._stop)

    def _read(self) -> bytes:
        if self._data is None:
            self._data = decode.read_bytes(self._task.path)
            if self._task.file_hash not in (None, hash_of(self._data)):
                raise unfinished(self._task.path)  # It may show another photo by now.
        return self._data


# These three run in a helper process.


def _whole(path: Path, data: bytes, recipe: ImageRecipe) -> Array:
    return prepare(decode.decode(data, path, at_least=2 * recipe.size).picture, recipe)


def _grey(path: Path, data: bytes) -> Array:
    return small_grey(decode.decode(data, path, at_least=decode.THUMBNAIL_SIDE).picture)


def _parts(path: Path, data: bytes, boxes: Sequence[FrameBox], recipe: ImageRecipe) -> list[Array]:
    parts = crops.cut_from_original(data, path, boxes, recipe.size)
    return [prepare(part, recipe) for part in parts]
