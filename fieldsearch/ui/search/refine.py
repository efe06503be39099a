"""Refine: the grid reorders as a reranker's scores arrive, below wherever the user has got to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QObject, QTimer

from fieldsearch.base.errors import QueryError
from fieldsearch.search.prerequisites import require_other_model
from fieldsearch.search.rerank import refined_results
from fieldsearch.search.rerank.reranker import Opinions
from fieldsearch.search.rerank.settings import Rerank
from fieldsearch.search.results import Hit, Results
from fieldsearch.ui.common.background import message_for
from fieldsearch.ui.common.helper_jobs import on_collection, second_look
from fieldsearch.ui.common.job_bar import JobBar, Task
from fieldsearch.ui.search.refine_settings import RefineSettings, saved_rerank
from fieldsearch.ui.search.search_page import SearchPage
from fieldsearch.ui.workspace import Workspace

# Scores that arrive within this time of each other are shown together.
_GATHER_SCORES_MS = 150


@dataclass
class _Refinement:
    """One use of Refine, from its start until the grid shows another search."""

    first_results: Results
    # The best of the first results, which the reranker is given.
    hits: Sequence[Hit]
    rerank: Rerank
    reranker_name: str
    # What the grid showed when this last reordered it.
    shown: Results | None
    opinions: Opinions = field(default_factory=dict)


class Refiner(QObject):
    """Runs a reranker on the search page's results, in a job bar of its own."""

    def __init__(self, work: Workspace, page: SearchPage) -> None:
        super().__init__(page)
        self._work = work
        self._page = page
        self._refinement: _Refinement | None = None
        self.jobs = JobBar(work.background)
        self.jobs.failed.connect(self._warn)
        self._reorder_soon = QTimer(self, singleShot=True, interval=_GATHER_SCORES_MS)
        self._reorder_soon.timeout.connect(self._reorder)
        page.answered.connect(self._stop_if_replaced)
        page.pane.refine_wanted.connect(self.refine)
        page.pane.refined_order_wanted.connect(partial(self._reorder, from_the_top=True))

    def refine(self) -> None:
        """Refine the results with the saved settings, once the user agrees to what they need."""
        results = self._page.results
        if not results:
            return
        rerank = saved_rerank(self._work.preferences)
        try:
            require_other_model(rerank, results.model)
        except QueryError as error:
            self._fail(error)
            return
        first = self._refinement.first_results if self._refinement else results

        def read_the_best() -> None:
            start = partial(self._start, results, first, rerank)
            self._work.background.run(lambda: first[: rerank.depth], start, self._fail)

        # The first model has done its part, so only the reranker has to be ready.
        self._work.when_ready(None, read_the_best, rerank)

    def choose_settings(self) -> None:
        """Open the dialog of Refine's settings."""
        dialog = RefineSettings(self._page, self._work.background, self._work.preferences)
        dialog.refine_wanted.connect(self.refine)
        dialog.open()

    def _start(self, shown: Results, first: Results, rerank: Rerank, hits: list[Hit]) -> None:
        refines_again = self._refinement is not None and self._refinement.first_results is first
        if self._page.results is not shown and not refines_again:
            return  # The user has searched for something else meanwhile.
        self.jobs.stop()
        self._work.banner.hide()
        name = rerank.server_model or rerank.using
        refinement = _Refinement(first, hits, rerank, name, shown=self._page.results)
        self._refinement = refinement

        def take(opinions: Opinions) -> None:
            refinement.opinions |= opinions
            if not self._reorder_soon.isActive():
                self._reorder_soon.start()

        def done(outcome: tuple[str, Opinions]) -> None:
            refinement.reranker_name, refinement.opinions = outcome
            self._reorder()

        score = on_collection(self._work.collection.folder, second_look, first.asked, hits, rerank)
        self.jobs.add(Task("Refining", score, done, on_share=take))
        self._reorder()

    def _reorder(self, *, from_the_top: bool = False) -> None:
        """Order the grid by the scores so far, but leave the photos that the user has reached.

        A photo that moved above the user's place would never be seen.
        """
        refinement = self._refinement
        results = self._page.results
        if refinement is None or not results or results is not refinement.shown:
            return
        weight = refinement.rerank.weight
        best_first = refined_results.reordered(refinement.hits, refinement.opinions, weight)
        reached = 0 if from_the_top else self._page.grid.reached
        staying = (results.head or refinement.hits)[:reached]
        unplaced = {hit.id: hit for hit in best_first}
        head = [unplaced.pop(hit.id) for hit in staying if hit.id in unplaced]
        head += unplaced.values()
        method = refined_results.method_of(refinement.reranker_name, weight)
        refinement.shown = refined_results.refined(
            refinement.first_results, head, refinement.opinions, method
        )
        self._page.show_refined(refinement.shown, head, afresh=from_the_top)
        is_in_order = [hit.id for hit in head] == [hit.id for hit in best_first]
        self._page.pane.order_button.setVisible(not is_in_order)

    def _stop_if_replaced(self) -> None:
        if self._refinement and self._page.results is not self._refinement.shown:
            self._refinement = None
            self.jobs.stop()
            self._page.pane.order_button.hide()

    def _fail(self, error: Exception) -> None:
        self._warn(message_for(error))

    def _warn(self, message: str) -> None:
        self._work.banner.warn(message, ("Refine settings…", self.choose_settings))
