"""Which encoding a text table is in. chardet tells; where it could be wrong, the user is asked."""

import codecs
import re
from dataclasses import dataclass

from fieldsearch.base import wording
from fieldsearch.base.errors import InputError
from fieldsearch.base.tables.input_files import InputFile

WESTERN = "windows-1252"
# The encodings that are offered, each with what a user would know it by.
ENCODINGS = {
    "utf-8": "Unicode",
    "utf-16": "Unicode",
    WESTERN: "Western European",
    "windows-1250": "Central European",
    "windows-1251": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1254": "Turkish",
    "windows-1255": "Hebrew",
    "windows-1256": "Arabic",
    "windows-1257": "Baltic",
    "windows-1258": "Vietnamese",
    "cp874": "Thai",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "mac-roman": "Western European, older Mac",
    "cp850": "Western European, MS-DOS",
    "iso-8859-2": "Central European, ISO",
    "koi8-r": "Cyrillic, KOI8",
    "cp866": "Cyrillic, MS-DOS",
}
_DETECTED = [*ENCODINGS, "ascii", "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32"]
_CHUNK_BYTES = 1 << 20
_START_BYTES = 4096
_SAMPLE_CELLS = 2000
_SAMPLE_CHUNKS = 8
_LONGEST_CELL_BYTES = 10_000
_CELL_BOUNDARY = re.compile(rb'[,;\t\r\n"]')
# On a name or two, chardet's scores are close to chance. A few plain words before them settle
# such cases as a whole table's headings would.
_PLAIN_WORDS = b" file species site date "
_EXAMPLE_LENGTH = 40
_READINGS_NAMED = 3


@dataclass(frozen=True)
class TextReading:
    """An encoding, and how some of a file's names come out in it."""

    encoding: str
    example: str


@dataclass(frozen=True)
class EncodingGuess:
    """What can be told of a file's encoding.

    Attributes:
        encoding: The one to read it in, or None if the user has to choose.
        readings: The encodings that fit, likeliest first. There are none for Unicode.
    """

    encoding: str | None
    readings: tuple[TextReading, ...] = ()


def guess_encoding(file: InputFile) -> EncodingGuess:
    """Ask chardet for a file's encoding.

    Its answer is taken for Unicode and for Western European text. Among the other code pages it
    is sometimes sure and wrong on a short table, so those are only suggested.

    Raises:
        InputError: The file is not text.
    """
    import chardet

    sample = _sample(file)
    ranked = chardet.detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=_DETECTED,
        no_match_encoding=None,
        compat_names=False,
    )
    likely = [result["encoding"] for result in ranked if result["encoding"]]
    if not likely and b"\0" in sample:
        raise InputError(f"{file} is not a table. Choose a CSV file or a workbook.")
    if likely and likely[0].startswith(("ascii", "utf")):
        return EncodingGuess("utf-8" if likely[0] == "ascii" else likely[0])
    names = sample.removeprefix(_PLAIN_WORDS)
    is_western = bool(likely) and _reads_as_western(names, likely[0])
    return EncodingGuess(WESTERN if is_western else None, _readings(names, likely))


def require_known(encoding: str) -> None:
    """Raise InputError unless this names a text encoding."""
    try:
        "".encode(encoding)
        codecs.getincrementaldecoder(encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"There is no encoding “{encoding}”. Some that there are: {', '.join(ENCODINGS)}."
        ) from None


def unknown_encoding(file: InputFile, guess: EncodingGuess, remedy: str) -> InputError:
    """Make the error that asks for a file's encoding, showing its names in the likely ones."""
    lines = [f"{file} is not in UTF-8, and its encoding cannot be told for certain. {remedy}"]
    for reading in guess.readings[:_READINGS_NAMED]:
        language = ENCODINGS[reading.encoding]
        lines.append(f"  {reading.encoding} ({language}) reads “{reading.example}”")
    return InputError("\n".join(lines))


def _sample(file: InputFile) -> bytes:
    """Collect the cells that are not plain ASCII, wherever in the file they are.

    File names and dates would drown them, and the first may be on the last row.
    """
    start = file.start(_START_BYTES)
    if b"\0" in start.rstrip(b"\0"):  # Such a file cannot be cut into cells before it is decoded.
        return start
    cells: dict[bytes, None] = {}
    chunks_used = 0
    unfinished = b""
    with file.open() as stream:
        while len(cells) < _SAMPLE_CELLS and chunks_used < _SAMPLE_CHUNKS:
            chunk = stream.read(_CHUNK_BYTES)
            if chunk and chunk.isascii() and unfinished.isascii():
                unfinished = b""
                continue
            # The file's end finishes its last cell.
            *finished, unfinished = _CELL_BOUNDARY.split(unfinished + (chunk or b"\n"))
            for cell in finished:
                if not cell.isascii() and len(cell) < _LONGEST_CELL_BYTES:
                    cells[cell.strip(b"\0\x1a")] = None
            chunks_used += 1
            if not chunk:
                break
    return _PLAIN_WORDS + b" ".join(cells) + b" "


def _reads_as_western(names: bytes, encoding: str) -> bool:
    """Say whether the names are the same in Windows-1252, and are not UTF-8 mixed with it."""
    from ftfy.badness import is_bad

    text = names.decode(encoding, "replace")
    return text == names.decode(WESTERN, "replace") and not is_bad(text)


def _readings(names: bytes, likely: list[str]) -> tuple[TextReading, ...]:
    """Read the names in every offered encoding that fits them, the likely ones first."""
    rank = {codecs.lookup(encoding).name: place for place, encoding in enumerate(likely)}
    rank.setdefault("big5", rank.get("big5hkscs", len(likely)))

    def place_of(encoding: str) -> int:
        return rank.get(codecs.lookup(encoding).name, len(likely))

    readings = []
    for encoding in sorted(ENCODINGS, key=place_of):
        if encoding.startswith("utf"):
            continue
        try:
            text = names.decode(encoding)
        except UnicodeError:
            continue
        example = wording.printable(text[:_EXAMPLE_LENGTH].strip())
        readings.append(TextReading(encoding, example))
    return tuple(readings)
