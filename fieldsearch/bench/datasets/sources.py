"""From a run's settings to its benchmark, fetching INQUIRE's own only when asked to."""

from pathlib import Path

from fieldsearch.base import download, wording
from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.bench.datasets import fullrank_files, rerank_files, rerank_hub
from fieldsearch.bench.datasets.benchmark import Benchmark
from fieldsearch.bench.settings import Settings
from fieldsearch.ingest.scanner import require_folder


def download_needed(settings: Settings) -> str | None:
    """What would have to be fetched first, its size and its source, if anything."""
    if settings.data:
        return None
    if settings.task == "fullrank":
        size = wording.size(fullrank_files.DOWNLOAD_BYTES)
        needed = f"INQUIRE's queries and labels ({size}) from its repository on GitHub"
        return None if fullrank_files.is_fetched() else needed
    size = wording.size(rerank_hub.DOWNLOAD_BYTES[settings.split])
    needed = f"INQUIRE-Rerank (about {size}) from {download.hub_address()}"
    return None if rerank_hub.is_fetched(settings.split) else needed


def load(settings: Settings, job: Job) -> Benchmark:
    if (needed := download_needed(settings)) and not settings.download:
        raise InputError(f"This needs {needed}. Allow the download, or name a folder of data.")
    fullrank = settings.task == "fullrank"
    if settings.data:
        require_folder(folder := Path(settings.data))
    else:
        folder = fullrank_files.fetch(job) if fullrank else rerank_hub.fetch(settings.split, job)
    job.begin("Reading the benchmark")
    benchmark = (fullrank_files.read if fullrank else rerank_files.read)(folder, settings.split)
    if (folder / "PARTLY_LABELLED.txt").exists():
        benchmark.notes.append(
            "It is partly labelled: it holds only the photos that one review judged, so the score "
            "compares models on those alone."
        )
    return benchmark
