"""Taking the values that scripts pass to the library, or refusing them clearly."""

import operator
from typing import Any

from fieldsearch.base.errors import QueryError

# SQLite's integers have 64 bits, so no id is larger.
_LARGEST = 2**62


def whole_number(value: Any, noun: str) -> int:
    """Return a Python or numpy integer as an `int`.

    A float is taken if it is whole, since a column of ids with a gap in it becomes floats.

    Args:
        value: What the caller was given.
        noun: What it stands for, such as "photo's id", for the error's message.

    Raises:
        QueryError: It is no whole number, or is too large for an id.
    """
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    try:
        number = operator.index(value)
    except TypeError:
        raise QueryError(f"The {noun} is {value!r}. Give a whole number.") from None
    if abs(number) > _LARGEST:
        raise QueryError(f"The {noun} is {number}, which is far too large. Check it.")
    return number
