"""Installing a model: download the publisher's weights and pour them into our graphs."""

import hashlib
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fieldsearch import download, wording
from fieldsearch.arrays import Array
from fieldsearch.disk import exclusive, require_space, sync_file, sync_folder
from fieldsearch.encoders import pack as packs
from fieldsearch.encoders.catalogue import ModelSpec, load_catalogue
from fieldsearch.encoders.pack import Pack
from fieldsearch.encoders.runtime import known_vector
from fieldsearch.errors import DownloadError, ModelError
from fieldsearch.jobs import Job

# ONNX Runtime maps a weight from disk only if it starts on such a boundary (64 kB on Windows).
_ALIGNMENT = 1 << 16
_TABLE_ROWS = 8192


def install_model(key: str | None = None, *, job: Job | None = None) -> Path:
    """Install a model, or repair its pack, and return the pack's folder.

    An interrupted download resumes, and a sound pack is left as it is.
    """
    job, spec = job or Job(), packs.find_spec(key)
    folder = packs.pack_folder(spec.key)
    if packs.is_installed(spec.key) and _is_sound(spec.key, job):
        return folder
    graphs = load_catalogue().graph_folders.get(spec.key)
    if graphs is None:
        raise ModelError(f"{folder} is damaged and not in the catalogue. Copy the pack in again.")
    busy = ModelError(f"{spec.key} is being installed already. Wait for that to finish.")
    with exclusive(folder.with_name(f".{spec.key}.lock"), busy):
        downloads = folder.with_name(f".{spec.key}.download")
        staging = folder.with_name(f".{spec.key}.new")
        shutil.rmtree(staging, ignore_errors=True)
        _download(spec, downloads, job)
        try:
            _build(spec, graphs, downloads, staging, job)
            shutil.rmtree(folder, ignore_errors=True)
            staging.rename(folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        sync_folder(folder.parent)
        shutil.rmtree(downloads, ignore_errors=True)
    return folder


def space_to_install(spec: ModelSpec) -> int:
    """The download and the pack made from it lie side by side for a moment."""
    return round(2.02 * spec.download_bytes)


def describe_download(spec: ModelSpec) -> str:
    """What a user should know before agreeing to install a model."""
    host = download.hub_address().partition("://")[2]
    return (
        f"The model {spec.name} ({spec.licence}) is a download of "
        f"{wording.size(spec.download_bytes)} from {host}, and needs "
        f"{wording.size(space_to_install(spec))} of free disk space to install. It is needed only "
        "once. No photo or query leaves this computer."
    )


def _is_sound(key: str, job: Job) -> bool:
    try:
        pack = packs.open_pack(key)
    except packs.DamagedPack:
        return False
    return _checksums(pack.folder, list(pack.files), job) == pack.files


def _download(spec: ModelSpec, folder: Path, job: Job) -> None:
    source = spec.source
    files = (source.tokenizer, source.weights)
    held = sum(download.bytes_held(folder / file.name) for file in files)
    require_space(folder.parent, space_to_install(spec) - held, f"Installing {spec.name}")
    job.begin(f"Downloading {spec.name}", spec.download_bytes, "bytes", held)
    base = f"{download.hub_address()}/{source.repository}/resolve/{source.revision}"
    try:
        for file in files:
            download.download(f"{base}/{file.name}", folder / file.name, job, file.sha256)
    except DownloadError as error:
        raise DownloadError(f"{error}\n{packs.how_to_get(spec)}") from None


def _build(spec: ModelSpec, graphs: Path, downloads: Path, folder: Path, job: Job) -> None:
    folder.mkdir()
    weights = _Checkpoint(downloads / spec.source.weights.name)
    job.begin(f"Installing {spec.name}", spec.source.weights.size, "bytes")
    for name in (packs.IMAGE_GRAPH, packs.TEXT_GRAPH):
        _fill_graph(graphs / name, weights, folder / name, job)
    _write_token_table(weights, spec.source.token_table, folder / packs.TOKEN_TABLE, job)
    shutil.copyfile(downloads / spec.source.tokenizer.name, folder / packs.TOKENIZER)
    files = _checksums(folder, [path.name for path in sorted(folder.iterdir())], job)
    vector = known_vector(folder / packs.IMAGE_GRAPH, spec.image.size)
    Pack(folder, spec, files, vector.tolist()).write_manifest()
    for path in folder.iterdir():
        sync_file(path)


def _checksums(folder: Path, names: list[str], job: Job) -> dict[str, tuple[int, str]]:
    sizes = {name: (folder / name).stat().st_size for name in names}
    job.begin("Checking the model", sum(sizes.values()), "bytes")
    checksums = {}
    for name, size in sizes.items():
        with open(folder / name, "rb") as file:
            checksums[name] = (size, hashlib.file_digest(file, "sha256").hexdigest())
        job.advance(size)
    return checksums


class _Checkpoint:
    """Reads a safetensors file. Each read maps it afresh, so that little stays in RAM."""

    def __init__(self, path: Path) -> None:
        from safetensors import safe_open

        self.path = path
        self._open: Callable[[], Any] = partial(safe_open, path, "numpy")
        with self._open() as file:
            self.shapes = {name: tuple(file.get_slice(name).get_shape()) for name in file.keys()}  # noqa: SIM118

    def require(self, name: str, shape: tuple[int, ...] | None = None) -> tuple[int, ...]:
        if name not in self.shapes or shape not in (None, self.shapes[name]):
            raise ModelError(
                f"{self.path.name} has no weight {name} of the shape that the model's graph "
                "needs. Check that the catalogue entry names the right checkpoint."
            )
        return self.shapes[name]

    def read(self, name: str, rows: slice = slice(None)) -> Array:
        with self._open() as file:
            return np.asarray(file.get_slice(name)[rows], dtype=np.float32)


def _fill_graph(weightless: Path, weights: _Checkpoint, destination: Path, job: Job) -> None:
    import onnx

    model = onnx.load(weightless, load_external_data=False)
    graph = model.graph
    data_path = destination.with_suffix(".weights")
    readers: dict[str, list[onnx.NodeProto]] = {}
    for node in graph.node:
        for name in node.input:
            readers.setdefault(name, []).append(node)
    with open(data_path, "wb") as data:
        for tensor in graph.initializer:
            if tensor.raw_data:
                continue
            weights.require(tensor.name, tuple(tensor.dims))
            values = weights.read(tensor.name)
            # A matrix that is only ever transposed is stored so. Otherwise every start would
            # copy it into memory, where now it is mapped from disk.
            first, *others = readers[tensor.name]
            if values.ndim == 2 and first.op_type == "Transpose" and not others:
                values = values.T
                tensor.name, tensor.dims[:] = first.output[0], values.shape
                graph.node.remove(first)
            if values.nbytes < _ALIGNMENT:
                tensor.raw_data = values.tobytes()
            else:
                offset = data.seek(-(-data.tell() // _ALIGNMENT) * _ALIGNMENT)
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
