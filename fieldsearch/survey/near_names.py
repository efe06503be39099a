"""Telling a mistyped name from a new one."""

import difflib
from collections.abc import Iterable, Sequence

from fieldsearch.store.imports.spelling import name_key

# From this length on, a name with two slips is still taken for a typo.
_LONG_NAME = 11
# Comparing spellings takes quadratic time, so only this much of a name is compared.
_COMPARED_CHARACTERS = 100
_MOST_HINTS = 3


def typos_of(name: str, known: Iterable[str]) -> list[str]:
    """Return the known names that differ from one by a slip of the keys, or by a plural's s."""
    typed = _letters(name)
    allowed = 2 if len(typed) >= _LONG_NAME else 1
    return [
        other
        for other in known
        if abs(len(_letters(other)) - len(typed)) <= allowed
        and _slips(typed, _letters(other)) <= allowed
    ]


def nearest(name: str, known: Sequence[str]) -> list[str]:
    """Return a few known names that contain one or are spelt much like it."""
    typed = name_key(name)[:_COMPARED_CHARACTERS]
    by_key = {name_key(other): other for other in known}
    keys = difflib.get_close_matches(typed, by_key, _MOST_HINTS, cutoff=0.7)
    keys += [key for key in by_key if typed and typed in key]
    return [by_key[key] for key in dict.fromkeys(keys)][:_MOST_HINTS]


def hint(similar: Sequence[str]) -> str:
    """Return a sentence that offers some names."""
    if not similar:
        return "Check the spelling."
    return f"Did you mean {' or '.join(similar[:_MOST_HINTS])}?"


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name_key(name)))[:_COMPARED_CHARACTERS]


def _slips(first: str, second: str) -> int:
    """Count the letters to add, drop, change or swap with a neighbour, to turn one into another."""
    rows = [list(range(len(second) + 1))]
    for i, ours in enumerate(first, start=1):
        row = [i]
        for j, theirs in enumerate(second, start=1):
            slips = min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (ours != theirs))
            if i > 1 and j > 1 and ours == second[j - 2] and theirs == first[i - 2]:
                slips = min(slips, rows[-2][j - 2] + 1)
            row.append(slips)
        rows.append(row)
    return rows[-1][-1]
