"""From files to vectors: fieldsearch beside transformers with PyTorch, and a plain ONNX loop.

uv run --extra export python -m benchmarks.encoding WORK

Each contender has its own process and all the cores, and they take turns in every round. The
others only encode. fieldsearch also hashes, reads tags, makes thumbnails and commits. Loading the
model is left out for all.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.meters import parser, seconds
from benchmarks.precision import spread
from fieldsearch import Collection, Job
from fieldsearch.encoders.model import Model
from fieldsearch.encoders.pack import IMAGE_GRAPH, find_spec, open_pack
from fieldsearch.encoders.runtime import onnxruntime, physical_cores

KEY = "siglip2-b-16-224"
_BATCHES = (1, 4, 8, 16)


def make_photos(data: Path, work: Path, count: int) -> dict[str, Path]:
    """Camera-size photos are real ones, each shifted a little so that no two are the same."""
    folders = {name: work / name for name in ("500 px", "camera size")}
    for folder in folders.values():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    large = [p for p in spread(data / "wild", 4 * count, 0) if max(Image.open(p).size) == 500]
    for path in large[:: len(large) // count][:count]:
        shutil.copy(path, folders["500 px"])
    originals = [Image.open(path) for path in sorted(data.glob("formats/full-size/*.jpg"))]
    for number in range(count):
        photo = originals[number % len(originals)]
        shifted = photo.crop((number, 0, photo.width, photo.height))
        shifted.save(folders["camera size"] / f"{number}.jpg", quality=92)
    return folders


def upright(path: Path) -> Image.Image:
    return ImageOps.exif_transpose(Image.open(path)).convert("RGB")


def pytorch(batch: int | None) -> Callable[[Path], float]:
    import torch
    from transformers import AutoImageProcessor, SiglipVisionModel

    source = find_spec(KEY).source
    torch.set_num_threads(physical_cores())
    processor = AutoImageProcessor.from_pretrained(source.repository, revision=source.revision)
    model = SiglipVisionModel.from_pretrained(source.repository, revision=source.revision).eval()

    def encode(paths: list[Path], size: int) -> None:
        with torch.inference_mode():
            for first in range(0, len(paths), size):
                pictures = [upright(path) for path in paths[first : first + size]]
                pooled = model(**processor(pictures, return_tensors="pt")).pooler_output
                torch.nn.functional.normalize(pooled).numpy()

    def run(folder: Path) -> float:
        nonlocal batch
        paths = sorted(folder.iterdir())
        if batch is None:
            encode(paths[:16], 16)
            times = {size: seconds(partial(encode, paths[:16], size)) for size in _BATCHES}
            batch = min(times, key=times.__getitem__)
            print(f"PyTorch's best batch size is {batch}.", file=sys.stderr)
        return seconds(partial(encode, paths, batch))

    return run


def plain_onnx() -> Callable[[Path], float]:
    options = onnxruntime().SessionOptions()
    options.intra_op_num_threads = physical_cores()
    graph = str(open_pack(KEY).folder / IMAGE_GRAPH)
    session = onnxruntime().InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def encode(folder: Path) -> None:
        for path in sorted(folder.iterdir()):
            small = upright(path).resize((224, 224), Image.Resampling.BILINEAR)
            pixels = np.asarray(small, np.float32).transpose(2, 0, 1)[None] / 127.5 - 1
            session.run(None, {session.get_inputs()[0].name: pixels})

    return lambda folder: seconds(partial(encode, folder))


def ours(key: str, precision: str) -> Callable[[Path], float]:
    def run(folder: Path) -> float:
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, Collection(scratch) as made:
            encoder = Model(key).start_indexer(precision, Job())
            made.engine.searcher(key).model.start_indexer = lambda *_: encoder
            finished = [0.0]
            # The search indexes, which are built once at the end, are no part of encoding.
            made.engine.update_indexes = lambda *_, **__: finished.append(time.perf_counter())
            started = time.perf_counter()
            # Shifted copies of one photo look like a fixed camera's frames.
            report = made.add(folder, model=key, precision=precision, close_ups="off")
        assert report.encoded == len([*folder.iterdir()])
        return finished[-1] - started

    return run


_CONTENDERS = {
    "PyTorch": partial(pytorch, None),
    "plain ONNX": plain_onnx,
    "fieldsearch": partial(ours, KEY, "auto"),
    "fieldsearch, fp32": partial(ours, KEY, "fp32"),
    "fieldsearch, quick": partial(ours, f"{KEY}-quick", "auto"),
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("work", type=Path, help="a scratch folder")
    arguments.add_argument("--photos", type=int, default=48)
    arguments.add_argument("--rounds", type=int, default=3)
    arguments.add_argument("--be", choices=_CONTENDERS, help="(one contender's process)")
    options = arguments.parse_args()
    if options.be:
        run = _CONTENDERS[options.be]()
        print("ready", flush=True)
        for line in sys.stdin:
            print(run(Path(line.rstrip("\n"))), flush=True)
        return
    folders = make_photos(options.data, options.work, options.photos)
    command = [sys.executable, "-m", "benchmarks.encoding", str(options.work), "--be"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = {name: subprocess.Popen([*command, name], **pipes) for name in _CONTENDERS}
    assert all(process.stdout.readline() for process in processes.values())
    for kind, folder in folders.items():
        rates = {name: [] for name in processes}
        for _ in range(options.rounds):
            for name, process in processes.items():
                print(folder, file=process.stdin, flush=True)
                rates[name].append(options.photos / float(process.stdout.readline()))
        figures = {
            name: {
                "photos a second": np.round(rounds, 2).tolist(),
                "times PyTorch": np.median(rounds) / np.median(rates["PyTorch"]),
            }
            for name, rounds in rates.items()
        }
        print(json.dumps({kind: figures}), flush=True)
    for process in processes.values():
        process.communicate()


if __name__ == "__main__":
    main()
