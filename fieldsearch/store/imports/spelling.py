"""One spelling for paths and for the names of sites, by which they are compared."""

import unicodedata
from functools import lru_cache
from pathlib import PurePath


def folded(text: str) -> str:
    """Return one spelling of a path, whatever its slashes, letter case and Unicode form."""
    return unicodedata.normalize("NFC", text.replace("\\", "/")).casefold()


def path_parts(path: str | PurePath) -> list[str]:
    """Return the folded names that make up a path."""
    return [part for part in folded(str(path)).split("/") if part not in ("", ".")]


def path_key(path: str | PurePath) -> str:
    """Return a path's folded names joined by slashes, with none at either end."""
    return "/".join(path_parts(path))


def is_within(key: str, outer: str) -> bool:
    """Say whether one `path_key` is at or below another. Every path is within the empty one."""
    return not outer or key == outer or key.startswith(f"{outer}/")


def ends_with(key: str, tail: str) -> bool:
    """Say whether the last names of one `path_key` are another."""
    return key == tail or key.endswith(f"/{tail}")


def parent_of(key: str) -> str:
    """Return the `path_key` of the folder above."""
    return key.rpartition("/")[0]


@lru_cache(maxsize=20_000)
def name_key(name: str) -> str:
    """Return one spelling of a name, whatever its letter case, spaces and underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").casefold().split())
