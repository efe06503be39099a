"""Making a pack's files: a checkpoint's weights are poured into weightless graphs."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.base.errors import ModelError
from fieldsearch.base.jobs import Job
from fieldsearch.encoders import pack as packs
from fieldsearch.encoders.devices import known_vector
from fieldsearch.encoders.pack import Pack
from fieldsearch.encoders.spec import ModelSpec

# ONNX Runtime maps a weight from disk only if it starts on such a boundary (64 kB on Windows).
_ALIGNMENT = 1 << 16
_FLOAT32_BYTES = 4
# The token table is copied this many rows at a time.
_TABLE_ROWS = 8192


def fill_pack(spec: ModelSpec, graphs: Path, checkpoint: Path, folder: Path, job: Job) -> Pack:
    """Write a pack's graphs, token table and manifest into `folder`, and return the pack.

    Args:
        spec: The model.
        graphs: The folder of its weightless graphs.
        checkpoint: Its weights, as a safetensors file.
        folder: It must hold the tokenizer already.
        job: It is advanced by the bytes written.

    Raises:
        ModelError: The checkpoint is damaged, or does not fit the graphs.
    """
    weights = _Checkpoint(checkpoint)
    job.begin(f"Installing {spec.name}", _FLOAT32_BYTES * weights.value_count, "bytes")
    for name in (packs.IMAGE_GRAPH, packs.TEXT_GRAPH):
        _fill_graph(graphs / name, weights, folder / name, job)
    _write_token_table(weights, spec.source.token_table, folder / packs.TOKEN_TABLE, job)
    files = packs.checksums(folder, [path.name for path in sorted(folder.iterdir())], job)
    pack = Pack(folder, spec, files, known_vector(folder, spec.image.size).tolist())
    pack.write_manifest()
    return pack


class _Checkpoint:
    """Reads a safetensors file. Each read maps it afresh, so that little stays in RAM."""

    def __init__(self, path: Path) -> None:
        from safetensors import SafetensorError, safe_open

        self.path = path
        self._open: Callable[[], Any] = partial(safe_open, path, "numpy")
        try:
            with self._open() as file:
                names = file.keys()
                self.shapes = {name: tuple(file.get_slice(name).get_shape()) for name in names}
        except SafetensorError:
            path.unlink()
            raise ModelError(
                f"What was downloaded as {path.name} is not a checkpoint, and was discarded. "
                "Try again; a proxy or a sign-in page may have answered instead."
            ) from None
        self.value_count = sum(int(np.prod(shape)) for shape in self.shapes.values())

    def require(self, name: str, shape: tuple[int, ...] | None = None) -> tuple[int, ...]:
        """Return a weight's shape, or raise `ModelError` if it is missing or is not `shape`."""
        if name not in self.shapes or shape not in (None, self.shapes[name]):
            raise ModelError(
                f"{self.path.name} has no weight {name} of the shape that the model's graph "
                "needs. Check that the catalogue entry names the right checkpoint."
            )
        return self.shapes[name]

    def read(self, name: str, rows: slice = slice(None)) -> Array:
        """Return a weight, or some of its rows, as float32."""
        with self._open() as file:
            values = file.get_slice(name)[rows] if self.shapes[name] else file.get_tensor(name)
            return np.asarray(values, dtype=np.float32)


def _fill_graph(weightless: Path, weights: _Checkpoint, destination: Path, job: Job) -> None:
    import onnx

    model = onnx.load(weightless, load_external_data=False)
    graph = model.graph
    data_path = destination.with_suffix(".weights")
    # The nodes that take each value as an input.
    readers: dict[str, list[onnx.NodeProto]] = {}
    for node in graph.node:
        for name in node.input:
            readers.setdefault(name, []).append(node)
    with open(data_path, "wb") as data:
        for tensor in graph.initializer:
            if tensor.raw_data:  # A constant of the graph, and no weight.
                continue
            weights.require(tensor.name, tuple(tensor.dims))
            values = weights.read(tensor.name)
            # A matrix that is only ever transposed is stored so. Otherwise every start would
            # copy it into memory, where now it is mapped from disk.
            first, *others = readers[tensor.name]
            if values.ndim == 2 and first.op_type == "Transpose" and not others:
                values = values.T
                tensor.name = first.output[0]
                tensor.dims[:] = values.shape
                graph.node.remove(first)
            if values.nbytes < _ALIGNMENT:
                tensor.raw_data = values.tobytes()
            else:
                offset = data.seek(math.ceil(data.tell() / _ALIGNMENT) * _ALIGNMENT)
                data.write(values.tobytes())
                tensor.data_location = onnx.TensorProto.EXTERNAL
                place = {"location": data_path.name, "offset": offset, "length": values.nbytes}
                for field, value in place.items():
                    tensor.external_data.add(key=field, value=str(value))
            job.advance(values.nbytes)
    destination.write_bytes(model.SerializeToString())


def _write_token_table(weights: _Checkpoint, name: str, destination: Path, job: Job) -> None:
    shape = weights.require(name)
    with open(destination, "wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, shape[0], _TABLE_ROWS):
            rows = weights.read(name, slice(start, min(shape[0], start + _TABLE_ROWS)))
            file.write(rows.tobytes())
            job.advance(rows.nbytes)
