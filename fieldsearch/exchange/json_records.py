"""The records of a large JSON file, one at a time, in whatever order its lists come."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError
from fieldsearch.base.tables.input_files import InputFile

MAX_DEPTH = 32
MAX_BYTES = 8_000_000_000
MAX_RECORD_BYTES = 16_000_000
# json.detect_encoding looks at this many.
_ENCODING_BYTES = 4
_START_BYTES = 4096
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')
# Python writes these for missing numbers, although JSON has no such words.
_NOT_A_NUMBER = re.compile(r'((?<!\\)"\s*:\s*)(?:NaN|-?Infinity)(?=\s*[,}])')
# A record is an object, in a list, in the outermost object.
_RECORD_DEPTH = 3


def is_json(file: InputFile) -> bool:
    """Say whether a file is named as JSON or begins as JSON does."""
    start = file.start(_START_BYTES)
    text = start.decode(json.detect_encoding(start), "replace")
    return file.suffix == ".json" or bool(_JSON_START.match(text))


def items(file: InputFile, encoding: str | None = None) -> Iterator[tuple[str, Any]]:
    """Yield each object or list in a top-level list, and each other top-level object, whole.

    Args:
        file: The JSON file.
        encoding: Its encoding, if that is not Unicode.

    Yields:
        The top-level key in lower case, and the value. In a file that is one list, the key is "".

    Raises:
        InputError: The file is not JSON, or is past a limit of size or depth.
    """
    import ijson

    file.require_at_most(MAX_BYTES)
    name = str(file)
    # The open containers: None for those that are streamed, and the rest as they are built.
    opened: list[Any] = []
    section = ""
    key = ""
    with file.open() as stream, _errors_explained(name, "Export it again."):
        feed = _ParserFeed(stream, name, encoding)
        for event, value in ijson.basic_parse(feed, use_float=True):
            if event == "map_key":
                key = value
                if len(opened) == 1:
                    section = value.lower()
            elif event == "start_map" or event == "start_array":
                is_top_level_list = len(opened) == 1 and section and event == "start_array"
                if not opened or is_top_level_list:
                    opened.append(None)
                    continue
                container: Any = {} if event == "start_map" else []
                _put(opened[-1], key, container)
                opened.append(container)
                if len(opened) > MAX_DEPTH:
                    raise _too_deep(name)
            elif event == "end_map" or event == "end_array":
                finished = opened.pop()
                if finished is not None and opened[-1] is None:
                    feed.end_record()
                    yield section, finished
            elif opened:
                _put(opened[-1], key, value)


def records(stream: IO[bytes], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each object in a top-level list, without its nested values. It is faster than `items`.

    Args:
        stream: The JSON, which need not be seekable.
        name: What to call it in errors.

    Yields:
        The list's key in lower case, and the object.

    Raises:
        InputError: The file is not JSON, or is past a limit of size or depth.
    """
    import ijson

    depth = 0
    section = ""
    key = ""
    record: dict[str, Any] = {}
    with _errors_explained(name, "Download it again."):
        feed = _ParserFeed(stream, name, None)
        for event, value in ijson.basic_parse(feed, use_float=True):
            if event == "map_key":
                key = value
                if depth == 1:
                    section = value.lower()
            elif event == "start_map" or event == "start_array":
                depth += 1
                if depth == _RECORD_DEPTH:
                    record = {}
                elif depth > MAX_DEPTH:
                    raise _too_deep(name)
            elif event == "end_map" or event == "end_array":
                depth -= 1
                if depth == _RECORD_DEPTH - 1 and event == "end_map":
                    feed.end_record()
                    yield section, record
            elif depth == _RECORD_DEPTH:
                record[key] = value


class _ParserFeed:
    """Gives the parser UTF-8 with null for NaN, and refuses a record that is too large."""

    def __init__(self, stream: IO[bytes], name: str, encoding: str | None) -> None:
        start = stream.read(_ENCODING_BYTES)
        self._stream = stream
        self._name = name
        self._decoder = codecs.getincrementaldecoder(encoding or json.detect_encoding(start))()
        self._unsent = self._decoder.decode(start).removeprefix("\ufeff")
        self._bytes_in_record = 0

    def end_record(self) -> None:
        """Start counting bytes anew."""
        self._bytes_in_record = 0

    def read(self, size: int) -> bytes:
        """Return about `size` bytes, and none only at the end."""
        ready = ""
        while size and not ready:
            chunk = self._stream.read(size)
            self._count(len(chunk))
            text = self._unsent + self._decoder.decode(chunk, final=not chunk)
            # Cutting after a comma never parts a key from its value.
            cut = text.rfind(",") + 1 if chunk else len(text)
            ready = text[:cut]
            self._unsent = text[cut:]
            if not chunk:
                break
        if "NaN" in ready or "Infinity" in ready:
            ready = _NOT_A_NUMBER.sub(r"\1null", ready)
        return ready.encode()

    def _count(self, size: int) -> None:
        self._bytes_in_record += size
        if self._bytes_in_record > MAX_RECORD_BYTES:
            raise InputError(
                f"{self._name} has a record of over {wording.size(MAX_RECORD_BYTES)}. Is it the "
                "right file?"
            )


def _put(container: Any, key: str, value: Any) -> None:
    if isinstance(container, dict):
        container[key] = value
    elif container is not None:
        container.append(value)


def _too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested over {MAX_DEPTH} deep. Is it the right file?")


@contextmanager
def _errors_explained(name: str, remedy: str) -> Iterator[None]:
    import ijson

    try:
        yield
    except UnicodeError:
        raise InputError(f"{name} is not in the encoding UTF-8, as JSON is. {remedy}") from None
    except ijson.JSONError as error:
        cause = str(error).strip().partition("\n")[0][:100]
        raise InputError(f"{name} is cut off or is not JSON ({cause}). {remedy}") from None
