"""Reading one clip. It runs on any thread or worker, and never opens the collection."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from fieldsearch.encoders.image import prepare
from fieldsearch.ingest.encoder_pool import no_vector
from fieldsearch.ingest.stages import ClipViews, Embedding, FileTask
from fieldsearch.ingest.views.workers import Workbench
from fieldsearch.media.isolation import isolated
from fieldsearch.media.unreadable import UnreadablePhoto
from fieldsearch.media.video import clip_views, clips
from fieldsearch.media.video.clip_views import DetectedAnimals
from fieldsearch.media.video.clips import Clip
from fieldsearch.store.views import View, ViewSet


@dataclass(frozen=True, kw_only=True)
class ClipOrder:
    """A clip whose frames are to be encoded."""

    path: Path
    clip: Clip
    recipe: str
    # Whether to make close-ups. With None, they are made if its camera stood still.
    close_ups: bool | None
    detected: DetectedAnimals


@dataclass(frozen=True, kw_only=True)
class ClipVectors:
    """All that is stored of a clip's pictures."""

    poster: Embedding
    thumbnail: bytes
    views: ClipViews
    # What could not be searched.
    note: str | None


def hash_clip(task: FileTask, bench: Workbench) -> bytes | UnreadablePhoto:
    """Return a clip's hash, or why it cannot be read."""
    try:
        return isolated(clips.hash_file, task.path, stop=bench.stop)
    except UnreadablePhoto as problem:
        return problem.with_traceback(None)


def probe_clip(task: FileTask, bench: Workbench) -> Clip | UnreadablePhoto:
    """Return the facts about a clip, or why it gives no picture."""
    try:
        return isolated(clips.probe, task.path, stop=bench.stop)
    except UnreadablePhoto as problem:
        return problem.with_traceback(None)


def encode_clip(order: ClipOrder, bench: Workbench) -> ClipVectors | UnreadablePhoto:
    """Encode a clip's chosen frames and their close-ups, or return why that cannot be done."""
    encoder = bench.encoder

    def encode(pictures: Sequence[Image.Image]) -> list[Embedding]:
        bench.report(0)
        embeddings = encoder.encode([prepare(picture, encoder.recipe) for picture in pictures])
        usable = [embedding for embedding in embeddings if embedding]
        if len(usable) < len(pictures):
            raise no_vector(order.path, encoder.spec.key)
        return usable

    def report(seconds_done: float) -> None:
        if order.clip.playable_s:
            bench.report(seconds_done / order.clip.playable_s)

    try:
        encoded = clip_views.encode_clip(
            order.path,
            order.clip,
            encode,
            encoder.recipe.size,
            close_ups=order.close_ups,
            detected=order.detected,
            stop=bench.stop,
            on_progress=report,
        )
    except UnreadablePhoto as problem:
        return problem.with_traceback(None)
    view_set = ViewSet(
        recipe=order.recipe,
        views=[View(view.box, view.at_s) for view in encoded.views],
        vectors=np.array([view.vector for view in encoded.views], np.float16),
        poster_at_s=encoded.poster.at_s,
    )
    return ClipVectors(
        poster=Embedding(encoded.poster.vector, encoder.started().device),
        thumbnail=encoded.thumbnail,
        views=ClipViews(view_set, encoded.animal_score),
        note=encoded.note,
    )
