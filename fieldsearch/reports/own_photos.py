"""Keeping the photos that a benchmark brought into the collection out of the user's studies."""

from dataclasses import replace

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.jobs import Job
from fieldsearch.filters import masks
from fieldsearch.filters.selection import Selection
from fieldsearch.search.engine import SearchEngine
from fieldsearch.store import benchmarks


def without_benchmark_photos(engine: SearchEngine, selection: Selection, job: Job) -> Selection:
    """Return the selection less the photos that are only in folders that a benchmark added.

    Folders that the filters name were chosen by the user, and stay. So do photos that were in the
    collection before, such as those of iNat24 to which a benchmark only gave files.
    """
    folders = benchmarks.benchmark_folders(engine.store.db)
    folder_ids = list(folders.keys() - selection.folder_ids)
    if not folder_ids:
        return selection
    columns = engine.selector.columns.current(job)
    is_benchmark_link = masks.among(columns.linked_folder, folder_ids)
    foreign = np.setdiff1d(
        columns.linked_photo[is_benchmark_link], columns.linked_photo[~is_benchmark_link]
    )
    foreign = foreign[foreign > min(folders.values())]
    narrowed = selection.narrowed(foreign.tolist(), keep=False)
    if narrowed.count == selection.count:
        return selection
    left_out = wording.count(selection.count - narrowed.count, "photo")
    note = f"Left out of the study, as only a benchmark added them: {left_out}."
    return replace(narrowed, notes=(*narrowed.notes, note))
