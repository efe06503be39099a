"""Refine: the grid reorders as a reranker's scores arrive, below wherever the user has got to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QObject, QTimer

from fieldsearch.base.errors import QueryError
from fieldsearch.search.rerank import refined_results
from fieldsearch.search.rerank.reranker import Opinions
from fieldsearch.search.rerank.settings import Rerank
from fieldsearch.search.results import Hit, Results
from fieldsearch.ui.common.background import Background, message_for
from fieldsearch.ui.common.helper_jobs import on_collection, second_look
from fieldsearch.ui.common.job_bar import JobBar, Task
from fieldsearch.ui.common.preferences import Preferences
from fieldsearch.ui.common.widgets import Banner
from fieldsearch.ui.search import refine_settings
from fieldsearch.ui.search.search_page import SearchPage


@dataclass
class _Look:
    first: Results
    hits: Sequence[Hit]
    rerank: Rerank
    name: str
    # What the grid had when this last touched it.
    shown: object
    opinions: Opinions = field(default_factory=dict)


class Refiner(QObject):
    def __init__(
        self,
        page: SearchPage,
        background: Background,
        preferences: Preferences,
        banner: Banner,
        with_model: Callable[[str, Callable[[], object]], object],
    ) -> None:
        super().__init__(page)
        self._page, self._background, self._preferences = page, background, preferences
        self._banner, self._with_model = banner, with_model
        self._look: _Look | None = None
        self.jobs = JobBar(background)
        self.jobs.failed.connect(self._fail)
        self._soon = QTimer(self, singleShot=True, interval=150)
        self._soon.timeout.connect(self._arrange)
        page.answered.connect(self._stop_if_replaced)
        page.refine_button.clicked.connect(lambda: self.refine())
        page.order_button.clicked.connect(self._show_in_order)

    def refine(self) -> None:
        if not (results := self._page.results):
            return
        try:
            rerank = refine_settings.saved(self._preferences)
            refined_results.require_another(rerank, results.model)
        except QueryError as error:
            self._fail(str(error))
            return
        first = self._look.first if self._look else results

        def read() -> None:
            hits = partial(first.__getitem__, slice(rerank.depth))
            start = partial(self._start, results, first, rerank)
            self._background.run(hits, start, lambda error: self._fail(message_for(error)))

        if rerank.is_server:
            refine_settings.with_consent(self._page, rerank.using, read)
        else:
            self._with_model(rerank.using, read)

    def choose_settings(self) -> None:
        dialog = refine_settings.RefineSettings(self._page, self._background, self._preferences)
        dialog.refine_wanted.connect(self.refine)
        dialog.open()

    def _start(self, shown: Results, first: Results, rerank: Rerank, hits: list[Hit]) -> None:
        if self._page.results is not shown and not (self._look and self._look.first is first):
            return  # The user has searched for something else meanwhile.
        self.jobs.stop()
        self._banner.hide()
        name = rerank.server_model or rerank.using
        look = self._look = _Look(first, hits, rerank, name, self._page.results)

        def take(opinions: Opinions) -> None:
            look.opinions |= opinions
            if not self._soon.isActive():
                self._soon.start()

        def done(outcome: tuple[str, Opinions]) -> None:
            look.name, look.opinions = outcome
            self._arrange()

        folder = self._page.collection.folder
        work = on_collection(folder, second_look, first.asked, hits, rerank)
        self.jobs.add(Task("Refining", work, done, on_share=take))
        self._arrange()

    def _arrange(self, *, from_the_top: bool = False) -> None:
        """A photo that moved above the user's place would never be seen, so those stay."""
        look, page = self._look, self._page
        if not (look and page.results is look.shown and page.results):
            return
        weight = look.rerank.weight
        ordered = refined_results.reordered(look.hits, look.opinions, weight)
        by_id, reached = {hit.id: hit for hit in ordered}, 0 if from_the_top else page.grid.reached
        kept = (page.results.head or look.hits)[:reached]
        head = [by_id.pop(hit.id) for hit in kept if hit.id in by_id] + [*by_id.values()]
        method = refined_results.method_of(look.name, weight)
        look.shown = results = refined_results.refined(look.first, head, look.opinions, method)
        page.show_refined(results, head, afresh=from_the_top)
        page.order_button.setVisible([hit.id for hit in head] != [hit.id for hit in ordered])

    def _show_in_order(self) -> None:
        self._arrange(from_the_top=True)

    def _stop_if_replaced(self) -> None:
        if self._look and self._page.results is not self._look.shown:
            self._look = None
            self.jobs.stop()
            self._page.order_button.hide()

    def _fail(self, message: str) -> None:
        self._banner.tell(message, ("Refine settings…", self.choose_settings), role="error")
