"""Laying the user's identifications over the imported labels, with no write to `photos`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fieldsearch.base.arrays import Array
from fieldsearch.filters.columns import Columns, LabelPairs
from fieldsearch.filters.label_columns import Label, plain
from fieldsearch.store.survey.overlay import NOT_IDENTIFIED, Overlay


def laid_over(columns: Columns, overlay: Overlay) -> Columns:
    """Return the columns with each identified photo's species and subjects in place of its own."""
    label_by_photo = overlay.labels_by_photo(len(columns.visible))
    is_identified = label_by_photo != NOT_IDENTIFIED
    photo_ids = np.flatnonzero(is_identified).astype(np.int32)
    if not len(photo_ids):
        return replace(columns, same_species=overlay.same_species)

    labels = list(columns.labels)
    pairs = dict(columns.pairs)
    names_by_kind = {
        "species": [identified.species for identified in overlay.labels],
        "subjects": [identified.subjects for identified in overlay.labels],
    }
    for kind, names in names_by_kind.items():
        added = _paired(photo_ids, label_by_photo[photo_ids], _numbered(kind, names, labels))
        imported = columns.pairs[kind]
        stands = ~is_identified[imported.photo_ids]
        pairs[kind] = LabelPairs(
            np.concatenate([imported.photo_ids[stands], added.photo_ids]),
            np.concatenate([imported.numbers[stands], added.numbers]),
        )
    return replace(
        columns,
        taxon=columns.taxon * ~is_identified,
        pairs=pairs,
        labels=tuple(labels),
        same_species=overlay.same_species,
    )


def _numbered(kind: str, lists: Sequence[Sequence[str]], labels: list[Label]) -> list[list[int]]:
    """Turn lists of names into lists of places in `labels`, to which new names are added."""
    numbers = {
        plain(name): number for number, (its_kind, name) in enumerate(labels) if its_kind == kind
    }
    numbered = []
    for names in lists:
        for name in names:
            if plain(name) not in numbers:
                numbers[plain(name)] = len(labels)
                labels.append((kind, name))
        numbered.append([numbers[plain(name)] for name in names])
    return numbered


def _paired(photo_ids: Array, choices: Array, lists: list[list[int]]) -> LabelPairs:
    """Pair each photo with every number in the list that its entry in `choices` picks."""
    lengths = np.array([len(numbers) for numbers in lists])
    starts = np.cumsum(lengths) - lengths
    all_numbers = np.array([number for numbers in lists for number in numbers], np.int32)
    counts = lengths[choices]
    first_pairs = np.cumsum(counts) - counts
    places = np.arange(counts.sum()) + np.repeat(starts[choices] - first_pairs, counts)
    return LabelPairs(np.repeat(photo_ids, counts), all_numbers[places])
