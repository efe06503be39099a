"""Which photos likely show an animal, so that a collapsed list never hides them behind blanks."""

import numpy as np

from fieldsearch.base.arrays import Floats
from fieldsearch.filters import label_lookup
from fieldsearch.filters.columns import NO_SCORE, Columns

# A photo that has no score counts as this likely, so that it is shown before a likely blank.
_UNSCORED = 0.5


def likelihood(columns: Columns) -> Floats:
    """Return, by photo id, a number that is higher the likelier it is to show an animal.

    A photo that is labelled as an animal comes before any other, and one labelled as blank last.
    """
    scores = np.where(columns.animal_score == NO_SCORE, _UNSCORED, columns.animal_score)
    is_animal = label_lookup.having(columns, label_lookup.matching(columns, "subjects", "animal"))
    is_blank = label_lookup.having(columns, label_lookup.matching(columns, "subjects", "blank"))
    return np.asarray(scores + 2 * is_animal - 2 * (is_blank & ~is_animal), np.float32)
