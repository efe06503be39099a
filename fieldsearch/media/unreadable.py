"""The error for one file that gives no picture."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from fieldsearch.base.errors import InputError
from fieldsearch.base.skip_reasons import SkipCode

# In any format. `decoders.size_limits` has the lower limits of some.
MAX_PIXELS = 500_000_000
NOT_A_PHOTO = "It is not a photo in a format that fieldsearch reads."
_LONGEST_CAUSE = 80


class UnreadablePhoto(InputError):
    """One file that gives no picture.

    Args:
        path: The file.
        reason: The cause and the remedy, in a user's words.
        may_pass: Whether the cause lies outside the file's own bytes, so that a retry may work.
        code: The kind of cause.
    """

    def __init__(
        self, path: Path, reason: str, may_pass: bool = False, code: SkipCode = SkipCode.OTHER
    ) -> None:
        super().__init__(path, reason, may_pass, code)  # Unpickling calls the class with these.
        self.path = path
        self.reason = reason
        self.may_pass = may_pass
        self.code = code

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


def cannot_be_read(path: Path, error: OSError) -> UnreadablePhoto:
    """Return the error for a file that the system will not give."""
    reason = f"The file cannot be read: {error.strerror}. Check its drive and permissions."
    return UnreadablePhoto(path, reason, may_pass=True, code=SkipCode.UNREADABLE)


def no_frame(path: Path) -> UnreadablePhoto:
    """Return the error for a clip of which nothing can be decoded."""
    reason = "No frame of the video can be decoded. It is damaged: copy it again."
    return UnreadablePhoto(path, reason, code=SkipCode.DAMAGED)


def unfinished(path: Path) -> UnreadablePhoto:
    """Return the error for a file whose copy is not yet whole."""
    reason = "The file is still being copied, or its copy broke off. Refresh once it is whole."
    return UnreadablePhoto(path, reason, may_pass=True, code=SkipCode.UNFINISHED)


@contextmanager
def failures_explained(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into an `UnreadablePhoto`."""
    try:
        yield
    except UnreadablePhoto:
        raise
    except UnidentifiedImageError:
        reason = f"{NOT_A_PHOTO} It may be damaged."
        raise UnreadablePhoto(path, reason, code=SkipCode.DAMAGED) from None
    except Image.DecompressionBombError:
        reason = f"The picture is over {MAX_PIXELS // 1_000_000} megapixels. Save a smaller copy."
        raise UnreadablePhoto(path, reason, code=SkipCode.TOO_LARGE) from None
    except MemoryError:
        reason = "There was too little memory to decode it. Close other programs."
        raise UnreadablePhoto(path, reason, may_pass=True, code=SkipCode.OUT_OF_MEMORY) from None
    except Exception as error:  # Decoders raise all sorts on damaged files.
        cause = str(error)[:_LONGEST_CAUSE]
        reason = f"The file is damaged or cut off ({cause}). Copy it again."
        raise UnreadablePhoto(path, reason, code=SkipCode.DAMAGED) from None
