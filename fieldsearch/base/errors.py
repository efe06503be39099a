"""The errors that a user can act on. Each message names the thing, the cause and the remedy."""

import errno


class FieldsearchError(Exception):
    """The base of every expected failure. Its text is fit to show as it is."""


class InputError(FieldsearchError):
    """A file or folder that the user named cannot be used."""


class QueryError(FieldsearchError):
    """A query or filter cannot be answered as it stands."""


class ModelError(FieldsearchError):
    """A model is unknown, damaged or unsuitable."""


class ModelNotInstalled(ModelError):
    """A model has to be downloaded first."""


class DownloadError(FieldsearchError):
    """A download failed. What arrived is kept for the next try."""


class ServerError(FieldsearchError):
    """A server that the user named cannot be used."""


class CollectionError(FieldsearchError):
    """A collection cannot be read or written."""


class CollectionBusy(CollectionError):
    """Another job is writing to the same part of the collection."""


class Cancelled(FieldsearchError):
    """The user stopped a job. What it had finished is kept."""

    def __init__(self, message: str = "Stopped. What was finished is kept.") -> None:
        super().__init__(message)


_REMEDIES = {
    errno.ENOSPC: "Free some disk space and try again; what was finished is kept.",
    errno.EACCES: "Check its permissions, or choose another place.",
    errno.EPERM: "Check its permissions, or choose another place.",
    errno.EROFS: "Choose a place that can be written to.",
    errno.EFBIG: "The drive cannot hold a file so large. Use one that is formatted as exFAT.",
    errno.ENOENT: "Check the spelling, and that its drive is plugged in.",
}


def explain(error: BaseException) -> str | None:
    """Say what went wrong in a user's terms, or return None if the error is a fault of ours."""
    if isinstance(error, FieldsearchError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The computer ran out of memory. Close other programs and try again."
    if isinstance(error, OSError):
        subject = f"{error.filename}: " if error.filename else ""
        remedy = _REMEDIES.get(error.errno or 0, "Check the drive and try again.")
        return f"{subject}{error.strerror or error}. {remedy}"
    return None
