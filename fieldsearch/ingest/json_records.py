"""The records of a COCO-style JSON file, streamed, in whatever order its lists come."""

import re
from collections.abc import Iterator
from typing import IO, Any

from fieldsearch.errors import InputError

MAX_DEPTH = 32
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


def records(stream: IO[bytes], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of each top-level list, with that list's key. Nested values are left out."""
    import ijson

    depth, section, key = 0, "", ""
    record: dict[str, Any] = {}
    try:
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
                    raise InputError(
                        f"{name} is nested over {MAX_DEPTH} deep. Is it the right file?"
                    )
            elif event == "end_map" or event == "end_array":
                depth -= 1
                if depth == 2 and event == "end_map":
                    yield section, record
            elif depth == 3:
                record[key] = value
    except (ijson.JSONError, UnicodeDecodeError) as error:
        cause = str(error).strip().partition("\n")[0][:100]
        raise InputError(
            f"{name} is cut off or is not JSON ({cause}). Download it again."
        ) from None
