"""The collection, the work and the truth for `benchmarks.faults`."""

import hashlib
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fieldsearch import Collection, install_model
from fieldsearch.base.errors import InputError
from fieldsearch.maintenance.restore import restore
from fieldsearch.review import Study
from tests.support import making, tiny_model
from tests.support.server import Server

STUDY = "faults"
_FRAMES = 6
# The frames are one burst, so that nothing but their pixels tells them apart.
_TAKEN = "2024:05:01 10:00:00"
_VERDICTS = ("yes", "no", "unsure")

# Each verdict's note is its own. These map a picture's digest to the verdict and note on it.
Verdicts = dict[str, str]
# Is told of a verdict before it is given, and again, with True, once `judge` has returned.
Witness = Callable[[str, str, bool], object]


def install_tiny_model(home: Path) -> None:
    """Install the tests' model from a server on this computer."""
    hub = Server()
    hub.files = tiny_model.publish(home)
    os.environ.update(HF_ENDPOINT=hub.address, NO_PROXY="127.0.0.1")
    install_model(tiny_model.KEY)
    hub.close()


def digest(path: Path) -> str:
    """Name a photo by its content."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


@dataclass(frozen=True)
class Scene:
    """A card of photos on one drive, and a collection of them on another."""

    root: Path

    @property
    def photo_drive(self) -> Path:
        """The folder that stands for the photos' drive."""
        return self.root / "photo drive"

    @property
    def collection_drive(self) -> Path:
        """The folder that stands for the drive of the collection and its backup."""
        return self.root / "collection drive"

    @property
    def collection(self) -> Path:
        """The collection's folder."""
        return self.collection_drive / "collection"

    @property
    def backup(self) -> Path:
        """Where the backup goes."""
        return self.collection_drive / "backup"

    @property
    def card(self) -> Path:
        """The folder of photos."""
        return self.photo_drive / "card"

    @property
    def moved_card(self) -> Path:
        """Where that folder is moved before a relink."""
        return self.photo_drive / "renamed card"

    @property
    def labels(self) -> Path:
        """The table of labels to import."""
        return self.photo_drive / "labels.csv"

    def frame(self, number: int) -> Path:
        """Return the file on the card that has this number."""
        return self.card / f"IMG_{number:04}.jpg"

    def make(self) -> None:
        """Index the card, and judge every frame."""
        for number in range(_FRAMES):
            colour = list(tiny_model.COLOURS)[number % len(tiny_model.COLOURS)]
            making.photo(self.frame(number), colour, seed=number, taken=_TAKEN)
        rows = [(self.frame(number).name, f"Species {number}") for number in range(_FRAMES)]
        making.table(self.labels, ("file", "species"), rows)
        with Collection(self.collection) as collection:
            collection.add(self.card, precision="fp32")
            Study(collection, STUDY, create=True)
            _judge(collection, lambda *_: None, sitting=1)

    def prepare(self, operation: str) -> None:
        """Change the photos as the user did before this work."""
        if operation == "indexing":
            # Each frame takes the next one's name, and new photos arrive.
            for number in reversed(range(_FRAMES)):
                self.frame(number).rename(self.frame(number + 1))
            for number in (0, _FRAMES + 1, _FRAMES + 2):
                making.photo(self.frame(number), seed=100 + number, taken=_TAKEN)
        elif operation == "relink":
            self.card.rename(self.moved_card)

    def work(self, operation: str, witness: Witness) -> None:
        """Open the collection, do one of `OPERATIONS`, and close it."""
        with Collection(self.collection, create=False) as collection:
            if operation == "judging":
                _judge(collection, witness, sitting=2)
            else:
                _REPEATABLE[operation](collection, self)

    def recover(self, operation: str) -> None:
        """Do what the messages tell a user to do, and finish the work that was cut off."""
        restore(self.collection)
        with Collection(self.collection, create=False) as collection:
            try:
                if operation in _REPEATABLE:
                    _REPEATABLE[operation](collection, self)
            except InputError:
                if not self._is_done(operation, collection):
                    raise
            collection.refresh(precision="fp32")
            if problems := collection.check().problems:
                raise AssertionError(problems)
            searched = collection.search("red").coverage
            if searched.waiting:
                raise AssertionError(searched.describe())

    def _is_done(self, operation: str, collection: Collection) -> bool:
        if operation == "relink":
            return collection.status().folders == [self.moved_card]
        return operation == "backup" and self.backup.exists()

    def reset_from(self, saved: Path) -> None:
        """Put back the files as they were saved."""
        shutil.rmtree(self.root)
        shutil.copytree(saved, self.root)


def verdicts_in(folder: Path) -> Verdicts:
    """Read a collection's verdicts, each by the content of the file that is shown for it."""
    with Collection(folder, create=False) as collection:
        found = {}
        for photo_id, verdict in Study(collection, STUDY).verdicts().items():
            photo = collection.photo(photo_id)
            if photo.can_be_opened:
                found[digest(photo.path)] = f"{verdict.verdict}: {verdict.note}"
        return found


def _judge(collection: Collection, witness: Witness, sitting: int) -> None:
    study = Study(collection, STUDY)
    for number, photo in enumerate(sorted(collection.photos(), key=lambda photo: photo.path)):
        verdict = _VERDICTS[(number + sitting) % len(_VERDICTS)]
        note = f"frame {number}, sitting {sitting}"
        picture = digest(photo.path)
        witness(picture, f"{verdict}: {note}", False)
        study.judge(photo.id, verdict, note=note)
        witness(picture, f"{verdict}: {note}", True)


_REPEATABLE: dict[str, Callable[[Collection, Scene], object]] = {
    "indexing": lambda collection, scene: collection.add(scene.card, precision="fp32"),
    "importing": lambda collection, scene: collection.import_labels(scene.labels),
    "backup": lambda collection, scene: collection.backup(scene.backup),
    "relink": lambda collection, scene: collection.relink(scene.card, scene.moved_card),
}
OPERATIONS = ("indexing", "judging", "importing", "backup", "relink")
