"""What a person does to the main window, beyond the keys and clicks of `User`."""

from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDropEvent

Modifier = Qt.KeyboardModifier


def colours(photos):
    return [photo.path.stem.rstrip("0123456789") for photo in photos]


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    event = QDropEvent(QPoint(), actions, data, Qt.MouseButton.LeftButton, Modifier.ShiftModifier)
    window.dropEvent(event)
    assert event.dropAction() == Qt.DropAction.CopyAction


def choose(window, submenu, text):
    menu = window.commands[submenu].menu()
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if text in action.text().replace("&", "")).trigger()
