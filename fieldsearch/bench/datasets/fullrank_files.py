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
_MOST_IDS_NAMED = 10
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
    """Return where INQUIRE's own tables are kept."""
    return benchmark.downloads_folder() / "inquire"


def is_fetched() -> bool:
    """Return whether all of INQUIRE's own tables are there, unchanged."""
    return all(_is_official(official_folder() / name, name) for name in HASHES)


def fetch(job: Job) -> Path:
    """Download whichever tables are missing or changed, and return their folder."""
    folder = official_folder()
    job.begin("Downloading INQUIRE's queries and labels", unit="bytes")
    for name in HASHES:
        path = folder / name
        if _is_official(path, name):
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
    """Read a split's queries and labels from a folder, or raise `InputError`."""
    annotations = _find(folder, ANNOTATIONS)
    official = _is_official(annotations, ANNOTATIONS)
    queries: dict[str, BenchQuery] = {}
    for part in benchmark.parts_of_split(split):
        path = _find(folder, f"inquire_queries_{part}.csv")
        part_queries = read_queries(path)
        if shared := sorted(part_queries.keys() & queries.keys()):
            raise InputError(f"{path} uses the id {shared[0]}, as val does. Renumber one of them.")
        queries |= part_queries
        texts = benchmark.fingerprint((query.id, query.text) for query in part_queries.values())
        official = official and texts == QUERY_FINGERPRINTS[part]

    relevant = read_annotations(annotations)
    labelled = [
        replace(query, relevant=relevant[query.id])
        for query in queries.values()
        if query.id in relevant
    ]
    if not labelled:
        raise InputError(
            f"{annotations} has no row for any query of the {split} split. Check that its "
            "query_id column holds the same ids as the queries."
        )

    notes = []
    if unlabelled := [query_id for query_id in queries if query_id not in relevant]:
        count = wording.count(len(unlabelled), "query", "queries")
        named = ", ".join(unlabelled[:_MOST_IDS_NAMED])
        if len(unlabelled) > _MOST_IDS_NAMED:
            named += ", …"
        notes.append(f"Left out for having no relevant photo: {count} (query_id {named}).")
    if strays := _stray_ids(folder, split, relevant.keys() - queries.keys()):
        named = ", ".join(strays[:_MOST_IDS_NAMED])
        notes.append(f"The labels name a query_id that neither split has: {named}.")
    return Benchmark(folder, labelled, official, [folder], notes)


def read_queries(path: Path) -> dict[str, BenchQuery]:
    """Return a table's queries by id, without their labels."""
    queries: dict[str, BenchQuery] = {}
    aliases = {"query": "query_text", "text": "query_text", **benchmark.GROUPING_ALIASES}
    for record in read_table(path, ["query_id", "query_text"], benchmark.GROUPINGS, aliases):
        query_id = record.identifier("query_id")
        text = benchmark.query_text(record, "query_text")
        query = BenchQuery(query_id, text, benchmark.groups_of(record), relevant=frozenset())
        if queries.setdefault(query_id, query) != query:
            raise record.error(f"query_id {query_id} is used twice", "Give each query its own.")
    if not queries:
        raise InputError(
            f"{path} has a header and no queries. Add some, or choose the other split."
        )
    return queries


def read_annotations(path: Path) -> dict[str, frozenset[str]]:
    """Return each query's relevant photos. A row is a match unless a column `relevant` says no."""
    relevant: dict[str, set[str]] = {}
    aliases = dict.fromkeys(("file_name", "path", "inat24_file_name"), "image_path")
    for record in read_table(path, ["query_id", "image_path"], ["relevant"], aliases):
        query_id = record.identifier("query_id")
        name = path_key(record.required("image_path"))
        if "relevant" not in record.cells or record.flag("relevant"):
            relevant.setdefault(query_id, set()).add(name)
    return {query_id: frozenset(names) for query_id, names in relevant.items()}


def _stray_ids(folder: Path, split: str, query_ids: set[str]) -> list[str]:
    """Return those ids that the other split lacks too. Without its table, none can be told."""
    if split == "all":
        return sorted(query_ids)
    try:
        table = _find(folder, f"inquire_queries_{benchmark.other_split(split)}.csv")
        return sorted(query_ids - read_queries(table).keys())
    except InputError:
        return []


def _find(folder: Path, name: str) -> Path:
    """Return a table from the folder itself, or from where INQUIRE's repository has it."""
    spellings = (name, name.replace("_val.", "_validation."))
    for place in (folder, folder / "inquire", folder / "data" / "inquire"):
        if not place.is_dir():
            continue
        for path in sorted(place.iterdir()):
            if path.name.lower() in spellings:
                return path
    raise InputError(
        f"{folder} has no {name}. A Fullrank benchmark is a folder with {', '.join(HASHES)}."
    )


def _is_official(path: Path, name: str) -> bool:
    if not path.is_file() or path.stat().st_size > 2 * DOWNLOAD_BYTES:
        return False
    saved = path.read_bytes()
    # git changes line endings on Windows.
    with_unix_endings = saved.replace(b"\r\n", b"\n")
    return HASHES[name] in _hashes(saved) or HASHES[name] in _hashes(with_unix_endings)


def _hashes(content: bytes) -> tuple[str, str]:
    """Return the content's SHA-256, and its id as a git blob."""
    blob = hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False)
    return hashlib.sha256(content).hexdigest(), blob.hexdigest()
