"""Searching: the query above, and filters, results and details side by side."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QMenu, QSlider, QSplitter, QStackedWidget, QWidget

from fieldsearch.base import wording
from fieldsearch.base.errors import ModelNotInstalled, QueryError
from fieldsearch.base.jobs import Progress
from fieldsearch.collection import Collection
from fieldsearch.review.study import ALL
from fieldsearch.search.results import Results
from fieldsearch.store.photos import Photo
from fieldsearch.store.taxonomy import Taxon
from fieldsearch.ui.common.background import Background, Latest, message_for
from fieldsearch.ui.common.preferences import Preferences
from fieldsearch.ui.common.widgets import (
    EmptyState,
    Label,
    Line,
    button,
    caption,
    clear,
    column,
    holder,
    row,
    tip,
)
from fieldsearch.ui.photos import descriptions, grid
from fieldsearch.ui.photos.burst_strip import BurstStrip
from fieldsearch.ui.photos.details import Details
from fieldsearch.ui.photos.grid import Grid
from fieldsearch.ui.photos.photo_model import PAGE, Pages, PhotoSource
from fieldsearch.ui.photos.viewer import Viewer
from fieldsearch.ui.search import search_request
from fieldsearch.ui.search.filter_panel import FilterPanel, Offer
from fieldsearch.ui.search.search_bar import SearchBar
from fieldsearch.ui.search.search_request import Lens, Request

MOST_EXAMPLES = 100
_SUGGESTIONS = 3
_COLLAPSES = {"Every photo": None, "One per event": "events", "No near-duplicates": "similar"}


class SearchPage(QWidget):
    """With no query it shows the photos that pass the filters, in the order they were added."""

    answered = Signal()
    searched = Signal()
    model_wanted = Signal()
    verdicts_shown = Signal()

    def __init__(
        self,
        collection: Collection,
        background: Background,
        preferences: Preferences,
        photo_actions: Sequence[QAction],
    ) -> None:
        super().__init__()
        self.collection, self._preferences = collection, preferences
        self._searches = Latest(background, self._fail, self._show_progress)
        self._counts = Latest(background, lambda _: None)  # The search reports the same failure.
        self._suggestions = Latest(background, lambda _: None)
        self._request, self.lens = Request(), Lens()
        self.index, self.model_is_coming = "auto", False
        self.bar, self.filters = SearchBar(preferences), FilterPanel()
        self.grid, self.empty = Grid(collection, background), EmptyState()
        self.viewer = Viewer(self.grid, background, BurstStrip(collection, self.grid, background))
        self.details = Details(collection, background, photo_actions[:3])
        self.summary, self.notes = Line("quiet"), Label(role="quiet")
        self.update_button = button("Show newly indexed photos", self.run, "link")
        self.cancel_button = button("Cancel", self._cancel, "link")
        self.refine_button = button("Refine", lambda: None)
        self.order_button = button("Show in the refined order", lambda: None, "link")
        self.leave_button = button("Back to the results", self._leave_list, "link")
        self.chips, self.suggestions = row(spacing=6), row(spacing=6)
        self._slow = QTimer(self, singleShot=True, interval=400)
        self._slow.timeout.connect(partial(self._show_progress, Progress("Searching…")))
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(grid.SMALLEST, grid.LARGEST)
        self.collapse = QComboBox()
        self._lay_out()
        self.grid.addActions(photo_actions)
        self.viewer.addActions(photo_actions)
        (menu := QMenu(self)).addActions(photo_actions)
        self.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.grid.customContextMenuRequested.connect(
            lambda at: menu.popup(self.grid.mapToGlobal(at))
        )
        self.grid.current_changed.connect(self._show_details)
        self.details.group_wanted.connect(self._open_collapsed)
        self.bar.submitted.connect(self._submit)
        self.filters.changed.connect(self._filters_changed)

    @property
    def results(self) -> Results | None:
        source = self.grid.photos.source
        return source if isinstance(source, Results) else None

    def show_refined(self, results: Results, head: Sequence[Photo], *, afresh: bool) -> None:
        photos, hidden = self.grid.photos, self.grid.photos.taken_out()
        if afresh:
            photos.put_back(hidden)
            self.grid.selectionModel().clear()
            self.grid.scrollToTop()
        photos.reorder(results, head)
        if afresh:
            photos.take_out(hidden)
        self.notes.show_if_any(" ".join(results.notes))
        self.answered.emit()

    def show_verdicts(self) -> None:
        self.grid.viewport().update()
        self._show_details(self.grid.current)
        self.viewer.show_verdict()
        self.verdicts_shown.emit()

    def add_below(self, pane: QWidget) -> None:
        self._rows.addWidget(pane)
        self._rows.setSizes([3000, 2300])

    def find_similar(self) -> None:
        photos = self.grid.selected(MOST_EXAMPLES) or [p for p in [self.grid.current] if p]
        if photos:
            self.viewer.reject()
            self.bar.start_over({photo.id: descriptions.title(photo) for photo in photos})

    def open_group(self, kind: str) -> None:
        """Keep to the current photo's event or near-duplicates, and show every one of them."""
        if photo := self.grid.current:
            self.viewer.reject()
            self.filters.keep_to_group(kind, photo.id, descriptions.title(photo))

    def catch_up(self) -> None:
        """The collection has changed. Show that, unless it would move what the user is at."""
        if not self._counts.busy:
            self._count()
        refined = self.results and self.results.reranker
        scrolled = self.results is not None and self.grid.verticalOffset() > 0
        if (
            self.grid.selectionModel().hasSelection()
            or self.viewer.isVisible()
            or scrolled
            or refined
        ):
            self.update_button.setVisible(not self.lens.fixed)
        elif not self._searches.busy:
            self.run(keep_place=True)
        else:
            QTimer.singleShot(500, self, self.catch_up)

    def run(self, *, keep_place: bool = False, start_reviewing: bool = False) -> None:
        self.update_button.hide()
        try:
            filters = self.filters.filters()
        except QueryError as error:
            self._searches.cancel()
            self._fail(error)
            return
        rows = self.grid.visible_rows() if keep_place else range(PAGE)
        collapse = None if self.filters.group else self.collapse.currentData()
        self.collapse.setEnabled(not self.filters.group)
        work = partial(
            search_request.answer,
            self.collection,
            self._request,
            self.lens,
            filters,
            self.index,
            collapse,
            rows,
        )
        self._searches.request(work, partial(self._show, keep_place, start_reviewing))
        if not keep_place:
            self._slow.start()

    def save_layout(self) -> None:
        panes = (self.filters, self.details)
        if self.isVisible() and all(pane.isVisible() for pane in panes):
            self._preferences.set("panes", self._splitter.sizes())
        self._preferences.set("tile", self.slider.value())

    def _lay_out(self) -> None:
        self.collapse.setAccessibleName("Collapse")
        self.collapse.setToolTip("Show only the best photo of each burst, or of each alike set")
        for text, kind in _COLLAPSES.items():
            self.collapse.addItem(text, kind)
        self.collapse.currentIndexChanged.connect(lambda: self.run())
        self.slider.setAccessibleName("Thumbnail size")
        self.slider.setToolTip("Thumbnail size")
        self.slider.setFixedWidth(110)
        self.slider.setSingleStep(30)
        self.slider.valueChanged.connect(self.grid.set_tile_width)
        self.slider.setValue(self._preferences.get("tile", grid.USUAL))
        self.grid.set_tile_width(self.slider.value())
        for hidden in (
            self.notes,
            self.update_button,
            self.cancel_button,
            self.order_button,
            self.leave_button,
        ):
            hidden.hide()
        self._stack = QStackedWidget()
        self._stack.addWidget(self.empty)
        self._stack.addWidget(self.grid)
        deeper = Label("Ranking further down…", wrap=False)
        deeper.hide()
        self.grid.photos.slow.connect(deeper.setVisible)
        heading = row(
            (self.summary, 1),
            deeper,
            self.cancel_button,
            self.update_button,
            self.leave_button,
            self.refine_button,
            self.collapse,
            self.slider,
        )
        middle = column(
            column(heading, row((self.notes, 1), self.order_button), margin=8, spacing=2),
            (self._stack, 1),
            spacing=0,
        )
        self.refine_button.setToolTip("Have a stronger model put the best results in order")
        self.refine_button.setEnabled(False)
        self._rows = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        self._rows.addWidget(holder(middle))
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        for pane in (self.filters, self._rows, self.details):
            self._splitter.addWidget(pane)
        self._splitter.setStretchFactor(1, 1)
        sizes = self._preferences.get("panes", [265, 750, 265])
        self._splitter.setSizes([size for size in sizes if isinstance(size, int)])
        self._chip_row = holder(row(self.chips, self.suggestions, None, spacing=6))
        self._chip_row.setMinimumWidth(1)
        self._chip_row.hide()
        top = column(self.bar, self._chip_row, margin=12)
        self.setLayout(column(top, (self._splitter, 1), spacing=0))
        self.setFocusProxy(self.bar)

    def _show_details(self, photo: Photo | None) -> None:
        self.details.show_photo(photo, self.grid.verdicts.get(photo.id) if photo else None)

    def _leave_list(self) -> None:
        self.lens = replace(self.lens, fixed=None)
        self.run()

    def _open_collapsed(self) -> None:
        self.open_group("event_of" if self.collapse.currentData() == "events" else "similar_to")

    def _submit(self) -> None:
        text, terms = self.bar.text.text().strip(), self.bar.without.text().split(";")
        self._request = Request(text, tuple(self.bar.examples), (*filter(str.strip, terms),))
        self.lens = replace(self.lens, learn=False, fixed=None)
        self.run()
        self._suggest()

    def _filters_changed(self) -> None:
        clear(self.chips)
        for text, lift in self.filters.in_force():
            self.chips.addWidget(
                _chip(f"{caption(text, 36)}  ×", f"Remove: {text}", lift, "chosen")
            )
        self._leave_list()
        self._count()
        self._suggest()

    def _count(self) -> None:
        try:
            filters = self.filters.filters()
        except QueryError:
            return
        collection = self.collection
        self._counts.request(
            lambda job: Offer.of(collection.counts(filters, job=job)), self.filters.offer
        )

    def _suggest(self) -> None:
        text, collection = self._request.text, self.collection
        self._suggestions.request(lambda _: collection.taxa_named_in(text), self._show_suggestions)

    def _show_suggestions(self, taxa: list[Taxon]) -> None:
        clear(self.suggestions)
        for taxon in [t for t in taxa if t.unique_name not in self.filters.taxa.chosen][
            :_SUGGESTIONS
        ]:
            add = partial(self.filters.keep_to_taxon, taxon.unique_name)
            hint = f"The query names {taxon.label}. Keep to photos of it."
            self.suggestions.addWidget(
                _chip(f"+ Only {caption(taxon.label, 50)}", hint, add, "chip")
            )
        self._chip_row.setVisible(bool(self.chips.count() or self.suggestions.count()))

    def _show_progress(self, progress: Progress) -> None:
        self._slow.stop()
        self.summary.setText(" · ".join(filter(None, (progress.stage, progress.describe()))))
        self.cancel_button.show()

    def _cancel(self) -> None:
        self._searches.cancel()
        self._show_nothing(
            "The search was cancelled", "Press Enter in the search box to try again."
        )

    def _show(
        self, keep_place: bool, start_reviewing: bool, answer: tuple[PhotoSource, Pages]
    ) -> None:
        source, pages = answer
        if keep_place and self.grid.selectionModel().hasSelection():
            self.update_button.show()  # The user chose a photo in the meantime.
            return
        offset = self.grid.verticalOffset() * keep_place
        if len(source):
            self.grid.photos.show(source, pages)
            self.grid.verticalScrollBar().setValue(offset)
            self._stack.setCurrentWidget(self.grid)
            if start_reviewing:
                self.grid.start_reviewing()
        elif self.lens.show != ALL or self.lens.fixed:
            self._show_nothing("No such photo is left", "Choose Show all, in the bar below.")
        elif self.filters.in_force():
            lift = ("Clear the filters", self.filters.clear)
            self._show_nothing("No photo passes the filters", "Loosen them to see more.", lift)
        else:
            self._show_nothing("No photos yet", "They appear here as they are indexed.")
        if self.lens.fixed:
            self.summary.setText(self.lens.fixed[0])
        elif isinstance(source, Results):
            self.summary.setText(f"{source.coverage.describe()} Best first · {source.index} index")
        else:
            self.summary.setText(
                f"{wording.count(len(source), 'photo')}. Type a description to search."
            )
        self.notes.show_if_any(" ".join(getattr(source, "notes", ())))
        if isinstance(source, Results) and not keep_place:
            self.searched.emit()
        self._settle()

    def _fail(self, error: Exception) -> None:
        if isinstance(error, ModelNotInstalled) and self.model_is_coming:
            self._show_nothing("The model is on its way", "The search runs once it is installed.")
        elif isinstance(error, ModelNotInstalled):
            install = ("Install the model…", self.model_wanted.emit)
            self._show_nothing("Searching needs the model", "It is not installed yet.", install)
        else:
            self._show_nothing("This search cannot be done", message_for(error))

    def _show_nothing(
        self, title: str, message: str, action: tuple[str, Callable[[], object]] | None = None
    ) -> None:
        self.grid.photos.show([])
        self.empty.tell(title, message, action)
        self._stack.setCurrentWidget(self.empty)
        self.summary.setText("")
        self.notes.hide()
        self._settle()

    def _settle(self) -> None:
        self._slow.stop()
        self.cancel_button.hide()
        self.refine_button.setEnabled(bool(self.results))
        self.leave_button.setVisible(bool(self.lens.fixed))
        for control in (self.refine_button, self.collapse):
            control.setVisible(not self.lens.fixed)
        self.answered.emit()


def _chip(text: str, hint: str, on_click: Callable[[], object], role: str) -> QWidget:
    chip = button(text, on_click, role)
    chip.setToolTip(tip(hint))
    return chip
