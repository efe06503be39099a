"""Keeping the search indexes up to date while nothing else is running."""

from functools import partial

from fieldsearch.collection import Collection
from fieldsearch.ui.common.helper_jobs import on_collection
from fieldsearch.ui.common.job_bar import Task
from fieldsearch.ui.workspace import Workspace

# The preference that lists the collections whose upkeep the user has stopped. Their large graph
# is not started unasked again.
_WITHOUT_GRAPH = "without_graph"
_MOST_COLLECTIONS_LISTED = 100


class IndexUpkeep:
    """Starts `Collection.optimise` by itself whenever it is needed and the job bar is free.

    Attributes:
        declined: Upkeep was stopped or has failed, so it waits until another job has finished.
    """

    def __init__(self, work: Workspace) -> None:
        self._work = work
        self.declined = False
        work.indexes_in_doubt.connect(self._start_if_needed)
        work.jobs.ended.connect(self._job_ended)

    def optimise(self) -> None:
        """Check and build the indexes because the user asks, and say how that went."""

        def done(obstacle: str | None) -> None:
            self._work.banner.tell(obstacle or "The search indexes are up to date.")

        self._work.queue("Checking the search indexes", done, Collection.optimise)

    def _start_if_needed(self) -> None:
        work = self._work
        folder = work.collection.folder
        large_graph = str(folder) not in work.preferences.recent(_WITHOUT_GRAPH)

        def start(needed: bool) -> None:
            must_wait = work.jobs.task or work.status.waiting or self.declined
            if needed and not must_wait:
                optimise = on_collection(folder, Collection.optimise, large_graph=large_graph)
                work.jobs.add(Task("Preparing the search indexes", optimise, is_upkeep=True))

        check = partial(work.collection.needs_optimising, large_graph=large_graph)
        work.background.run(check, start, work.warn)

    def _job_ended(self, task: Task, finished: bool) -> None:
        work = self._work
        if task.is_upkeep:
            made_way = work.jobs.task is not None
            self.declined = not finished and not made_way
            if self.declined:
                folder = str(work.collection.folder)
                work.preferences.add_recent(_WITHOUT_GRAPH, folder, _MOST_COLLECTIONS_LISTED)
        elif finished:
            self.declined = False
            self._start_if_needed()
