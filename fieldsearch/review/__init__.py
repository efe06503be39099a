"""Studies: from search results to a table that can go in a paper. See `docs/api.md`.

The names are loaded at first use, so that the window does not wait for the exports to start.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_MODULES = {
    "Study": "fieldsearch.review.study",
    "Verdict": "fieldsearch.review.verdicts",
    "agreement": "fieldsearch.review.second_reviewer",
    "draw_sample": "fieldsearch.review.missed_matches",
    "estimate": "fieldsearch.review.missed_matches",
    "export": "fieldsearch.review.exports",
    "hand_over": "fieldsearch.review.second_reviewer",
    "overview": "fieldsearch.reports.histograms",
    "progress": "fieldsearch.review.tally",
    "sample_photos": "fieldsearch.review.missed_matches",
    "studies": "fieldsearch.review.study",
    "take_back": "fieldsearch.review.second_reviewer",
}

if TYPE_CHECKING:
    from fieldsearch.reports.histograms import overview
    from fieldsearch.review.exports import export
    from fieldsearch.review.missed_matches import draw_sample, estimate, sample_photos
    from fieldsearch.review.second_reviewer import agreement, hand_over, take_back
    from fieldsearch.review.study import Study, studies
    from fieldsearch.review.tally import progress
    from fieldsearch.review.verdicts import Verdict
else:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return [*globals(), *_MODULES]


__all__ = [
    "Study",
    "Verdict",
    "agreement",
    "draw_sample",
    "estimate",
    "export",
    "hand_over",
    "overview",
    "progress",
    "sample_photos",
    "studies",
    "take_back",
]
