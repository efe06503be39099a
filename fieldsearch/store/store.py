"""A collection's folder, opened."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from fieldsearch.base.errors import CollectionError
from fieldsearch.base.jobs import Job
from fieldsearch.store import schema, settings, studies_file, thumbnails
from fieldsearch.store.database import DamagedDatabase, Database
from fieldsearch.store.presence import Presence
from fieldsearch.store.safety.rotating_copies import RotatingCopies, copy_before_upgrade
from fieldsearch.store.sqlite import failures
from fieldsearch.store.survey.overlay import IdentifiedLabels

DATABASE = "collection.db"
CACHE = "cache"
# It follows a space's id in the id of the space that holds the same photos' further views.
COMPANION_SUFFIX = "-views"
# Up to this size, about 40,000 photos, `collection.db` is copied after every change.
_SMALL_BYTES = 32_000_000
# A larger one is copied at most once a day.
_LARGE_COPY_SECONDS = 24 * 3600


def is_collection(folder: Path) -> bool:
    """Tell whether a folder holds a `collection.db`, sound or not."""
    return (folder / DATABASE).is_file()


def has_been_used(folder: Path) -> bool:
    """Tell whether a folder holds what only a collection with content leaves behind."""
    return any((folder / "vectors").glob("*/*.f16")) or bool(copies_of(folder).listed())


def copies_of(collection: Path) -> RotatingCopies:
    """Return the rotating copies of a collection's `collection.db`."""
    return RotatingCopies(collection / DATABASE, "photos", hours=0, days=0)


class Store:
    """Any thread may use it, and any number of processes may have the same folder open.

    Args:
        folder: The collection.
        create: Whether to start a collection if the folder never held one.

    Raises:
        DamagedDatabase: Its `collection.db` is damaged, emptied or missing.
        CollectionError: There is no collection, or its format cannot be read.
    """

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        if not failures.size_of(folder / DATABASE):
            _start(folder, create)
        self.folder = folder
        self.db = Database(folder / DATABASE)
        self.db.upgrade(schema.current_format(), partial(copy_before_upgrade, self.db))
        self.thumbnails = thumbnails.Thumbnails(folder / thumbnails.FILE)
        self.studies = studies_file.StudiesFile(folder, self.db)
        self.presence = Presence(self.db)
        # Given photo ids, it returns the labels of those that are identified. A higher layer knows
        # how identifications follow their photos, and sets it.
        self.identified_labels: Callable[[Iterable[int]], Mapping[int, IdentifiedLabels]] = (
            lambda _: {}
        )
        self._has_changed = False
        self.db.on_commit = self._note_change

    def cache_folder(self, name: str) -> Path:
        """Return the folder of one cache, which may not exist yet."""
        return self.folder / CACHE / name

    def setting(self, key: str) -> str | None:
        """Return a setting, or None if it was never made."""
        return settings.get(self.db, key)

    def set_setting(self, key: str, value: str) -> None:
        """Make or change a setting."""
        settings.put(self.db, key, value)

    def model(self) -> str | None:
        """Return the chosen model once it has indexed a photo, until then the first that has."""
        chosen = self.setting("model")
        indexed: str | None = self.db.value(
            "SELECT model FROM spaces WHERE rows > 0 AND id NOT IN reranking_spaces "
            "AND id NOT GLOB ? ORDER BY model IS ? DESC, rowid",
            f"*{COMPANION_SUFFIX}",
            chosen,
        )
        return indexed or chosen

    def keep_daily_copy(self, job: Job) -> None:
        """Copy a `collection.db` that is too large to copy on closing, if a day has passed.

        Call it at the end of a long job, where its progress shows and it can be cancelled.
        """
        copies = copies_of(self.folder)
        if not self._is_small() and copies.seconds_since_last() > _LARGE_COPY_SECONDS:
            copies.keep(self.db, job)

    def close(self) -> None:
        """Bring the rotating copies up to date, and close the databases."""
        self.thumbnails.close()
        self.studies.close()
        if self._has_changed and self._is_small():
            self._has_changed = False
            copies_of(self.folder).keep(self.db)
        self.db.close()

    def _note_change(self) -> None:
        self._has_changed = True

    def _is_small(self) -> bool:
        return failures.size_of(self.db.path) <= _SMALL_BYTES


def _start(folder: Path, create: bool) -> None:
    """Make a `collection.db` where there is none, or say why not."""
    path = folder / DATABASE
    if folder.is_file():
        raise CollectionError(f"{folder} is a file, and a collection is a folder. Name a folder.")
    if path.exists():
        failures.require_content(path)
        return  # Another process has just made it.
    if has_been_used(folder):
        raise DamagedDatabase(
            f"{folder} holds a collection, but its {DATABASE} is missing. {failures.RESTORE}"
        )
    if not create:
        raise CollectionError(
            f"There is no collection in {folder}. Check the spelling, and that its drive is "
            "plugged in. Indexing a folder of photos starts a new collection."
        )
    folder.mkdir(parents=True, exist_ok=True)
    schema.current_format().create(path)
