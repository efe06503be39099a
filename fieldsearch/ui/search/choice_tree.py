"""A tree of things to tick, each with its number of photos. Branches fill as they are opened."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from fieldsearch.base.wording import printable
from fieldsearch.ui.common import widgets

_MOST_ROWS = 300
_TALLEST_ROWS = 8


@dataclass(frozen=True)
class Choices:
    """Every key's label, in the order to show them, and the keys under each. "" is the top."""

    labels: Mapping[str, str] = field(default_factory=dict)
    children: Mapping[str, Sequence[str]] = field(default_factory=dict)
    count: Callable[[str], int] = lambda _: 0


class _Item(QTreeWidgetItem):
    key = ""


class ChoiceTree(QWidget):
    changed = Signal()

    def __init__(self, name: str, find_hint: str) -> None:
        super().__init__()
        self.chosen: list[str] = []
        self.choices = Choices()
        self._items: list[_Item] = []
        self._open: set[str] = set()
        self.find_field, self.tree = widgets.field(find_hint, find_hint), QTreeWidget()
        self.find_field.setClearButtonEnabled(True)
        self.find_field.textChanged.connect(self._rebuild)
        self.find_field.returnPressed.connect(self._choose_first_found)
        self.nothing = widgets.Label(role="quiet")
        tree = self.tree
        tree.setAccessibleName(name)
        tree.setColumnCount(2)
        tree.setHeaderHidden(True)
        tree.setUniformRowHeights(True)
        tree.setIndentation(10)
        tree.header().setStretchLastSection(False)
        tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        tree.itemExpanded.connect(self._expand)
        tree.itemCollapsed.connect(lambda item: self._open.discard(item.key))
        tree.itemChanged.connect(self._ticked)
        self.setLayout(widgets.column(self.find_field, tree, self.nothing, spacing=4))
        self._rebuild()

    def offer(self, choices: Choices) -> None:
        earlier, self.choices = self.choices, choices
        if earlier.labels != choices.labels:
            self._rebuild()
        else:
            self._update(self._items)

    def choose(self, keys: Sequence[str]) -> None:
        """Without a signal: the caller knows."""
        self.chosen = list(dict.fromkeys(keys))
        self._update(self._items)

    def _found(self, text: str) -> Iterator[str]:
        """Whole names first, so that Enter takes Aves for "aves" and not Cavesia."""
        found = [
            (k, low)
            for k, label in self.choices.labels.items()
            if text in (low := label.casefold())
        ]
        found.sort(
            key=lambda each: (text not in each[1].split(" · "), f" {text}" not in f" {each[1]}")
        )
        return (key for key, _ in found)

    def _rebuild(self) -> None:
        text, choices = self.find_field.text().strip().casefold(), self.choices
        keys = list(self._found(text)) if text else choices.children.get("", ())
        self._items.clear()
        self.tree.clear()
        self._add(self.tree.invisibleRootItem(), keys)
        self.tree.setRootIsDecorated(len(choices.children) > 1)
        self.tree.setVisible(bool(keys))
        self.find_field.setVisible(bool(text) or len(choices.labels) > _TALLEST_ROWS)
        self.nothing.show_if_any("" if keys else f"This collection has no “{text}”." * bool(text))
        rows = max(1, min(_TALLEST_ROWS, len(choices.labels)))
        self.tree.setFixedHeight(rows * max(self.tree.sizeHintForRow(0), 18) + 6)

    def _add(self, parent: QTreeWidgetItem, keys: Sequence[str]) -> None:
        items = []
        for key in islice(keys, _MOST_ROWS):
            items.append(item := _Item([printable(self.choices.labels[key])]))
            item.key = key
            item.setToolTip(0, widgets.tip(self.choices.labels[key]))
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            if key in self.choices.children:
                item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        self._items += items
        self._update(items)
        parent.addChildren(items)
        if len(keys) > _MOST_ROWS:
            rest = QTreeWidgetItem([f"{len(keys) - _MOST_ROWS:,} more: type a name"])
            rest.setDisabled(True)
            parent.addChild(rest)
        for item in items:
            if item.key in self._open or (len(keys) == 1 and item.key in self.choices.children):
                item.setExpanded(True)

    def _expand(self, item: _Item) -> None:
        self._open.add(item.key)
        if not item.childCount():
            self._add(item, self.choices.children.get(item.key, ()))

    def _update(self, items: list[_Item]) -> None:
        states = (Qt.CheckState.Unchecked, Qt.CheckState.Checked)
        with QSignalBlocker(self.tree):
            for item in items:
                item.setText(1, f"{self.choices.count(item.key):,}")
                item.setCheckState(0, states[item.key in self.chosen])
        longest = max((item.text(1) for item in self._items), key=len, default="")
        self.tree.setColumnWidth(1, self.fontMetrics().horizontalAdvance(longest) + 14)

    def _ticked(self, item: _Item) -> None:
        others = [key for key in self.chosen if key != item.key]
        self.choose([*others, item.key] if item.checkState(0) == Qt.CheckState.Checked else others)
        self.changed.emit()

    def _choose_first_found(self) -> None:
        if self.find_field.text().strip() and self._items:
            self.choose([*self.chosen, self._items[0].key])
            self.changed.emit()
