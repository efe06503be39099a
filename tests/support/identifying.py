"""A small trap survey to identify."""

import pytest

from fieldsearch.survey import Survey
from tests.support import survey as trap_folders

FRAMES = {
    "cam1/a1.jpg": "2023-06-01 12:00:00",
    "cam1/a2.jpg": "2023-06-01 12:00:05",
    "cam1/a3.jpg": "2023-06-01 12:00:10",
    "cam1/b1.jpg": "2023-06-05 03:00:00",
    "cam2/c1.jpg": "2023-06-02 20:00:00",
    "cam2/c2.jpg": "2023-06-02 20:00:02",
}


class Traps(trap_folders.Survey):
    """Two cameras with three events: a1 to a3, b1, and c1 and c2. Photos go by those names."""

    @property
    def survey(self):
        return Survey(self.collection, "first")

    def path(self, name):
        return next(self.folder.rglob(f"{name}.jpg"))

    def id(self, name):
        return next(photo.id for photo in self.collection.photos() if photo.path.stem == name)

    def names(self, photo_ids):
        return [self.collection.photo(photo_id).path.stem for photo_id in photo_ids]

    def passing(self, filters):
        return sorted(photo.path.stem for photo in self.collection.photos(filters))

    def shown(self, field):
        """Return a field of each photo that has it."""
        photos = [photo for photo in self.collection.photos() if not photo.offline]
        return {photo.path.stem: value for photo in photos if (value := getattr(photo, field))}


@pytest.fixture
def traps(collection, tmp_path):
    made = Traps(collection, tmp_path / "traps")
    made.index(FRAMES)
    return made
