"""The pane that describes the current photo."""

import html
from collections.abc import Sequence

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QAction, QPainter, QPaintEvent, QTextOption
from PySide6.QtWidgets import QFrame, QStackedWidget, QTextBrowser, QWidget

from fieldsearch.collection import Collection
from fieldsearch.review import Verdict
from fieldsearch.store.photos import Photo
from fieldsearch.ui.common.background import Background
from fieldsearch.ui.common.widgets import EmptyState, Label, Line, button, column, holder
from fieldsearch.ui.photos import descriptions
from fieldsearch.ui.photos.thumbnails import ThumbnailLoader


class _Preview(QWidget):
    def __init__(self, collection: Collection, background: Background) -> None:
        super().__init__()
        self.photo: Photo | None = None
        self._thumbnails = ThumbnailLoader(collection, background, self, cache_bytes=20_000_000)
        self._thumbnails.loaded.connect(self.update)

    def sizeHint(self) -> QSize:
        return QSize(240, 190)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.photo:
            return
        box = self.size() * self.devicePixelRatioF()
        self._thumbnails.want([self.photo], (box.width(), box.height()))
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), self.palette().alternateBase())
            if (thumbnail := self._thumbnails.get(self.photo)) and thumbnail.pixmap:
                target, fit = QRect(self.rect()), Qt.AspectRatioMode.KeepAspectRatio
                target.setSize(thumbnail.pixmap.size().scaled(self.size(), fit))
                target.moveCenter(self.rect().center())
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawPixmap(target, thumbnail.pixmap)


class Details(QStackedWidget):
    group_wanted = Signal()

    def __init__(
        self, collection: Collection, background: Background, actions: Sequence[QAction]
    ) -> None:
        super().__init__()
        self.setMinimumWidth(220)
        self._preview, self._title = _Preview(collection, background), Line("heading")
        self._absence, self.facts = Label(role="quiet"), QTextBrowser()
        self.facts.setAccessibleName("Details of the photo")
        self.facts.setFrameShape(QFrame.Shape.NoFrame)
        self.facts.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.facts.setStyleSheet("QTextBrowser { background: transparent; }")
        self.facts.document().setDocumentMargin(0)
        page = column(
            self._preview, self._title, self._absence, (self.facts, 1), margin=12, spacing=6
        )
        self._group = button("", self.group_wanted.emit, "primary")
        page.addWidget(self._group)
        for action in actions:
            page.addWidget(control := button(action.text().replace("&", ""), action.trigger))
            action.enabledChanged.connect(control.setEnabled)
            control.setEnabled(action.isEnabled())
        nothing = EmptyState()
        nothing.tell("", "Select a photo to see its details.")
        self.addWidget(nothing)
        self.addWidget(holder(page))

    def show_photo(self, photo: Photo | None, verdict: Verdict | None = None) -> None:
        self.setCurrentIndex(int(photo is not None))
        self._preview.photo = photo
        if photo is None:
            return
        self._preview.setVisible(photo.has_file)
        self._preview.update()
        self._group.setText(f"Show all {photo.group_size:,}")
        self._group.setVisible(photo.group_size > 1)
        self._title.setText(descriptions.title(photo))
        self._absence.show_if_any(descriptions.absence(photo))
        rows = "".join(
            f"<tr><td style='white-space: nowrap; padding-right: 10px'><b>{name}</b></td>"
            f"<td style='white-space: pre-wrap'>{html.escape(value)}</td></tr>"
            for name, value in descriptions.facts(photo, verdict).items()
        )
        self.facts.setHtml(f"<table cellspacing='3'>{rows}</table>")
