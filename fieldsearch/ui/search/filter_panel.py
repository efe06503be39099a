"""The side panel of filters, each choice with the number of photos that it would leave."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QLineEdit, QScrollArea, QWidget

from fieldsearch.base import wording
from fieldsearch.filters.counts import Counts
from fieldsearch.filters.criteria import MONTHS, Box, Filters, parse_date, parse_hours
from fieldsearch.filters.label_columns import KINDS
from fieldsearch.ui.common.widgets import Action, Label, button, column, field, holder, row
from fieldsearch.ui.search.choice_tree import Choices, ChoiceTree

# The fields of `Filters` that are chosen from a list.
_TREES = {"taxa": "taxon", **KINDS, "folders": "folder", "licences": "licence"}
_GROUPS = {"event_of": "The event of", "similar_to": "Near-duplicates of"}
_EDGES = ("West", "South", "East", "North")


@dataclass(frozen=True)
class Offer:
    """Counts, arranged for the panel. Making one is work for a background thread."""

    counts: Counts
    choices: dict[str, Choices]

    @classmethod
    def of(cls, counts: Counts) -> "Offer":
        taxa = {t.unique_name: t for t in sorted(counts.taxonomy.taxa, key=lambda t: t.label)}
        below = {name: taxon.children for name, taxon in taxa.items() if taxon.children}
        taxon_children = {
            name: [child.unique_name for child in sorted(children, key=lambda t: t.label)]
            for name, children in (below | {"": counts.taxonomy.kingdoms}).items()
        }
        folders, roots = sorted(counts.folders, key=str.casefold), set(map(str, counts.roots))
        folder_children: dict[str, list[str]] = {}
        for path in folders:
            folder_children.setdefault("" if path in roots else os.path.dirname(path), []).append(
                path
            )
        choices = {
            "taxa": Choices(
                {name: taxon.label for name, taxon in taxa.items()},
                taxon_children,
                lambda name: counts.of_taxon(taxa[name]),
            ),
            "folders": Choices(
                {path: os.path.basename(path) or path for path in folders},
                folder_children,
                counts.folders.__getitem__,
            ),
        }
        flat = {"licences": dict(sorted(counts.licences.items())), **counts.labels}
        for kind, numbers in flat.items():
            choices[kind] = Choices({n: n for n in numbers}, {"": [*numbers]}, numbers.__getitem__)
        return cls(counts, choices)


class FilterPanel(QScrollArea):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumWidth(240)
        self.passing = Label(role="quiet")
        self.trees = {n: ChoiceTree(n.capitalize(), f"Find a {noun}") for n, noun in _TREES.items()}
        self.taxa, self.folders = self.trees["taxa"], self.trees["folders"]
        self._sections = {n: _section(_TREES[n].capitalize(), t) for n, t in self.trees.items()}
        for name, tree in self.trees.items():
            tree.changed.connect(self.changed)
            self._sections[name].hide()
        # The field of `Filters`, and the id and name of the photo whose group is kept to.
        self.group: tuple[str, int, str] | None = None
        self.hours = field("Time of day", "Such as 18:30-6")
        self.first, self.last = field("From date", "From"), field("To date", "To")
        self.edges = [field(f"{edge} edge", edge) for edge in _EDGES]
        for edit in (self.first, self.last):
            edit.setToolTip("A year, month or day: 2023, 2023-11 or 2023-11-02")
        for edit in self.edges:
            edit.setToolTip("In decimal degrees. West 170 and east -170 span the date line.")
        for edit in (self.first, self.last, self.hours, *self.edges):
            edit.editingFinished.connect(partial(self._edited, edit))
        self.months = [button(name[:3], self.changed.emit, "cell") for name in MONTHS]
        calendar = QGridLayout()
        calendar.setSpacing(3)
        calendar.setContentsMargins(0, 0, 0, 0)
        for number, month in enumerate(self.months):
            month.setCheckable(True)
            calendar.addWidget(month, *divmod(number, 4))
        self._dated, self._timed, self._placed = (Label(role="quiet") for _ in range(3))
        west, south, east, north = self.edges
        self._clear = button("Clear", self.clear, "link")
        sections = (
            *(self._sections[name] for name in ("taxa", "subjects", "species", "sites")),
            _section("Date", holder(row(self.first, self.last, spacing=4)), self._dated),
            _section("Month", holder(calendar)),
            _section("Time of day", self.hours, self._timed),
            _section(
                "Place",
                holder(row(west, east, spacing=4)),
                holder(row(south, north, spacing=4)),
                self._placed,
            ),
            *(self._sections[name] for name in ("folders", "cameras", "keywords", "licences")),
        )
        self._clear.setEnabled(False)
        self.changed.connect(lambda: self._clear.setEnabled(bool(self.in_force())))
        title = row(Label("Filters", "heading"), None, self._clear)
        self.setWidget(holder(column(title, self.passing, *sections, None, margin=12, spacing=4)))

    def filters(self) -> Filters:
        """Raises `QueryError` for what cannot be read, rather than search without it."""
        first, last = self.first.text().strip(), self.last.text().strip()
        box = [edit.text().strip().replace(",", ".").rstrip("°") for edit in self.edges]
        # An edge left empty is the edge of the world.
        edges = " ".join(
            edge or widest for edge, widest in zip(box, ("-180", "-90", "180", "90"), strict=True)
        )
        chosen: dict[str, Any] = {name: tree.chosen for name, tree in self.trees.items()}
        chosen |= {self.group[0]: self.group[1]} if self.group else {}
        return Filters(
            date_from=parse_date(first) if first else None,
            date_to=parse_date(last, last=True) if last else None,
            months=[number for number, month in enumerate(self.months, 1) if month.isChecked()],
            box=Box.parse(edges) if any(box) else None,
            hours=parse_hours(hours) if (hours := self.hours.text().strip()) else None,
            **chosen,
        )

    def in_force(self) -> list[Action]:
        """Each kind of filter that is set, in words, with the way to lift it."""
        first, last = self.first.text().strip(), self.last.text().strip()
        months = [
            name[:3] for name, month in zip(MONTHS, self.months, strict=True) if month.isChecked()
        ]
        kinds: list[tuple[str, list[QWidget]]] = [
            (", ".join(tree.choices.labels.get(key, key) for key in tree.chosen), [tree])
            for tree in self.trees.values()
        ]
        kinds += [
            (
                " ".join(filter(None, (first and f"From {first}", last and f"to {last}"))),
                [self.first, self.last],
            ),
            (", ".join(months), [*self.months]),
            (self.hours.text().strip(), [self.hours]),
            (f"{_GROUPS[self.group[0]]} {self.group[2]}" if self.group else "", [self]),
            ("Inside the box" * any(edit.text().strip() for edit in self.edges), [*self.edges]),
        ]
        return [(text, partial(self._lift, controls)) for text, controls in kinds if text]

    def keep_to_taxon(self, name: str) -> None:
        self.taxa.choose([name])
        self.changed.emit()

    def keep_to_box(self, box: Box | None) -> None:
        for edit, name in zip(self.edges, _EDGES, strict=True):
            edit.setText(f"{getattr(box, name.lower()):.10g}" if box else "")
        self.changed.emit()

    def keep_to_months(self, months: Sequence[int]) -> None:
        for number, month in enumerate(self.months, 1):
            month.setChecked(number in months)
        self.changed.emit()

    def keep_to_hours(self, hours: tuple[time, time] | None) -> None:
        self.hours.setText("-".join(f"{end:%H:%M}" for end in hours or ()))
        self.changed.emit()

    def put(self, filters: Filters) -> None:
        """In place of all those in force."""
        with QSignalBlocker(self):
            self.clear()
            for name, tree in self.trees.items():
                tree.choose([*map(str, getattr(filters, name))])
            self.first.setText(str(filters.date_from or ""))
            self.last.setText(str(filters.date_to or ""))
            self.keep_to_box(filters.box)
            self.keep_to_months(filters.months)
        self.keep_to_hours(filters.hours)

    def keep_to_group(self, kind: str, photo_id: int, name: str) -> None:
        self.group = (kind, photo_id, name)
        self.changed.emit()

    def clear(self) -> None:
        edits = (self.first, self.last, self.hours, *self.edges)
        self._lift([self, *self.trees.values(), *edits, *self.months])

    def offer(self, offer: Offer) -> None:
        counts = offer.counts
        self.passing.setText(wording.count(counts.passing, "photo"))
        for name, tree in self.trees.items():
            tree.offer(offer.choices[name])
            self._sections[name].setVisible(bool(offer.choices[name].labels))
        self._timed.setText(f"{sum(counts.hours.values()):,} with a time")
        self._timed.setToolTip("\n".join(f"{h:02}:00  {n:,}" for h, n in counts.hours.items() if n))
        for name, month, count in zip(MONTHS, self.months, counts.months.values(), strict=True):
            month.setText(
                f"{name[:3]}\n{f'{count:,}' if count < 100_000 else f'{count // 1000:,}k'}"
            )
            month.setAccessibleName(f"{name}, {wording.count(count, 'photo')}")
        years = counts.years
        span = ", " + " to ".join(map(str, sorted({min(years), max(years)}))) if years else ""
        self._dated.setText(f"{sum(years.values()):,} dated{span}")
        self._dated.setToolTip("\n".join(f"{year}: {count:,}" for year, count in years.items()))
        self._placed.setText(f"{counts.with_position:,} with a position")

    def _edited(self, edit: QLineEdit) -> None:
        if edit.isModified():
            edit.setModified(False)
            self.changed.emit()

    def _lift(self, controls: list[QWidget]) -> None:
        for control in controls:
            if control is self:
                self.group = None
            elif isinstance(control, ChoiceTree):
                control.choose([])
            elif isinstance(control, QLineEdit):
                control.clear()
            else:
                control.setProperty("checked", False)
        self.changed.emit()


def _section(title: str, *parts: QWidget) -> QWidget:
    return holder(column(Label(title, "section"), *parts, spacing=4))
