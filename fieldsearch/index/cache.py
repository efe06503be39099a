"""Cache files that are never trusted without their checksum, and never overwritten.

Each file has a name of its own, and a manifest in SQLite lists the current ones. Switching the
manifest is atomic, and a process that has the old files mapped can go on using them.
"""

import json
import secrets
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash

from fieldsearch.base.disk import sync_file
from fieldsearch.store.vectors import Space

Manifest = dict[str, Any]


class DamagedCache(Exception):
    """A cache file is missing or is not what was written."""


class Cache:
    def __init__(self, space: Space, kind: str) -> None:
        self._db, self._key = space.store.db, (space.id, kind)
        self._kind = kind
        self.folder = space.store.cache_folder(space.id)

    def manifest(self) -> Manifest | None:
        """The current manifest, whose `files` maps names to checksums."""
        sql = "SELECT manifest FROM caches WHERE space_id = ? AND kind = ?"
        text = self._db.value(sql, *self._key)
        return json.loads(text) if text else None

    def is_present(self, manifest: Manifest) -> bool:
        return all((self.folder / name).is_file() for name in manifest["files"])

    def sound_manifest(self) -> Manifest | None:
        manifest = self.manifest()
        try:
            if manifest:
                verify(self.folder, manifest)
        except DamagedCache:
            return None
        return manifest

    def new_file(self, suffix: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / f"{self._kind}-{secrets.token_hex(8)}{suffix}"

    def publish(self, manifest: Manifest, names: list[str]) -> Manifest:
        """Make `names` the current files, and delete this cache's others."""
        known = manifest.get("files", {})
        for name in set(names) - set(known):
            sync_file(self.folder / name)
        files = {name: known.get(name) or _checksum(self.folder / name) for name in names}
        manifest = {**manifest, "files": files}
        sql = "INSERT OR REPLACE INTO caches VALUES (?, ?, ?)"
        self._db.run(sql, *self._key, json.dumps(manifest))
        for path in self.folder.glob(f"{self._kind}-*"):
            if path.name not in files:
                with suppress(OSError):  # Windows keeps a mapped file. It goes next time.
                    path.unlink()
        return manifest

    def withdraw(self, manifest: Manifest) -> None:
        """Mark a damaged cache for rebuilding, unless a new one has taken its place."""
        sql = "DELETE FROM caches WHERE space_id = ? AND kind = ? AND manifest = ?"
        self._db.run(sql, *self._key, json.dumps(manifest))


def verify(folder: Path, manifest: Manifest, skip: Container[str] = ()) -> None:
    for name, checksum in manifest["files"].items():
        try:
            sound = name in skip or _checksum(folder / name) == checksum
        except OSError:
            sound = False
        if not sound:
            raise DamagedCache(name)


def needs_new_projection(manifest: Manifest, rows: int, can_probe: bool) -> bool:
    """A projection fitted to under half of the photos may not suit the rest."""
    return bool(rows > 2 * manifest["fitted_rows"] or (can_probe and not manifest["probed"]))


def _checksum(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()
