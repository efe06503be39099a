"""Showing a plot, and saving it as a drawing or a picture."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QByteArray, QRectF, QSize, Qt
from PySide6.QtGui import QImage, QImageWriter, QPainter, QPaintEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QFrame, QScrollArea, QWidget

from fieldsearch.base.disk import exporting
from fieldsearch.base.errors import InputError
from fieldsearch.base.own_files import EXPORT_MARK
from fieldsearch.survey import outputs

# A saved picture has this many pixels for each of the drawing's, which is enough for print.
_PICTURE_SCALE = 3
_LONGEST_PICTURE_SIDE = 16_000
_MOST_ENLARGEMENT = 1.25


class _Sheet(QWidget):
    """The plot on white, as it will be printed, as wide as there is room for."""

    def __init__(self) -> None:
        super().__init__()
        self.renderer = QSvgRenderer()

    def drawn_size(self, width: int) -> QSize:
        """Return the plot's size in a sheet of this width."""
        size = self.renderer.defaultSize()
        if not self.renderer.isValid() or size.isEmpty():
            return QSize(0, 0)
        return size * min(_MOST_ENLARGEMENT, width / size.width())

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the plot, if there is one."""
        size = self.drawn_size(self.width())
        if size.isEmpty():
            return
        place = QRectF((self.width() - size.width()) / 2, 0, size.width(), size.height())
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), Qt.GlobalColor.white)
            self.renderer.render(painter, place)

    def resizeEvent(self, event: object) -> None:
        """Grow with the plot."""
        self.setMinimumHeight(self.drawn_size(self.width()).height())


class PlotView(QScrollArea):
    """One plot, which scrolls if it has many rows."""

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setAccessibleName("Plot")
        self._sheet = _Sheet()
        self.setWidget(self._sheet)

    def show_plot(self, plot: outputs.Plot | None) -> None:
        """Show a plot, or none."""
        self._sheet.renderer = _renderer_of(plot) if plot else QSvgRenderer()
        self._sheet.setMinimumHeight(self._sheet.drawn_size(self._sheet.width()).height())
        self._sheet.update()
        self.setAccessibleDescription(plot.title if plot else "")


def save_plot(plot: outputs.Plot, path: Path) -> Path:
    """Save a plot as .svg or else as .png, and return its path. Any thread may call it.

    Raises:
        InputError: The file cannot be written, or is there and is no earlier export.
    """
    if path.suffix.lower() == ".svg":
        plot.save(path)
        return path
    if path.suffix.lower() != ".png":
        path = path.with_name(f"{path.name}.png")
    renderer = _renderer_of(plot)
    size = renderer.defaultSize()
    scale = min(_PICTURE_SCALE, _LONGEST_PICTURE_SIDE / max(size.width(), size.height()))
    picture = QImage(size * scale, QImage.Format.Format_RGB32)
    picture.fill(Qt.GlobalColor.white)
    with QPainter(picture) as painter:
        renderer.render(painter)
    picture.setText("Comment", EXPORT_MARK)
    encoded = QBuffer()
    if not QImageWriter(encoded, QByteArray(b"png")).write(picture):
        raise InputError(f"{path} could not be drawn. Save the plot as .svg instead.")
    with exporting(path) as scratch:
        scratch.write_bytes(encoded.data().data())
    return path


def _renderer_of(plot: outputs.Plot) -> QSvgRenderer:
    return QSvgRenderer(QByteArray(plot.svg().encode()))
