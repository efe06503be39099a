"""What the window remembers from one day to the next."""

import json
from contextlib import suppress
from typing import Any, TypeVar

from fieldsearch.base.disk import replacing
from fieldsearch.base.locations import home

T = TypeVar("T")


class Preferences:
    """A damaged or unwritable file costs only the preferences."""

    def __init__(self) -> None:
        self._path = home() / "window.json"
        self._values: dict[str, Any] = {}
        with suppress(OSError, ValueError, TypeError):
            self._values = dict(json.loads(self._path.read_text("utf-8")))

    def get(self, key: str, default: T) -> T:
        value = self._values.get(key)
        return value if type(value) is type(default) else default

    def set(self, key: str, value: object) -> None:
        self._values[key] = value

    def recent(self, key: str) -> list[str]:
        return [each for each in self.get(key, list[object]()) if isinstance(each, str)]

    def add_recent(self, key: str, value: str, most: int) -> None:
        self.set(key, list(dict.fromkeys([value, *self.recent(key)]))[:most])

    def save(self) -> None:
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path) as scratch:
                scratch.write_text(json.dumps(self._values, indent=1), "utf-8")
