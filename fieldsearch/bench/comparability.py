"""Whether a run may be ranked beside the published scores, and the words that say so."""

import tomllib
from dataclasses import dataclass

from fieldsearch.base import wording
from fieldsearch.base.locations import bundled
from fieldsearch.bench.runs import Run
from fieldsearch.bench.settings import Settings

SOURCES = {"paper": "The paper", "website": "The website (older)"}
SUPERCATEGORIES = ("Appearance", "Behavior", "Context", "Species")
# iNat24's size is known only second-hand, as 4,813,543, and a few photos may lack a vector.
WHOLE_INAT24 = 4_800_000
_NEARLY_ALL = 0.999
# A hosted model refuses a photo now and then.
_FEW_UNSCORED = 0.01


@dataclass(frozen=True)
class BenchmarkCoverage:
    """`labelled` counts the relevant photos, or Rerank's candidates. `found` were ranked."""

    photos: int
    inat_photos: int
    labelled: int
    found: int
    # Photos of the benchmark's folder or of the collection that had no vector.
    unranked: int


def judge(
    settings: Settings, official_labels: bool, coverage: BenchmarkCoverage, unscored: int = 0
) -> tuple[bool, str]:
    """Whether the run is INQUIRE as published, and a statement of what it is."""
    fullrank, gaps = settings.task == "fullrank", []
    complete = coverage.found >= (_NEARLY_ALL if fullrank else 1) * coverage.labelled
    whole = not fullrank or coverage.inat_photos >= WHOLE_INAT24
    if official_labels and not whole and not settings.scores:
        share = coverage.inat_photos / WHOLE_INAT24
        gaps.append(f"{coverage.inat_photos:,} of iNat24's 4.8 million photos ({share:.1%})")
    elif coverage.unranked and not official_labels:
        gaps.append(f"{coverage.photos:,} of {coverage.photos + coverage.unranked:,} photos")
    if coverage.found < coverage.labelled:
        kind = "relevant photos" if fullrank else "candidates"
        gaps.append(f"{coverage.found:,} of the {coverage.labelled:,} {kind}")
    covered = f"it covers {' and '.join(gaps)}. Relevant photos that it lacks count as missed."
    apart = "so it is not ranked beside the published scores."
    if not official_labels:
        verdict = f"These are not INQUIRE's labels, {apart}"
    elif fullrank and settings.scores:
        verdict = f"A table of scores does not show that all of iNat24 was ranked, {apart}"
    elif not (whole and complete):
        verdict = f"It is not the whole benchmark, {apart}"
    elif unscored > _FEW_UNSCORED * coverage.labelled or (unscored and settings.scores):
        verdict = f"Some of its photos have no score, {apart}"
    elif settings.taxon_filter:
        verdict = f"It uses metadata, {apart}"
    elif settings.split != "test":
        verdict = f"It is not the test split, {apart}"
    else:
        words = f"INQUIRE's own labels, on {wording.count(coverage.photos, 'photo')}."
        return True, f"{words} Note that {covered}" if gaps else words
    return False, f"Partial collection: {covered} {verdict}" if gaps else verdict


@dataclass(frozen=True)
class Row:
    method: str
    ap: float
    by_supercategory: dict[str, float]
    ours: bool = False


def leaderboard(task: str, source: str, run: Run | None = None) -> list[Row]:
    """One source's published AP, best first. The run is among them only if it is official."""
    document = tomllib.loads((bundled("resources") / "published_scores.toml").read_text("utf-8"))
    rows = [
        Row(method, ap, dict(zip(SUPERCATEGORIES, parts, strict=False)))
        for method, (ap, *parts) in document[task][source].items()
    ]
    if run and run.official and run.settings.task == task:
        groups = run.summary["breakdowns"].get("supercategory", {})
        parts = {name: totals["ap"] for name, totals in groups.items()}
        rows.append(Row(f"This run: {run.method}", run.summary["ap"], parts, ours=True))
    return sorted(rows, key=lambda row: -row.ap)
