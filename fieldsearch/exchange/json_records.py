"""The records of a COCO-style JSON file, streamed, in whatever order its lists come."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError

MAX_DEPTH, MAX_BYTES = 32, 8_000_000_000
_MAX_RUN_BYTES = 16_000_000
# Python writes these for missing numbers, although JSON has no such words.
_NOT_A_NUMBER = re.compile(rb'((?<!\\)"\s*:\s*)(?:NaN|-?Infinity)(?=\s*[,}])')


class _Cleaned:
    """A stream without a byte-order mark, and with null for NaN."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name = stream, name
        self._rest = stream.read(3).removeprefix(b"\xef\xbb\xbf")

    def read(self, size: int) -> bytes:
        data = b""
        while size and not data:
            more = self._stream.read(size)
            # Cutting after a comma never parts a key from its value.
            data = self._rest + more
            cut = data.rfind(b",") + 1 if more else len(data)
            data, self._rest = data[:cut], data[cut:]
            if len(self._rest) > _MAX_RUN_BYTES:
                raise InputError(f"{self._name} has a value of over 16 MB. Is it the right file?")
            if not more:
                break
        return _NOT_A_NUMBER.sub(rb"\1null", data) if b"NaN" in data or b"Inf" in data else data


def items(path: Path) -> Iterator[tuple[str, Any]]:
    """Each item of each top-level list, and each other top-level value, whole and with its key.

    The items of a file that is one list have the key "".
    """
    import ijson

    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {wording.size(MAX_BYTES)}. Is it the right file?")
    # What is open: None for the containers that are streamed, and the rest as they are built.
    opened: list[Any] = []
    section, key = "", ""
    with open(path, "rb") as file, _explained(str(path), "Export it again."):
        wide = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        stream: Any = codecs.EncodedFile(file, "utf-8", "utf-16") if wide else file
        for event, value in ijson.basic_parse(_Cleaned(stream, str(path)), use_float=True):
            if event == "map_key":
                key = value
                section = value.lower() if len(opened) == 1 else section
            elif event == "end_map" or event == "end_array":
                if (done := opened.pop()) is not None and opened[-1] is None:
                    yield section, done
            else:
                if starts := event == "start_map" or event == "start_array":
                    streamed = not opened or (len(opened) == 1 and section and event != "start_map")
                    value = None if streamed else {} if event == "start_map" else []
                if opened and isinstance(opened[-1], dict):
                    opened[-1][key] = value
                elif opened and opened[-1] is not None:
                    opened[-1].append(value)
                if starts:
                    opened.append(value)
                    if len(opened) > MAX_DEPTH:
                        raise _too_deep(str(path))


def _too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested over {MAX_DEPTH} deep. Is it the right file?")


@contextmanager
def _explained(name: str, remedy: str) -> Iterator[None]:
    import ijson

    try:
        yield
    except (ijson.JSONError, UnicodeError) as error:
        cause = str(error).strip().partition("\n")[0][:100]
        raise InputError(f"{name} is cut off or is not JSON ({cause}). {remedy}") from None


def records(stream: IO[bytes], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of each top-level list, with that list's key. Nested values are left out."""
    import ijson

    depth, section, key = 0, "", ""
    record: dict[str, Any] = {}
    with _explained(name, "Download it again."):
        for event, value in ijson.basic_parse(_Cleaned(stream, name), use_float=True):
            if event == "map_key":
                key = value
                if depth == 1:
                    section = value.lower()
            elif event == "start_map" or event == "start_array":
                depth += 1
                if depth == 3:
                    record = {}
                elif depth > MAX_DEPTH:
                    raise _too_deep(name)
            elif event == "end_map" or event == "end_array":
                depth -= 1
                if depth == 2 and event == "end_map":
                    yield section, record
            elif depth == 3:
                record[key] = value
