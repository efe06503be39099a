"""Reading and fetching INQUIRE's query and annotation tables."""

import hashlib
from dataclasses import replace
from pathlib import Path

from fieldsearch.base import download, wording
from fieldsearch.base.errors import DownloadError, InputError
from fieldsearch.base.jobs import Job
from fieldsearch.base.tables import read_table
from fieldsearch.bench.datasets import benchmark
from fieldsearch.bench.datasets.benchmark import Benchmark, BenchQuery
from fieldsearch.store.datasets import path_key

ADDRESS = (
    "https://raw.githubusercontent.com/inquire-benchmark/INQUIRE/"
    "7e04857e0735b61722c04b35c817b552efd3a092/data/inquire"
)
DOWNLOAD_BYTES = 4_600_000
ANNOTATIONS = "inquire_annotations.csv"
# SHA-256 for the queries. For the annotations only git's blob id is published.
HASHES = {
    "inquire_queries_val.csv": "fdd47796521c584891d1a1d01f9b04697e1b386bbcc9b77696bedeaf77780650",
    "inquire_queries_test.csv": "06989b5be5a3ef4496fb7d59193bdf1960360920b03035b42cf1a1ada8c7b2db",
    ANNOTATIONS: "52fb24345feb34a78c544a92331fa6b119933a89",
}
# Of the ids and texts alone, so that a file stays official when a column is added to it.
QUERY_FINGERPRINTS = {"val": "91003677afd94fc9", "test": "fda7a601977f1ddd"}


def official_folder() -> Path:
    return benchmark.downloads_folder() / "inquire"


def is_fetched() -> bool:
    return all(_is_official(official_folder() / name, name) for name in HASHES)


def fetch(job: Job) -> Path:
    folder = official_folder()
    job.begin("Downloading INQUIRE's queries and labels", unit="bytes")
    for name in HASHES:
        if _is_official(path := folder / name, name):
            continue
        path.unlink(missing_ok=True)
        download.download(f"{ADDRESS}/{name}", path, job)
        if not _is_official(path, name):
            path.unlink()
            raise DownloadError(
                f"What came from {ADDRESS}/{name} is not INQUIRE's file (its checksum differs), "
                "and was discarded. Try again, or name a folder that holds the three files."
            )
    return folder


def read(folder: Path, split: str) -> Benchmark:
    queries: dict[str, BenchQuery] = {}
    annotations = _find(folder, ANNOTATIONS)
    official = _is_official(annotations, ANNOTATIONS)
    for each in ("val", "test") if split == "all" else (split,):
        found = read_queries(path := _find(folder, f"inquire_queries_{each}.csv"))
        if shared := sorted(found.keys() & queries.keys()):
            raise InputError(f"{path} uses the id {shared[0]}, as val does. Renumber one of them.")
        queries |= found
        texts = benchmark.fingerprint((query.id, query.text) for query in found.values())
        official = official and texts == QUERY_FINGERPRINTS[each]
    relevant = read_annotations(annotations)
    labelled = [replace(q, relevant=relevant[q.id]) for q in queries.values() if q.id in relevant]
    if not labelled:
        raise InputError(
            f"{annotations} has no row for any query of the {split} split. Check that its "
            "query_id column holds the same ids as the queries."
        )
    notes = []
    if bare := [number for number in queries if number not in relevant]:
        notes.append(
            f"Left out for having no relevant photo: {wording.count(len(bare), 'query', 'queries')}"
            f" (query_id {', '.join(bare[:10])}{', …' if len(bare) > 10 else ''})."
        )
    if strays := _stray_ids(folder, split, relevant.keys() - queries.keys()):
        notes.append(
            f"The labels name a query_id that neither split has: {', '.join(strays[:10])}."
        )
    return Benchmark(folder, labelled, official, [folder], notes)


def read_queries(path: Path) -> dict[str, BenchQuery]:
    queries: dict[str, BenchQuery] = {}
    aliases = {"query": "query_text", "text": "query_text", **benchmark.GROUPING_ALIASES}
    for record in read_table(path, ["query_id", "query_text"], benchmark.GROUPINGS, aliases):
        number, text = record.identifier("query_id"), benchmark.query_text(record, "query_text")
        query = BenchQuery(number, text, benchmark.groups_of(record), frozenset())
        if queries.setdefault(number, query) != query:
            raise record.error(f"query_id {number} is used twice", "Give each query its own.")
    if not queries:
        raise InputError(
            f"{path} has a header and no queries. Add some, or choose the other split."
        )
    return queries


def read_annotations(path: Path) -> dict[str, frozenset[str]]:
    """Each query's relevant photos. Every row is a match, unless a column `relevant` says no."""
    relevant: dict[str, set[str]] = {}
    aliases = dict.fromkeys(("file_name", "path", "inat24_file_name"), "image_path")
    for record in read_table(path, ["query_id", "image_path"], ["relevant"], aliases):
        number, name = record.identifier("query_id"), path_key(record.required("image_path"))
        if "relevant" not in record.cells or record.flag("relevant"):
            relevant.setdefault(number, set()).add(name)
    return {number: frozenset(names) for number, names in relevant.items()}


def _stray_ids(folder: Path, split: str, ids: set[str]) -> list[str]:
    """Those that the other split lacks too. Without its table, none can be told."""
    for other in {"val": ["test"], "test": ["val"], "all": []}[split]:
        try:
            ids = ids - read_queries(_find(folder, f"inquire_queries_{other}.csv")).keys()
        except InputError:
            return []
    return sorted(ids)


def _find(folder: Path, name: str) -> Path:
    """In the folder itself, or where a copy of INQUIRE's repository has it."""
    for place in (folder, folder / "inquire", folder / "data" / "inquire"):
        for path in sorted(place.iterdir()) if place.is_dir() else ():
            if path.name.lower() in (name, name.replace("_val.", "_validation.")):
                return path
    raise InputError(
        f"{folder} has no {name}. A Fullrank benchmark is a folder with {', '.join(HASHES)}."
    )


def _is_official(path: Path, name: str) -> bool:
    if not path.is_file() or path.stat().st_size > 2 * DOWNLOAD_BYTES:
        return False
    saved = path.read_bytes()
    # git changes line endings on Windows.
    return any(HASHES[name] in _hashes(each) for each in (saved, saved.replace(b"\r\n", b"\n")))


def _hashes(content: bytes) -> tuple[str, str]:
    blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False)
    return hashlib.sha256(content).hexdigest(), blob.hexdigest()
