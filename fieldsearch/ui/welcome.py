"""The first screen, shown while the collection has no photos."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QLabel, QWidget

from fieldsearch.ui.common import theme
from fieldsearch.ui.common.widgets import Label, button, caption, clear, column, holder, row, tip

_RECENT_SHOWN = 3


class Welcome(QWidget):
    def __init__(
        self, add: QAction, others: list[QAction], open_recent: Callable[[Path], None]
    ) -> None:
        super().__init__()
        self._open_recent = open_recent
        logo = QLabel()
        logo.setPixmap(theme.icon().pixmap(72, 72))
        title = Label("Find photos by plain language", "title")
        invitation = Label("Drop a folder of photos here", "heading")
        promise = Label("Your photos stay where they are, and are never changed.", "quiet")
        self.download = Label(role="quiet")
        for label in (logo, title, invitation, promise, self.download):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        choose = button("Choose a folder…", add.trigger, "primary")
        zone = QFrame()
        zone.setProperty("role", "drop")
        zone.setLayout(column(invitation, promise, row(None, choose, None), margin=28, spacing=10))
        links = (button(a.text().replace("&", ""), a.trigger, "link") for a in others)
        self._recent = row()
        page = holder(
            column(
                logo,
                title,
                zone,
                self.download,
                row(None, *links, None),
                row(None, self._recent, None),
                spacing=14,
            )
        )
        page.setFixedWidth(640)
        self.setLayout(column(None, row(None, page, None), None))
        self.setFocusProxy(choose)

    def show_recent(self, folders: list[Path]) -> None:
        clear(self._recent)
        if folders:
            self._recent.addWidget(Label("Recent:", "quiet", wrap=False))
        for folder in folders[:_RECENT_SHOWN]:
            link = button(caption(folder.name, 24), partial(self._open_recent, folder), "link")
            link.setToolTip(tip(str(folder)))
            self._recent.addWidget(link)
