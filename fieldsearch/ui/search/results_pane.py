"""The middle of the search page: the grid, and above it a line that says what the grid shows."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSlider, QStackedWidget, QWidget

from fieldsearch.base.jobs import Progress
from fieldsearch.ui.common.choosers import chooser
from fieldsearch.ui.common.widgets import (
    Action,
    EmptyState,
    Label,
    Line,
    button,
    column,
    joined,
    row,
)
from fieldsearch.ui.photos import grid
from fieldsearch.ui.photos.grid import Grid
from fieldsearch.ui.photos.photo_model import Pages
from fieldsearch.ui.photos.viewed_photos import PhotoSource, view_to_show
from fieldsearch.ui.workspace import Workspace

_COLLAPSES = {None: "Every photo", "events": "One per event", "similar": "No near-duplicates"}
SORTS = {"": "As they were added", "animal-score": "Likeliest animals first"}
_TILE_PREFERENCE = "tile"


class ResultsPane(QWidget):
    """Shows photos, or why there are none. It starts no search: its signals ask for one."""

    search_wanted = Signal()
    cancel_wanted = Signal()
    refine_wanted = Signal()
    refined_order_wanted = Signal()
    # The user wants to leave a fixed list, such as a study's random sample.
    leave_wanted = Signal()

    def __init__(self, work: Workspace) -> None:
        super().__init__()
        self._preferences = work.preferences
        self.grid = Grid(work.collection, work.background)
        self.empty = EmptyState()
        self.summary = Line("quiet")
        self.notes = Label(role="quiet")
        self.update_button = button("Show newly indexed photos", self.search_wanted.emit, "link")
        self.order_button = button(
            "Show in the refined order", self.refined_order_wanted.emit, "link"
        )
        self._cancel_button = button("Cancel", self.cancel_wanted.emit, "link")
        self._leave_button = button("Back to the results", self.leave_wanted.emit, "link")
        self._refine_button = button("Refine", self.refine_wanted.emit)
        self._refine_button.setToolTip("Have a stronger model put the best results in order")
        self._refine_button.setEnabled(False)
        self.collapse = chooser(_COLLAPSES)
        self.collapse.setAccessibleName("Collapse")
        self.collapse.setToolTip("Show only the best photo of each burst, or of each alike set")
        self.collapse.currentIndexChanged.connect(self.search_wanted)
        self.sort = chooser(SORTS)
        self.sort.setAccessibleName("Order")
        self.sort.setToolTip("The order of the photos while nothing is searched for")
        self.sort.currentIndexChanged.connect(self.search_wanted)
        self.close_ups_button = button("Close-ups", work.commands["close_ups"].trigger)
        self.close_ups_button.setToolTip("Show the close-ups, or the whole frames (B)")
        self.close_ups_button.setCheckable(True)
        self.close_ups_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._has_animal_scores = False
        self._is_ranked = False
        self._is_fixed_list = False
        self.slider = self._make_slider()
        self._lay_out()

    def show_photos(self, source: PhotoSource, pages: Pages, *, keep_place: bool) -> None:
        """Show these photos, from the top or, with `keep_place`, scrolled as far as before."""
        offset = self.grid.verticalOffset() if keep_place else 0
        self.grid.photos.show(source, pages)
        self.grid.verticalScrollBar().setValue(offset)
        self._stack.setCurrentWidget(self.grid)
        if any(view_to_show(photo).box for page in pages.values() for photo in page):
            self.close_ups_button.show()

    def show_nothing(self, title: str, message: str, action: Action | None = None) -> None:
        """Empty the grid, and say in its place why, and what to do about it."""
        self.grid.photos.show([])
        self.empty.tell(title, message, action)
        self._stack.setCurrentWidget(self.empty)
        self.summary.setText("")
        self.notes.hide()

    def show_notes(self, notes: Sequence[str]) -> None:
        """Show the search's remarks under the summary, or hide that line if it has none."""
        self.notes.show_if_any(" ".join(notes))

    def show_progress(self, progress: Progress) -> None:
        """Say how far a slow search has come, and offer to cancel it."""
        self.summary.setText(joined(progress.stage, progress.describe()))
        self._cancel_button.show()

    def show_controls(self, *, can_refine: bool, is_fixed_list: bool) -> None:
        """Offer what suits the photos that are shown, now that the search has ended."""
        self._cancel_button.hide()
        self._refine_button.setEnabled(can_refine)
        self._leave_button.setVisible(is_fixed_list)
        self.collapse.setVisible(not is_fixed_list)
        self._is_ranked = can_refine
        self._is_fixed_list = is_fixed_list
        self._offer_sort_or_refine()

    def offer_animal_scores(self) -> None:
        """Offer the close-ups and the order by animal score, since there are some."""
        self._has_animal_scores = True
        self.close_ups_button.show()
        self._offer_sort_or_refine()

    def save_tile_size(self) -> None:
        """Remember the size of the thumbnails."""
        self._preferences.set(_TILE_PREFERENCE, self.slider.value())

    def _offer_sort_or_refine(self) -> None:
        """The two share a place, as only a ranking can be refined and only a list sorted."""
        can_sort = self._has_animal_scores and not self._is_ranked
        self.sort.setVisible(can_sort and not self._is_fixed_list)
        self._refine_button.setVisible(not can_sort and not self._is_fixed_list)

    def _make_slider(self) -> QSlider:
        slider = QSlider(Qt.Orientation.Horizontal)
        slider.setRange(grid.SMALLEST, grid.LARGEST)
        slider.setAccessibleName("Thumbnail size")
        slider.setToolTip("Thumbnail size")
        slider.setFixedWidth(110)
        slider.setSingleStep(30)
        slider.setValue(self._preferences.get(_TILE_PREFERENCE, grid.USUAL))
        slider.valueChanged.connect(self.grid.set_tile_width)
        self.grid.set_tile_width(slider.value())
        return slider

    def _lay_out(self) -> None:
        ranking_deeper = Label("Ranking further down…", wrap=False)
        self.grid.photos.slow.connect(ranking_deeper.setVisible)
        for hidden_at_first in (
            ranking_deeper,
            self.notes,
            self.update_button,
            self.order_button,
            self._cancel_button,
            self._leave_button,
            self.sort,
            self.close_ups_button,
        ):
            hidden_at_first.hide()
        self._stack = QStackedWidget()
        self._stack.addWidget(self.empty)
        self._stack.addWidget(self.grid)
        first_line = row(
            (self.summary, 1),
            ranking_deeper,
            self._cancel_button,
            self.update_button,
            self._leave_button,
            self._refine_button,
            self.sort,
            self.collapse,
            self.close_ups_button,
            self.slider,
        )
        second_line = row((self.notes, 1), self.order_button)
        heading = column(first_line, second_line, margin=8, spacing=2)
        self.setLayout(column(heading, (self._stack, 1), spacing=0))
