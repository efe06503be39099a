"""The row under the search box: the filters in force, and the taxa that the query names."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from fieldsearch.store.taxonomy import Taxon
from fieldsearch.ui.common.widgets import button, caption, clear, row, tip
from fieldsearch.ui.search.filters.filter_panel import FilterPanel

_MOST_SUGGESTIONS = 3


class FilterChips(QWidget):
    """A click on a filter's chip lifts the filter, and one on a taxon's chip sets it."""

    def __init__(self, panel: FilterPanel) -> None:
        super().__init__()
        self._panel = panel
        self._in_force = row(spacing=6)
        self._suggestions = row(spacing=6)
        self.setLayout(row(self._in_force, self._suggestions, None, spacing=6))
        self.setMinimumWidth(1)  # Many chips must not widen the window.
        self.hide()

    def show_filters(self) -> None:
        """Show a chip for each filter that the panel has in force."""
        clear(self._in_force)
        for text, lift in self._panel.in_force():
            chip = _chip(f"{caption(text, most=36)}  ×", f"Remove: {text}", lift, "chosen")
            self._in_force.addWidget(chip)

    def suggest(self, taxa: Sequence[Taxon]) -> None:
        """Offer to keep to the first few of these taxa, and hide the row if it is empty."""
        clear(self._suggestions)
        unchosen = [taxon for taxon in taxa if taxon.unique_name not in self._panel.taxa.chosen]
        for taxon in unchosen[:_MOST_SUGGESTIONS]:
            text = f"+ Only {caption(taxon.label, most=50)}"
            hint = f"The query names {taxon.label}. Keep to photos of it."
            keep_to_it = partial(self._panel.keep_to_taxon, taxon.unique_name)
            self._suggestions.addWidget(_chip(text, hint, keep_to_it, "chip"))
        self.setVisible(bool(self._in_force.count() or self._suggestions.count()))


def _chip(text: str, hint: str, on_click: Callable[[], object], role: str) -> QWidget:
    chip = button(text, on_click, role)
    chip.setToolTip(tip(hint))
    return chip
