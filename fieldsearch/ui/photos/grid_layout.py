"""Where each photo of the grid lies. It is arithmetic, so a list of any length costs the same.

A row is a place in the list of photos, as in Qt's models. A line is a row of tiles on the screen.
"""

from dataclasses import dataclass

from PySide6.QtCore import QPoint, QRect, QSize

from fieldsearch.ui.photos import tiles

MARGIN = 8
# Qt's coordinates have 32 bits, and a window's height must still fit below this one.
HIGHEST_PIXEL = 2**31 - 2**16


@dataclass(frozen=True)
class GridLayout:
    """Cells of one size, in lines. `offset` is always how many pixels are scrolled off the top."""

    columns: int
    cell: QSize

    @classmethod
    def fitting(cls, width: int, tile_width: int, text_height: int) -> "GridLayout":
        """Fill a width with cells that are as near to `tile_width` as whole columns allow."""
        room = width - 2 * MARGIN
        columns = max(1, round(room / tile_width))
        return cls(columns, tiles.cell_size(room // columns, text_height))

    def height_of(self, photo_count: int) -> int:
        """Return the height that this many photos take, with the margins."""
        lines = (photo_count + self.columns - 1) // self.columns
        return lines * self.cell.height() + 2 * MARGIN

    def rect_of(self, row: int, offset: int) -> QRect:
        """Return a row's cell, in the viewport's coordinates."""
        line, column = divmod(row, self.columns)
        left = MARGIN + column * self.cell.width()
        top = min(HIGHEST_PIXEL, MARGIN + line * self.cell.height()) - offset
        return QRect(QPoint(left, top), self.cell)

    def row_at(self, point: QPoint, offset: int) -> int | None:
        """Return the row at a point of the viewport, or None in the margins."""
        column = (point.x() - MARGIN) // self.cell.width()
        line = (point.y() + offset - MARGIN) // self.cell.height()
        if line < 0 or not 0 <= column < self.columns:
            return None
        return line * self.columns + column

    def rows_in_view(self, offset: int, viewport_height: int, photo_count: int) -> range:
        """Return the rows of which any part can be seen."""
        top = offset - MARGIN
        first_line = max(0, top // self.cell.height())
        last_line = (top + viewport_height) // self.cell.height()
        return range(first_line * self.columns, min(photo_count, (last_line + 1) * self.columns))

    def first_row_at(self, offset: int) -> int:
        """Return the first row of the line that is at the top."""
        return offset // self.cell.height() * self.columns

    def offset_of(self, row: int) -> int:
        """Return the offset that brings a row's line to the top."""
        return min(HIGHEST_PIXEL, row // self.columns * self.cell.height())
