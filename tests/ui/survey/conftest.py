import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from fieldsearch.survey import Survey
from tests.support import making

# Each event's folder, colour, day, and number of frames.
EVENTS = [
    ("ford", "red", 1, 2),
    ("ford", "green", 2, 1),
    ("ford", "blue", 3, 2),
    ("ridge", "red", 4, 1),
    ("ridge", "green", 5, 2),
]


class Surveyor:
    """A user at the window of a small survey. Keys go to whatever has the focus."""

    def __init__(self, user, collection, cards):
        self.user = user
        self.cards = cards
        self.survey = Survey(collection)
        self.window = user.window
        self.page = user.page
        self.feature = user.window.features.survey

    def command(self, name):
        self.window.commands[name].trigger()

    def start_identifying(self):
        self.command("identify")
        self.settle()

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.user.press(QApplication.focusWidget(), key, modifier)
        self.settle()

    def type(self, text):
        for letter in text:
            self.press(Qt.Key.Key_Return if letter == "\n" else letter)

    def settle(self):
        for _ in ("the write", "the reads that follow it"):
            saved = []
            self.feature.state.after_saving(lambda saved=saved: saved.append(True))
            self.user.wait(lambda saved=saved: saved and not self.feature.identifier.is_busy)

    def dialog(self, kind):
        def shown():
            return [one for one in self.window.findChildren(kind) if one.isVisible()]

        self.user.wait(shown)
        [dialog] = shown()
        self.user.activate(dialog)
        return dialog

    def on_disk(self):
        """Return each photo's identification, in order of name, with "-" for none."""
        photos = sorted(self.survey.collection.photos(), key=lambda photo: photo.path)
        found = self.survey.identifications_of(photos)
        return [found[photo.id].describe() if photo.id in found else "-" for photo in photos]

    def on_tiles(self):
        shown = self.page.grid.photos.identifications
        photos = sorted(self.user.shown(), key=lambda photo: photo.path)
        return [(photo.id in shown and shown[photo.id].text) or "-" for photo in photos]


def cells(table):
    model = table.model()
    return [
        [model.index(row, column).data() for column in range(model.columnCount())]
        for row in range(model.rowCount())
    ]


@pytest.fixture
def surveyor(user, collection, tmp_path):
    """The window on eight photos of five events, with three species, of which two have keys."""
    cards = tmp_path / "cards"
    for site, colour, day, frames in EVENTS:
        for frame in range(frames):
            path = cards / site / f"{day}{frame}.jpg"
            taken = f"2024:05:0{day} 0{day}:00:0{frame}"
            making.photo(path, colour, seed=10 * day + frame, taken=taken)
    collection.add(cards)
    species = Survey(collection).species
    species.add("red deer", "Cervus elaphus", key="d", phrase="red")
    species.add("roe deer", "Capreolus capreolus", phrase="green")
    species.add("yak", "Bos grunniens", key="y", phrase="blue")
    user.start(collection.folder)
    user.wait_for_photos(8)
    person = Surveyor(user, collection, cards)
    person.settle()
    return person
