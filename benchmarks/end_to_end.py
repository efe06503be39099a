"""Rerank in both forms, and a small iNat24 in every order, made from the labelled photos.

python -m benchmarks.end_to_end WORK

Each goes through the command line with the real model. The expected scores come from the reference
vectors, by a plain loop. These are stand-ins: no score here is INQUIRE's.
"""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.meters import parser
from fieldsearch.base.arrays import unit
from fieldsearch.bench.datasets import fullrank_files
from tests.support import making

_MODEL = "siglip2-b-16-224"


def command(*arguments: object) -> dict:
    line = [sys.executable, "-m", "fieldsearch", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)


def average_precision(hits: list[bool], relevant: int) -> float:
    ranks = [rank for rank, hit in enumerate(hits, 1) if hit]
    return 100 * sum(found / rank for found, rank in enumerate(ranks, 1)) / relevant


class Wild:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.queries = fullrank_files.read(folder, "val").queries
        with np.load(folder / f"reference_{_MODEL}.npz") as saved:
            self.names = [path.removesuffix(".jpg") for path in saved["image_path"].tolist()]
            self.images = unit(saved["image"])
            self.texts = dict(zip(map(str, saved["query_id"]), unit(saved["query"]), strict=True))

    def ranked(self, query_id: str) -> list[str]:
        return [self.names[row] for row in np.argsort(-self.images @ self.texts[query_id])]


def rerank(wild: Wild, work: Path) -> dict:
    rows = []
    expected = []
    for query in wild.queries:
        hits = {name: name in query.relevant for name in wild.ranked(query.id)[:100]}
        if any(hits.values()):
            expected.append(average_precision([*hits.values()], sum(hits.values())))
            rows += [
                (int(query.id), query.text, wild.folder / f"{n}.jpg", f"{n}.jpg", hits[n])
                for n in sorted(hits)
            ]
    figures = {"expected": np.mean(expected), "queries": len(expected)}
    for form in ("parquet", "folder"):
        folder = making.rerank_set(work / form, form, rows, "validation")
        figures[form] = command(
            "-c", work / "collection", "bench", "rerank", folder, "--split", "val"
        )["ap"]
    return figures


def inat24(wild: Wild, work: Path) -> dict:
    """Eight queries, each with its best ten photos. A query's photos are filed as one species."""
    queries = wild.queries[::8][:8]
    paths = {}
    for number, query in enumerate(queries):
        folder = f"train/{number:05d}_Animalia_Phylum_Classis_Ordo_Familia_Genus_species{number}"
        paths |= {name: f"{folder}/{Path(name).name}" for name in wild.ranked(query.id)[:10]}
    relevant = {
        q.text: [f"{paths[name]}.jpg" for name in paths if name in q.relevant] for q in queries
    }
    labels = making.fullrank_tables(work / "labels", relevant)
    vectors = wild.images[[wild.names.index(name) for name in paths]]
    making.embeddings(work / "embeddings/embs" / _MODEL, list(paths.values()), vectors)
    for name, path in paths.items():
        (work / "photos" / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(wild.folder / f"{name}.jpg", work / "photos" / f"{path}.jpg")
    (work / "metadata").mkdir()
    images = [{"id": n, "file_name": f"{path}.jpg"} for n, path in enumerate(paths.values())]
    (work / "metadata/train.json").write_text(json.dumps({"images": images}))
    expected = [
        average_precision(
            [n in q.relevant for n in wild.ranked(q.id) if n in paths][:50], len(relevant[q.text])
        )
        for q in queries
        if relevant[q.text]
    ]
    figures = {"photos": len(paths), "expected": np.mean(expected)}
    for order in itertools.permutations(("metadata", "embeddings", "photos")):
        collection = work / "-".join(order)
        for part in order:
            command("-c", collection, "import", "inat24", work / part)
        figures[collection.name] = command("-c", collection, "bench", "fullrank", labels)["ap"]
    return figures


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "work", type=Path, help="a scratch folder; that of `labelled` saves time"
    )
    options = arguments.parse_args()
    wild = Wild(options.data / "wild")
    print(json.dumps({"rerank": rerank(wild, options.work)}), flush=True)
    print(json.dumps({"inat24": inat24(wild, options.work / "inat24")}))


if __name__ == "__main__":
    main()
