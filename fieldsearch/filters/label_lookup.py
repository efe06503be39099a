"""Finding the labels that a filter names."""

import difflib

import numpy as np

from fieldsearch.base.arrays import Array, Mask
from fieldsearch.base.errors import QueryError
from fieldsearch.filters.columns import Columns
from fieldsearch.filters.label_columns import KINDS, plain

_SYNONYMS = {"human": "person", "people": "person", "empty": "blank", "animals": "animal"}
_LISTED = 12


def in_use(columns: Columns, kind: str) -> dict[int, str]:
    used = np.bincount(columns.label[columns.visible[columns.labelled_photo]])
    labels = {number: columns.labels[number] for number in np.flatnonzero(used).tolist()}
    return {number: name for number, (its_kind, name) in labels.items() if its_kind == kind}


def matching(columns: Columns, kind: str, name: str) -> list[int]:
    """A genus takes in its species, and a camera may be named by a part, such as its serial."""
    wanted, names = plain(name), {n: plain(each) for n, each in in_use(columns, kind).items()}
    wanted = _SYNONYMS.get(wanted, wanted) if kind == "subjects" else wanted
    found = [n for n, each in names.items() if each == wanted]
    if kind == "species":
        found += [n for n, each in names.items() if each.startswith(f"{wanted} ")]
    if kind == "cameras" and wanted:
        found = found or [n for n, each in names.items() if wanted in each]
    return found


def unknown(columns: Columns, kind: str, name: str) -> QueryError:
    names = sorted(in_use(columns, kind).values(), key=plain)
    hint = f"The choices: {'; '.join(names)}." if names else "None is recorded."
    if len(names) > _LISTED:
        spellings = {plain(each): each for each in names}
        close = difflib.get_close_matches(plain(name)[:100], spellings)
        hint = f"Did you mean {' or '.join(map(spellings.__getitem__, close))}?"
        hint = hint if close else "Check the spelling."
    return QueryError(f"No photo here has the {KINDS[kind]} “{name}”. {hint}")


def having(columns: Columns, numbers: list[int] | Array) -> Mask:
    """By photo id, whether it has any of these labels."""
    wanted, mask = np.zeros(len(columns.labels), bool), np.zeros(len(columns.visible), bool)
    wanted[np.asarray(numbers, np.int64)] = True
    mask[columns.labelled_photo[wanted[columns.label]]] = True
    return mask


def tally(columns: Columns, kind: str, passing: Mask) -> dict[str, int]:
    counts = np.bincount(
        columns.label[passing[columns.labelled_photo]], minlength=len(columns.labels)
    )
    names = sorted(in_use(columns, kind).items(), key=lambda each: plain(each[1]))
    return {name: int(counts[number]) for number, name in names}
