"""Whether a run may be ranked beside the published scores, and the words that say so."""

import tomllib
from dataclasses import dataclass

from fieldsearch.base import wording
from fieldsearch.base.locations import bundled
from fieldsearch.bench.run_record import BenchmarkCoverage
from fieldsearch.bench.runs import Run
from fieldsearch.bench.settings import Settings

SOURCES = {"paper": "The paper", "website": "The website (older)"}
SUPERCATEGORIES = ("Appearance", "Behavior", "Context", "Species")
# iNat24's size is known only second-hand, as 4,813,543, and a few photos may lack a vector.
WHOLE_INAT24 = 4_800_000
# The share of Fullrank's relevant photos that has to be there.
_NEARLY_ALL = 0.999
# The share of photos that may lack a score, since a hosted model refuses one now and then.
_FEW_UNSCORED = 0.01


@dataclass(frozen=True)
class LeaderboardRow:
    """One method's AP, times 100. `ours` marks the user's own run."""

    method: str
    ap: float
    by_supercategory: dict[str, float]
    ours: bool = False


def judge(
    settings: Settings, official_labels: bool, coverage: BenchmarkCoverage, unscored: int = 0
) -> tuple[bool, str]:
    """Return whether a run is INQUIRE as published, and a statement of what it is.

    Args:
        settings: How it was run.
        official_labels: Whether its queries and labels are INQUIRE's own.
        coverage: How much of the benchmark it ranked.
        unscored: How many photos a second stage or a table gave no score.
    """
    gaps = " and ".join(_gaps(settings, official_labels, coverage))
    covered = f"it covers {gaps}. Relevant photos that it lacks count as missed."
    objection = _objection(settings, official_labels, coverage, unscored)
    if objection is None:
        statement = f"INQUIRE's own labels, on {wording.count(coverage.photos, 'photo')}."
        if gaps:
            statement += f" Note that {covered}"
        return True, statement
    statement = f"{objection}, so it is not ranked beside the published scores."
    if gaps:
        statement = f"Partial collection: {covered} {statement}"
    return False, statement


def leaderboard(task: str, source: str, run: Run | None = None) -> list[LeaderboardRow]:
    """Return one of `SOURCES`' scores for a task, best first, with the run if that is official."""
    published = tomllib.loads((bundled("resources") / "published_scores.toml").read_text("utf-8"))
    rows = []
    for method, (ap, *part_scores) in published[task][source].items():
        by_supercategory = dict(zip(SUPERCATEGORIES, part_scores, strict=False))
        rows.append(LeaderboardRow(method, ap, by_supercategory))
    if run and run.official and run.settings.task == task:
        groups = run.summary["breakdowns"].get("supercategory", {})
        by_supercategory = {name: totals["ap"] for name, totals in groups.items()}
        method = f"This run: {run.method}"
        rows.append(LeaderboardRow(method, run.summary["ap"], by_supercategory, ours=True))
    return sorted(rows, key=lambda row: -row.ap)


def _lacks_part_of_inat24(settings: Settings, coverage: BenchmarkCoverage) -> bool:
    return settings.task == "fullrank" and coverage.inat_photos < WHOLE_INAT24


def _gaps(settings: Settings, official_labels: bool, coverage: BenchmarkCoverage) -> list[str]:
    """Return what was ranked out of what, wherever that falls short."""
    gaps = []
    if official_labels and _lacks_part_of_inat24(settings, coverage) and not settings.scores:
        share = coverage.inat_photos / WHOLE_INAT24
        gaps.append(f"{coverage.inat_photos:,} of iNat24's 4.8 million photos ({share:.1%})")
    elif coverage.unranked and not official_labels:
        gaps.append(f"{coverage.photos:,} of {coverage.photos + coverage.unranked:,} photos")
    if coverage.found < coverage.labelled:
        kind = "relevant photos" if settings.task == "fullrank" else "candidates"
        gaps.append(f"{coverage.found:,} of the {coverage.labelled:,} {kind}")
    return gaps


def _objection(
    settings: Settings, official_labels: bool, coverage: BenchmarkCoverage, unscored: int
) -> str | None:
    """Return the first reason why a run cannot be compared with the published ones, if any."""
    is_fullrank = settings.task == "fullrank"
    least_found = _NEARLY_ALL * coverage.labelled if is_fullrank else coverage.labelled
    if not official_labels:
        return "These are not INQUIRE's labels"
    if is_fullrank and settings.scores:
        return "A table of scores does not show that all of iNat24 was ranked"
    if _lacks_part_of_inat24(settings, coverage) or coverage.found < least_found:
        return "It is not the whole benchmark"
    if unscored > _FEW_UNSCORED * coverage.labelled or (unscored and settings.scores):
        return "Some of its photos have no score"
    if settings.taxon_filter:
        return "It uses metadata"
    if settings.split != "test":
        return "It is not the test split"
    return None
