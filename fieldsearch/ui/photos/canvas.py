"""One picture that can be zoomed and panned."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPixmap, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QFrame, QGraphicsScene, QGraphicsView

_ZOOM_STEP = 1.4
_CLOSEST_ZOOM = 16.0
# A notch of a mouse's wheel is 120, so two notches make a step.
_WHEEL_ANGLE_PER_STEP = 240
_PAN_STEPS_PER_SCREEN = 5


class Canvas(QGraphicsView):
    """The wheel zooms, dragging pans, and a double click goes in close or back to the whole."""

    zoomed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._scene = QGraphicsScene(self)
        self._item = self._scene.addPixmap(QPixmap())
        self._item.setTransformationMode(Qt.TransformationMode.SmoothTransformation)
        self._is_fitted = True
        self.setScene(self._scene)
        self.setAccessibleName("Photo")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setBackgroundBrush(QColor("#111312"))
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    @property
    def zoom(self) -> float:
        """How many of the screen's pixels show each of the picture's, across."""
        return self.transform().m11() * self.devicePixelRatioF()

    @property
    def pixmap(self) -> QPixmap:
        """The picture that is shown."""
        return self._item.pixmap()

    def show_picture(self, pixmap: QPixmap) -> None:
        """Show the whole of another picture."""
        self._item.setPixmap(pixmap)
        self._scene.setSceneRect(QRectF(pixmap.rect()))
        self.fit()

    def fit(self) -> None:
        """Show the whole picture as large as it fits, and keep it so when the size changes."""
        if not self.pixmap.isNull():
            self._is_fitted = True
            self._apply_zoom(self._fitting_zoom())
        self.zoomed.emit()

    def set_zoom(self, zoom: float) -> None:
        """Zoom to this, within limits that always allow both the fitted and the actual size."""
        if not self.pixmap.isNull():
            self._is_fitted = False
            fitting = self._fitting_zoom()
            farthest = min(fitting, 1)
            closest = max(fitting, _CLOSEST_ZOOM)
            self._apply_zoom(max(farthest, min(closest, zoom)))
        self.zoomed.emit()

    def zoom_in(self, steps: float) -> None:
        """Zoom in by some steps, or out if they are negative."""
        self.set_zoom(self.zoom * _ZOOM_STEP**steps)

    def pan(self, *, right: int = 0, down: int = 0) -> None:
        """Move the view by some steps."""
        across = self.horizontalScrollBar()
        across.setValue(across.value() + right * across.pageStep() // _PAN_STEPS_PER_SCREEN)
        upright = self.verticalScrollBar()
        upright.setValue(upright.value() + down * upright.pageStep() // _PAN_STEPS_PER_SCREEN)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zoom about the pointer."""
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorUnderMouse)
        self.zoom_in(event.angleDelta().y() / _WHEEL_ANGLE_PER_STEP)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorViewCenter)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Go in close on the clicked place, or back to the whole picture."""
        clicked = self.mapToScene(event.position().toPoint())
        if self._is_fitted:
            self.set_zoom(max(1, 2 * self.zoom))
        else:
            self.fit()
        self.centerOn(clicked)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Keep a fitted picture fitted."""
        super().resizeEvent(event)
        if self._is_fitted:
            self.fit()

    def _fitting_zoom(self) -> float:
        picture = self.pixmap.size()
        room = self.viewport().size()
        scale = min(room.width() / picture.width(), room.height() / picture.height())
        return scale * self.devicePixelRatioF()

    def _apply_zoom(self, zoom: float) -> None:
        scale = zoom / self.devicePixelRatioF()
        self.setTransform(QTransform.fromScale(scale, scale))
