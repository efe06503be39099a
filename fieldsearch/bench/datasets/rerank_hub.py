"""Fetching one split of INQUIRE-Rerank from the Hugging Face hub, in whichever form it has."""

from pathlib import Path
from urllib.parse import quote

from fieldsearch.base import download
from fieldsearch.base.disk import require_space
from fieldsearch.base.errors import DownloadError
from fieldsearch.base.jobs import Job
from fieldsearch.bench.datasets import benchmark, rerank_files

REPOSITORY = "evendrow/INQUIRE-Rerank"
# The whole is 1.9 GB, and four fifths of its rows are in the test split.
DOWNLOAD_BYTES = {"test": 1_520_000_000, "val": 380_000_000, "all": 1_900_000_000}
_STAGE = "Downloading INQUIRE-Rerank"


def official_folder() -> Path:
    return benchmark.downloads_folder() / "inquire-rerank"


def is_fetched(split: str) -> bool:
    return all(_mark(each).exists() for each in _splits(split))


def fetch(split: str, job: Job) -> Path:
    for each in _splits(split):
        if not _mark(each).exists():
            _fetch_split(each, job)
            _mark(each).touch()
    return official_folder()


def _splits(split: str) -> tuple[str, ...]:
    return ("val", "test") if split == "all" else (split,)


def _mark(split: str) -> Path:
    return official_folder() / f".{split}-complete"


def _fetch_split(split: str, job: Job) -> None:
    hub, folder = download.hub_address(), official_folder()
    job.begin(_STAGE)
    listing = f"{hub}/api/datasets/{REPOSITORY}?blobs=true"
    try:
        info = download.fetch_json(listing)
        base = f"{hub}/datasets/{REPOSITORY}/resolve/{quote(info.get('sha') or 'main')}"
        files = {
            f["rfilename"]: f for f in info["siblings"] if rerank_files.is_safe(f["rfilename"])
        }
    except (AttributeError, KeyError, TypeError):
        raise DownloadError(f"{listing} gave no list of files. Try again later.") from None

    def get(name: str, follower: Job) -> Path:
        sha256 = (files.get(name, {}).get("lfs") or {}).get("sha256")
        download.download(f"{base}/{quote(name)}", folder / name, follower, sha256)
        return folder / name

    own = [name for name in files if rerank_files.names_split(name, split)]
    if shards := [name for name in own if name.endswith(".parquet")]:
        total = sum(files[name].get("size") or 0 for name in shards)
        held = sum(download.bytes_held(folder / name) for name in shards)
        require_space(folder, total - held, _STAGE)
        job.begin(_STAGE, total or None, "bytes", held)
        for name in shards:
            get(name, job)
        return
    tables = [name for name in (*own, "metadata.csv") if name in files and "metadata.csv" in name]
    if not tables:
        raise DownloadError(
            f"{REPOSITORY} has neither Parquet files nor a metadata.csv for the {split} split. "
            "Download it by hand, and name its folder."
        )
    records = rerank_files.read_metadata_table(get(tables[0], job))
    prefix = tables[0].removesuffix("metadata.csv")
    wanted = (record for record in records if rerank_files.is_of_split(record, split))
    names = dict.fromkeys(prefix + rerank_files.file_name_in(record) for record in wanted)
    missing = [name for name in names if not (folder / name).exists()]
    require_space(folder, len(missing) * DOWNLOAD_BYTES["all"] // 20_000, _STAGE)
    job.begin(_STAGE, len(names), done=len(names) - len(missing))
    for name in missing:
        get(name, Job())
        job.advance()
