"""A read-only table of plain text and numbers, which sorts by value."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from fieldsearch.base.wording import printable
from fieldsearch.ui.common.widgets import tip
from fieldsearch.ui.photos.photo_model import Index

Cell = str | int | float | None
_GUTTER = 14
_TOP = QModelIndex()
_Role = Qt.ItemDataRole


class _RowModel(QAbstractTableModel):
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()
    bold: Sequence[int] = ()
    # The row of `rows` that each place shows.
    order: Sequence[int] = ()

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.order)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.header)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role == _Role.TextAlignmentRole and orientation == Qt.Orientation.Horizontal:
            has_text = any(isinstance(row[section], str) for row in self.rows[:20]) or not self.rows
            return Qt.AlignmentFlag.AlignVCenter | (
                Qt.AlignmentFlag.AlignLeft if has_text else Qt.AlignmentFlag.AlignRight
            )
        wanted = role == _Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.header[section] if wanted else None

    def data(self, index: Index, role: int = 0) -> Any:
        number = self.order[index.row()]
        value = self.rows[number][index.column()]
        if role == _Role.DisplayRole and isinstance(value, float):
            return f"{value:.{2 if self.header[index.column()] == 'MRR' else 1}f}"
        if role == _Role.DisplayRole:
            return f"{value:,}" if isinstance(value, int) else printable(str(value or ""))
        if role == _Role.ToolTipRole and isinstance(value, str):
            return tip(value)
        if role == _Role.TextAlignmentRole and not isinstance(value, str):
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == _Role.FontRole and number in self.bold:
            font = QFont()
            font.setBold(True)
            return font
        return None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        def key(number: int) -> tuple[bool, Any]:
            value = self.rows[number][column] if column >= 0 else number
            return value is not None, value.casefold() if isinstance(value, str) else value

        self.beginResetModel()
        descending = column >= 0 and order == Qt.SortOrder.DescendingOrder
        self.order = sorted(range(len(self.rows)), key=key, reverse=descending)
        self.endResetModel()


class Table(QTableView):
    # With the row's number as it was given, however the table is sorted.
    chosen = Signal(int)

    def __init__(self, name: str, *, sortable: bool = False) -> None:
        super().__init__()
        self._rows = _RowModel(self)
        self.setModel(self._rows)
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setAlternatingRowColors(True)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setResizeContentsPrecision(20)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(sortable)
        self.selectionModel().currentRowChanged.connect(self._announce)

    def fill(
        self,
        header: Sequence[str],
        rows: Sequence[Sequence[Cell]],
        *,
        wide: Sequence[int] = (0,),
        bold: Sequence[int] = (),
    ) -> None:
        self._rows.beginResetModel()
        self._rows.header, self._rows.rows, self._rows.bold = header, rows, bold
        self._rows.order = range(len(rows))
        self._rows.endResetModel()
        top, modes = self.horizontalHeader(), QHeaderView.ResizeMode
        top.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.resizeColumnsToContents()
        top.setStretchLastSection(not wide)
        for column in range(len(header)):
            self.setColumnWidth(column, self.columnWidth(column) + _GUTTER)
            top.setSectionResizeMode(column, modes.Stretch if column in wide else modes.Interactive)

    def _announce(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(self._rows.order[index.row()])
