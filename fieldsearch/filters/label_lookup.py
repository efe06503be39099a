"""Finding the labels that a filter names, and the photos that have them.

A label's number is its place in `Columns.labels`. Its kind is a key of `KINDS`, such as "sites".
"""

import difflib

import numpy as np

from fieldsearch.base.arrays import Array, Mask
from fieldsearch.base.errors import QueryError
from fieldsearch.filters.columns import Columns
from fieldsearch.filters.label_columns import KINDS, plain

_SUBJECT_SYNONYMS = {"human": "person", "people": "person", "empty": "blank", "animals": "animal"}
# With more names than this, an error suggests the nearest and does not list them all.
_MOST_NAMES_LISTED = 12
# Comparing spellings takes quadratic time, so only this much of a name is compared.
_COMPARED_CHARACTERS = 100


def in_use(columns: Columns, kind: str) -> dict[int, str]:
    """Return the names, by number, of the labels of one kind that some visible photo has."""
    uses = np.bincount(columns.label[columns.visible[columns.labelled_photo]])
    names = {}
    for number in np.flatnonzero(uses).tolist():
        label_kind, name = columns.labels[number]
        if label_kind == kind:
            names[number] = name
    return names


def matching(columns: Columns, kind: str, name: str) -> list[int]:
    """Return the numbers of the labels that a name means, in any letter case.

    A genus takes in its species, and a camera may be named by a part, such as its serial number.
    """
    wanted = plain(name)
    if kind == "subjects":
        wanted = _SUBJECT_SYNONYMS.get(wanted, wanted)
    labels = {number: plain(label) for number, label in in_use(columns, kind).items()}
    found = [number for number, label in labels.items() if label == wanted]
    if kind == "species":
        found += [number for number, label in labels.items() if label.startswith(f"{wanted} ")]
    if kind == "cameras" and wanted and not found:
        found = [number for number, label in labels.items() if wanted in label]
    return found


def unknown(columns: Columns, kind: str, name: str) -> QueryError:
    """Return the error for a name that means no label, with the choices or the nearest of them."""
    names = sorted(in_use(columns, kind).values(), key=plain)
    return QueryError(f"No photo here has the {KINDS[kind]} “{name}”. {_hint(name, names)}")


def having(columns: Columns, numbers: list[int] | Array) -> Mask:
    """Return, by photo id, whether the photo has any of these labels."""
    is_wanted = np.zeros(len(columns.labels), bool)
    is_wanted[np.asarray(numbers, np.int64)] = True
    mask = np.zeros(len(columns.visible), bool)
    mask[columns.labelled_photo[is_wanted[columns.label]]] = True
    return mask


def tally(columns: Columns, kind: str, passing: Mask) -> dict[str, int]:
    """Return how many of the `passing` photos have each label of one kind, in order of name."""
    counts = np.bincount(
        columns.label[passing[columns.labelled_photo]], minlength=len(columns.labels)
    )
    names = in_use(columns, kind)
    ordered = sorted(names, key=lambda number: plain(names[number]))
    return {names[number]: int(counts[number]) for number in ordered}


def _hint(name: str, names: list[str]) -> str:
    if not names:
        return "None is recorded."
    if len(names) <= _MOST_NAMES_LISTED:
        return f"The choices: {'; '.join(names)}."
    spellings = {plain(label): label for label in names}
    nearest = difflib.get_close_matches(plain(name)[:_COMPARED_CHARACTERS], spellings)
    if not nearest:
        return "Check the spelling."
    return f"Did you mean {' or '.join(spellings[label] for label in nearest)}?"
