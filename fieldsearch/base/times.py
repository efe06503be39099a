"""The sources of a photo's time, in the order in which they are believed."""

from enum import StrEnum


class TimeSource(StrEnum):
    """Where a photo's time came from, the most trusted first. The values are stored."""

    IMPORT = "import"
    SIDECAR = "sidecar"
    CORRECTED_CAMERA = "corrected camera"
    CAMERA = "camera"
    FILE_NAME = "file name"
    UTC_AND_POSITION = "utc and position"
    UTC_DATE = "utc date"
