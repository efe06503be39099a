"""Studies: from search results to a table that can go in a paper. See `docs/api.md`."""

from fieldsearch.reports.histograms import overview
from fieldsearch.review.exports import export
from fieldsearch.review.missed_matches import draw_sample, estimate, sample_photos
from fieldsearch.review.second_reviewer import agreement, hand_over, take_back
from fieldsearch.review.study import Study, studies
from fieldsearch.review.tally import progress
from fieldsearch.review.verdicts import Verdict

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
