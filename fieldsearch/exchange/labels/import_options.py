"""The user's choices for one import."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables import TableOptions
from fieldsearch.base.tables.encodings import require_known
from fieldsearch.exchange.labels.cells import DATE_ORDERS
from fieldsearch.exchange.labels.meanings import parse_meaning


@dataclass(frozen=True)
class ImportOptions:
    """How to read a file of labels or sites.

    Attributes:
        columns: The heading to read each field from. An empty one leaves the field out.
        inside: The folder whose photos alone may be matched.
        threshold: The least confidence of a detection.
        date_order: "dmy" or "mdy".
        encoding: The encoding of a text file, such as "windows-1250".
        sheet: The sheet of a workbook, or the name of a file in a zip.
        meanings: What some labels mean, each as the value of a `Meaning`.

    Raises:
        InputError: A choice is not one of those that there are.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    inside: Path | None = None
    threshold: float | None = None
    date_order: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    meanings: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"There is no date order {self.date_order!r}. Choose dmy or mdy.")
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(f"The threshold is {self.threshold}. Choose one from 0 to 1.")
        if self.encoding:
            require_known(self.encoding)
        for word in self.meanings.values():
            parse_meaning(word)

    @property
    def table(self) -> TableOptions:
        """The choices that concern any table."""
        return TableOptions(self.encoding, self.sheet)
