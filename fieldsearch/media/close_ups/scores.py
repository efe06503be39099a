"""One score for a photo or a clip from those of its views, so that all compete fairly.

A result never exceeds the best of the scores that went into it. So whatever can reach a score
has a view that reaches it, and candidates may be gathered view by view.
"""

import numpy as np

from fieldsearch.base.arrays import Floats, Ints

_CLOSE_UP_WEIGHT = 0.8
# Any animal that fills a picture scores a little for any other. Without this share taken off,
# close-ups of the wrong species would push hand-held photos of the right one down.
_CLOSE_UP_HANDICAP = 0.03
# The best of many views is high by chance. This share of a score goes for each doubling of them.
_CHANCE_SHARE = 0.01


def frame_scores(whole: Floats, best_close_up: Floats, close_ups: Ints) -> Floats:
    """Score frames by the whole picture and the best close-up together.

    Args:
        whole: Each whole frame's cosine to the query.
        best_close_up: The highest of its close-ups' cosines. Ignored where it has none.
        close_ups: How many it has. With none, its score is `whole`, unchanged.
    """
    closer = _close_up_scores(whole, best_close_up, close_ups)
    return np.asarray(whole + _CLOSE_UP_WEIGHT * (closer - whole), np.float32)


def moment_scores(whole: Floats, best_close_up: Floats, close_ups: Ints) -> Floats:
    """Score a clip's frames by their best view. The arguments are those of `frame_scores`."""
    return np.maximum(whole, _close_up_scores(whole, best_close_up, close_ups), dtype=np.float32)


def clip_scores(best_moment: Floats, moments: Ints) -> Floats:
    """Score clips by their best moment, so that length alone wins nothing.

    Args:
        best_moment: The highest of each clip's `moment_scores`.
        moments: How many of its frames were encoded, its poster included.
    """
    return _less_chance(best_moment, moments)


def _close_up_scores(whole: Floats, best_close_up: Floats, close_ups: Ints) -> Floats:
    handicapped = best_close_up - _CLOSE_UP_HANDICAP * np.abs(best_close_up)
    return _less_chance(np.where(close_ups > 0, handicapped, whole), close_ups)


def _less_chance(best: Floats, tries: Ints) -> Floats:
    doublings = np.log2(np.maximum(tries, 1))
    return np.asarray(best - _CHANCE_SHARE * doublings * np.abs(best), np.float32)
