"""A collection's folder, opened."""

from pathlib import Path

from fieldsearch.base.disk import replacing, require_space
from fieldsearch.base.errors import CollectionError
from fieldsearch.store import schema
from fieldsearch.store.database import Database
from fieldsearch.store.presence import Presence
from fieldsearch.store.studies_file import StudiesFile
from fieldsearch.store.thumbnails import Thumbnails

DATABASE = "collection.db"


def is_collection(folder: Path) -> bool:
    return (folder / DATABASE).is_file()


class Store:
    """Any thread may use it, and any number of processes may have the same folder open."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        if not is_collection(folder):
            _prepare(folder, create)
        self.folder = folder
        self.db = Database(folder / DATABASE)
        try:
            self.db.upgrade(
                schema.FORMAT, schema.migrate, self._back_up_format, oldest=schema.OLDEST_FORMAT
            )
        except BaseException:
            self.db.close()
            raise
        self.thumbnails = Thumbnails(folder / "thumbnails.db")
        self.studies = StudiesFile(folder)
        self.presence = Presence(self.db)

    def cache_folder(self, name: str) -> Path:
        return self.folder / "cache" / name

    def setting(self, key: str) -> str | None:
        value: str | None = self.db.value("SELECT value FROM settings WHERE key = ?", key)
        return value

    def model(self) -> str | None:
        """The chosen model once it has indexed a photo, and until then the first that has."""
        sql = (
            "SELECT model FROM spaces WHERE rows > 0 AND id NOT IN reranking_spaces "
            "ORDER BY model IS ? DESC, rowid"
        )
        chosen = self.setting("model")
        return str(self.db.value(sql, chosen) or "") or chosen

    def set_setting(self, key: str, value: str) -> None:
        self.db.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", key, value)

    def close(self) -> None:
        self.thumbnails.close()
        self.studies.close()
        self.db.close()

    def _back_up_format(self, version: int) -> None:
        """Before a migration. Vectors need no copy, as they are only ever appended to."""
        folder = self.folder / "backups" / f"format-{version}"
        require_space(folder, self.db.path.stat().st_size, "The backup before an upgrade")
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / DATABASE) as scratch:
            self.db.copy_to(scratch, lambda _: None)


def _prepare(folder: Path, create: bool) -> None:
    if folder.is_file():
        raise CollectionError(f"{folder} is a file, and a collection is a folder. Name a folder.")
    if not create:
        raise CollectionError(
            f"There is no collection in {folder}. Check the spelling, and that its drive is "
            "plugged in. Indexing a folder of photos starts a new collection."
        )
    if (folder / "vectors").is_dir() and any((folder / "vectors").glob("*/*.f16")):
        raise CollectionError(
            f"{folder} holds a collection's vectors, but its {DATABASE} is missing. "
            "Put that file back, or choose another folder and copy any studies.db into that."
        )
    folder.mkdir(parents=True, exist_ok=True)
