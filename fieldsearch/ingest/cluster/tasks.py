"""What a Dask worker runs. It is the code of a local run, and never opens the collection."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.base.errors import FieldsearchError, explain
from fieldsearch.base.jobs import Job
from fieldsearch.encoders import runtime
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.pack import read_pack
from fieldsearch.ingest import file_reader
from fieldsearch.ingest.encoder_pool import SharedEncoder, no_vector
from fieldsearch.ingest.file_reader import Outcome
from fieldsearch.ingest.stages import FileContent, FileTask, ReadPlan
from fieldsearch.ingest.views.workers import Result, Task, Work, Workbench
from fieldsearch.media import decode
from fieldsearch.media.unreadable import UnreadablePhoto


@dataclass(frozen=True)
class WorkOrder:
    """What a worker has to agree with. `space_id` stands for the weights and the image recipe."""

    version: str
    model: str
    space_id: str
    precision: str


@dataclass(frozen=True)
class Admission:
    """A worker's answer to whether it can serve."""

    # Why it cannot, with the remedy.
    problem: str | None = None
    has_gpu: bool = False


@dataclass(frozen=True)
class PlannedFile:
    """A file that its hash does not explain, and how much of it to read."""

    task: FileTask
    plan: ReadPlan


class WorkerRefused(FieldsearchError):
    """This worker must be given no more."""


_lock = threading.Lock()
# The one model of this process.
_loaded: dict[WorkOrder, SharedEncoder] = {}


def admit(order: WorkOrder, folders: Sequence[Path] = ()) -> Admission:
    """Check that this worker has the same program and model, and sees these folders."""
    own_version = version("fieldsearch")
    if own_version != order.version:
        return Admission(
            f"It has fieldsearch {own_version}, and not {order.version}. Install the same."
        )
    try:
        space_id = read_pack(order.model).spec.space_id
    except FieldsearchError as error:
        return Admission(str(error))
    if space_id != order.space_id:
        return Admission(
            f"Its {order.model} has other weights or another recipe. Copy this computer's to "
            "it, with `models save` and `models load`."
        )
    for folder in folders:
        if not folder.is_dir():
            return Admission(f"It does not see {folder}. Mount it there under the same path.")
    return Admission(has_gpu=bool(runtime.accelerators()))


def hash_files(order: WorkOrder, tasks: list[FileTask]) -> list[bytes | UnreadablePhoto]:
    """Return each file's hash, or why it cannot be read."""
    hashes: list[bytes | UnreadablePhoto] = []
    for task in tasks:
        try:
            hashes.append(file_reader.hash_of(decode.read_bytes(task.path)))
        except UnreadablePhoto as problem:
            hashes.append(problem.with_traceback(None))
    return hashes


def encode_files(order: WorkOrder, files: list[PlannedFile]) -> list[Outcome]:
    """Read each file as its plan says, and encode the pictures that may need a vector.

    Raises:
        WorkerRefused: The model cannot run here.
    """
    try:
        encoder = _encoder(order)
        outcomes = [_read(file, encoder) for file in files]
        pixels: dict[int, Array] = {
            place: outcome.for_model
            for place, outcome in enumerate(outcomes)
            if isinstance(outcome, FileContent) and isinstance(outcome.for_model, np.ndarray)
        }
        embeddings = encoder.encode(list(pixels.values()))
    except (FieldsearchError, MemoryError, OSError) as error:
        raise WorkerRefused(explain(error)) from None
    for place, embedding in zip(pixels, embeddings, strict=True):
        content = outcomes[place]
        if embedding and isinstance(content, FileContent):
            outcomes[place] = replace(content, for_model=embedding)
        else:
            outcomes[place] = no_vector(files[place].task.path, order.model)
    return outcomes


def do_work(work: Work[Task, Result], order: WorkOrder, tasks: list[Task]) -> list[Result]:
    """Make close-ups or read clips, with this worker's encoder.

    Raises:
        WorkerRefused: The model cannot run here.
    """
    try:
        bench = Workbench(_encoder(order))
        return [work(task, bench) for task in tasks]
    except (FieldsearchError, MemoryError, OSError) as error:
        raise WorkerRefused(explain(error)) from None


def _read(file: PlannedFile, encoder: SharedEncoder) -> Outcome:
    outcome = file_reader.read(file.task, encoder.recipe, lambda *_: file.plan)
    if isinstance(outcome, UnreadablePhoto) or outcome.picture is None:
        return outcome
    if outcome.picture.digest == file.plan.encoded_picture:
        return replace(outcome, for_model=None)
    return outcome


def _encoder(order: WorkOrder) -> SharedEncoder:
    with _lock:
        if order not in _loaded:
            if problem := admit(order).problem:
                raise WorkerRefused(problem)
            _loaded.clear()
            model = Model(order.model)
            start = partial(model.start_indexer, order.precision, Job())
            _loaded[order] = SharedEncoder(model.spec, start)
        return _loaded[order]
