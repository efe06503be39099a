"""Estimating how many matches are still unseen, from a sample that the user judges."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.arguments import whole_number
from fieldsearch.base.arrays import Mask
from fieldsearch.base.errors import QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.journal.action_log import now
from fieldsearch.review import photo_lookup
from fieldsearch.review.definition import filters_from_json
from fieldsearch.review.samples import UnseenSample, choose_seed
from fieldsearch.review.strata import Design
from fieldsearch.review.study import Study
from fieldsearch.review.study_record import StudyRecord
from fieldsearch.review.study_search import ALL
from fieldsearch.review.verdicts import NO, UNSEEN, UNSURE, YES, Verdict, only_seen
from fieldsearch.store import files
from fieldsearch.store.photos import Photo
from fieldsearch.store.studies import photo_keys

USUAL_SIZE = 300
LEAST_SIZE = 100
MOST_SIZE = 50_000
# A recall known no better than this is of no use to a reader.
_USEFUL_WIDTH = 0.3
# Keeps a float's error from moving a whole percentage by one.
_ROUNDING_SLACK = 1e-9

_PHOTOS_CHANGED = "The study's photos have changed since the sample was drawn, so draw another."
_VERDICTS_CHANGED = "Verdicts from before the sample was drawn have changed, so draw another."
_CONTRADICTED = "More matches have been found since than the sample allowed for, so draw another."


@dataclass(frozen=True)
class Estimate:
    """How many matches are left among the photos that nobody has looked at.

    Attributes:
        population: How many unseen photos the sample was drawn from.
        sample: How many were drawn.
        seed: What they were drawn with.
        to_judge: The photos that must still be judged: the rest of the sample, and `taken_back`.
        sample_matches: The matches in the sample.
        found: The photos that were seen to match.
        left: The matches missed. It is None while it is `stale`, or anything is `to_judge`.
        left_interval: Its 95% interval, which always holds.
        recall: The share of the matches found. It is None without `left`, or with none found.
        recall_interval: Its 95% interval, which always holds.
        too_small: Whether the intervals are too wide to be of use.
        notes: What else a reader should know, such as why it is stale.
        stale: Whether the sample no longer speaks for the study's photos. The intervals then say
            only that any photo not decided may be a match.
        taken_back: The photos that had a verdict at the draw, and are unseen now.
    """

    population: int
    sample: int
    seed: int
    to_judge: int
    sample_matches: int
    found: int
    left: int | None
    left_interval: tuple[int, int]
    recall: float | None
    recall_interval: tuple[float, float]
    too_small: bool
    notes: list[str] = field(default_factory=list)
    stale: bool = False
    taken_back: int = 0

    @property
    def recall_span(self) -> str:
        """The recall's interval in words, rounded outwards."""
        least, most = self.recall_interval
        lowest = math.floor(100 * least + _ROUNDING_SLACK)
        highest = math.ceil(100 * most - _ROUNDING_SLACK)
        return f"{lowest}% to {highest}%"

    @property
    def recall_percent(self) -> str:
        """The recall in words, in which 99.6% is never shown as all. It is "" if there is none."""
        if self.recall is None:
            return ""
        return f"{min(self.recall, 0.99) if self.left else self.recall:.0%}"

    def describe(self) -> str:
        """Return the estimate in a few sentences."""
        if self.stale:
            return " ".join(["There is no estimate of what was missed.", *self.notes])
        if self.to_judge:
            return self._describe_work_left()
        return " ".join([self._describe_outcome(), *self.notes])

    def _describe_work_left(self) -> str:
        sentences = []
        in_sample = self.to_judge - self.taken_back
        if in_sample:
            sentences.append(
                f"{in_sample:,} of the sample's {self.sample:,} photos are still to be judged. "
                "The estimate needs them all."
            )
        if self.taken_back:
            sentences.append(
                f"It waits for {wording.count(self.taken_back, 'photo')} that had a verdict when "
                "the sample was drawn, and that nobody now counts as having seen. Judge these "
                "with the sample, or draw another."
            )
        return " ".join(sentences)

    def _describe_outcome(self) -> str:
        low, high = self.left_interval
        if not high:
            return f"All {self.population:,} photos that were unseen are judged. No match is left."
        matches = wording.count(self.sample_matches, "match", "matches")
        drawn = f"A sample of {self.sample:,} from {self.population:,} unseen photos had {matches}."
        if not self.too_small:
            return (
                f"{drawn} With {self.found:,} found, about {self.left:,} are left (95% interval "
                f"{low:,} to {high:,}), so the recall is about {self.recall_percent} "
                f"({self.recall_span})."
            )
        recall = f", and the recall may be from {self.recall_span}" if self.found else ""
        span = f"from {low:,} to {high:,} matches may be left{recall} (95% interval)."
        if self.sample == self.population:
            return f"{drawn} Too many photos are unsure to tell: {span} Decide more of them."
        return (
            f"{drawn} The sample is too small to tell: {span} Draw a larger sample, or narrow the "
            "study's filters. For a rare subject in a large collection, no sample that can be "
            "judged will tell."
        )


@dataclass(frozen=True)
class _MatchesLeft:
    """The matches left: the ends of their interval, and the best guess."""

    low: int
    likely: int
    high: int


def draw_sample(
    study: Study, size: int = USUAL_SIZE, *, seed: int | None = None, job: Job | None = None
) -> list[Photo]:
    """Draw from the unseen photos, stratified by rank. The sample replaces any earlier one.

    Frames that only have their event's verdict are unseen, and may be drawn.

    Args:
        study: The study.
        size: How many photos to draw, from 100 to 50,000. If fewer are unseen, all are drawn.
        seed: By default 1 for the first sample, then 2, and so on.
        job: For progress and cancelling.

    Returns:
        The photos, shuffled so that their order says nothing of their scores.

    Raises:
        QueryError: If the size is out of range, no photo is unseen, or nothing can rank them.
    """
    size = whole_number(size, "sample's size")
    if not LEAST_SIZE <= size <= MOST_SIZE:
        raise QueryError(f"A sample has from {LEAST_SIZE} to {MOST_SIZE:,} photos, not {size:,}.")
    job = job or Job()
    job.begin("Drawing the sample")
    record = study.record
    seed = choose_seed(seed, len(record.unseen_samples()))
    after_action = record.log.last_action()
    scope = record.scope(job)
    seen = list(only_seen(record.verdicts_within(scope)))
    unseen = scope.copy()
    unseen[seen] = False
    if not unseen.any():
        raise QueryError("Every photo of the study is judged, so there is none to draw.")

    results = study.search(show=ALL, index="exact", job=job)
    ranked, _ = results.scored_ids(len(results))
    ranked = ranked[ranked < len(unseen)]
    ranked = ranked[unseen[ranked]]
    # A photo that this model has not indexed has no score, and goes last.
    unscored = np.setdiff1d(np.flatnonzero(unseen), ranked)
    population = np.concatenate([ranked, unscored])

    design = Design.of(len(population), size)
    strata = [record.log.subjects_of(population[places].tolist()) for places in design.draw(seed)]
    sample = UnseenSample(
        seed=seed,
        sizes=design.sizes.tolist(),
        strata=strata,
        scope=int(scope.sum()),
        filters=record.definition.filters,
        model=results.model,
        time=now(),
        after_action=after_action,
        seen_before=record.log.subjects_of(seen),
        id_digest=_id_digest(scope),
        content_digest=_content_digest(record, scope),
    )
    record.add_sample(sample)
    return sample_photos(study)


def sample_photos(study: Study) -> list[Photo]:
    """Return the photos of the latest sample, judged or not, shuffled. It is empty without one.

    They are followed by any photos that could not be drawn, having had a verdict that has been
    taken back since. The estimate needs those too.
    """
    record = study.record
    samples = record.unseen_samples()
    if not samples:
        return []
    sample = samples[-1]
    shuffled = np.random.default_rng(sample.seed).permutation(sample.subjects).tolist()
    drawn = [photo_id for photo_id in record.log.photos_of(shuffled) if photo_id]
    not_drawable = _not_drawable(record, sample, record.scope(Job()))
    taken_back = not_drawable - only_seen(study.verdicts()).keys()
    return photo_lookup.photos_in_order(study.collection, [*drawn, *sorted(taken_back)])


def sample_to_judge(study: Study) -> list[Photo]:
    """Return those of `sample_photos` that nobody has looked at yet."""
    seen = only_seen(study.verdicts())
    return [photo for photo in sample_photos(study) if photo.id not in seen]


def needs_a_sample(study: Study, job: Job) -> bool:
    """Return whether the study has no sample, or one that was drawn from other photos."""
    samples = study.record.unseen_samples()
    if not samples:
        return True
    return not _has_the_same_photos(study.record, samples[-1], study.record.scope(job), job)


def estimate(study: Study, *, job: Job | None = None) -> Estimate | None:
    """Estimate the matches missed from the latest sample, allowing for every verdict since.

    Args:
        study: The study.
        job: For progress and cancelling.

    Returns:
        The estimate, with `describe()`, or None if no sample has been drawn.
    """
    record = study.record
    samples = record.unseen_samples()
    if not samples:
        return None
    job = job or Job()
    sample = samples[-1]
    selection = record.selection(job)
    verdicts = record.verdicts_within(selection.passing)
    seen = only_seen(verdicts)
    not_drawable = _not_drawable(record, sample, selection.passing)
    strata = [_count_kinds(record.log.photos_of(stratum), seen) for stratum in sample.strata]
    before = _count_kinds(not_drawable, seen)
    overall = _count_kinds(seen, seen)
    waiting = files.count_unread(record.engine.store.db, selection.folder_ids)

    matches_left = _matches_left(sample, strata, before, since=overall - before)
    undecided = selection.count - overall[YES] - overall[NO]
    reasons = []
    if not _has_the_same_photos(record, sample, selection.passing, job):
        reasons.append(_PHOTOS_CHANGED)
    elif len(not_drawable) != sample.scope - sample.population:
        reasons.append(_VERDICTS_CHANGED)
    elif matches_left is None:
        reasons.append(_CONTRADICTED)
    if waiting:
        reasons.append(
            f"The sample leaves out {wording.count(waiting, 'file')} still to be indexed. "
            "Finish indexing first."
        )
    if reasons or matches_left is None:
        matches_left = _MatchesLeft(low=0, likely=0, high=undecided + waiting)

    in_sample = sum(strata, Counter[str]())
    to_judge = in_sample[UNSEEN] + before[UNSEEN]
    found = overall[YES]
    is_known = not reasons and not to_judge
    least = _recall(found, matches_left.high)
    most = _recall(found, matches_left.low)
    is_too_wide = most - least > _USEFUL_WIDTH or (matches_left.high > 0 and not found)
    return Estimate(
        population=sample.population,
        sample=len(sample.subjects),
        seed=sample.seed,
        to_judge=to_judge,
        sample_matches=in_sample[YES],
        found=found,
        left=matches_left.likely if is_known else None,
        left_interval=(matches_left.low, matches_left.high),
        recall=_recall(found, matches_left.likely) if is_known and found else None,
        recall_interval=(least, most),
        too_small=bool(reasons) or is_too_wide,
        notes=reasons or _caveats(in_sample[UNSURE] + before[UNSURE], verdicts),
        stale=bool(reasons),
        taken_back=before[UNSEEN],
    )


def _count_kinds(photo_ids: Iterable[int | None], seen: Mapping[int, Verdict]) -> Counter[str]:
    """Return how many of the photos are yes, no, unsure and unseen."""
    verdicts = (seen.get(photo_id) if photo_id else None for photo_id in photo_ids)
    return Counter(verdict.verdict if verdict else UNSEEN for verdict in verdicts)


def _matches_left(
    sample: UnseenSample, strata: list[Counter[str]], before: Counter[str], since: Counter[str]
) -> _MatchesLeft | None:
    """Return the matches left, or None if more have been found than the sample allowed for.

    An unsure photo is no match at the low end, half of one in the best guess, and one at the high.

    Args:
        sample: The sample.
        strata: The verdicts on each stratum's drawn photos.
        before: The verdicts, as they are now, on the photos that could not be drawn.
        since: The verdicts on the photos that could, whether or not they were.
    """
    design = Design(np.array(sample.sizes), np.array([kinds.total() for kinds in strata]))
    sure = np.array([kinds[YES] for kinds in strata])
    unsure = np.array([kinds[UNSURE] for kinds in strata])
    possible = design.drawn - [kinds[NO] for kinds in strata]
    undecided = max(0, sample.population - since[YES] - since[NO])

    def still_left(total: int) -> int:
        return min(undecided, max(0, total - since[YES]))

    low, high = map(still_left, design.interval(sure, possible))
    if undecided and not high:
        return None
    likely = still_left(round(design.total(sure)) + math.ceil(design.total(unsure) / 2))
    return _MatchesLeft(
        low=low,
        likely=likely + math.ceil(before[UNSURE] / 2),
        high=high + before[UNSURE] + before[UNSEEN],
    )


def _recall(found: int, left: int) -> float:
    return found / (found + left) if left else 1.0


def _caveats(unsure: int, verdicts: Mapping[int, Verdict]) -> list[str]:
    notes = []
    if unsure:
        notes.append(f"The interval allows that the {unsure:,} unsure may or may not be matches.")
    in_matches = sum(not verdict.seen and verdict.verdict == YES for verdict in verdicts.values())
    if in_matches:
        notes.append(
            f"It counts photos, not events, and the unseen include "
            f"{wording.count(in_matches, 'frame')} of events that are matches already."
        )
    return notes


def _not_drawable(record: StudyRecord, sample: UnseenSample, scope: Mask) -> set[int]:
    """Return the study's photos that the sample could not include, as they were judged."""
    if sample.seen_before is None:
        # Format 1 drew from the photos with no verdict at all. Those undone since are not listed,
        # and so make the estimate stale.
        photo_ids = set(record.log.as_of(sample.after_action))
    else:
        photo_ids = set(filter(None, record.log.photos_of(sample.seen_before)))
    return {photo_id for photo_id in photo_ids if photo_id < len(scope) and scope[photo_id]}


def _has_the_same_photos(record: StudyRecord, sample: UnseenSample, scope: Mask, job: Job) -> bool:
    if sample.scope != scope.sum():
        return False
    if sample.id_digest is None:
        try:
            then = record.engine.selector.select(filters_from_json(sample.filters), job).passing
        except QueryError:  # A folder that it names has been relinked.
            return True
        return _id_digest(then) == _id_digest(scope)
    if sample.id_digest == _id_digest(scope):
        return True
    return sample.content_digest == _content_digest(record, scope)


def _id_digest(scope: Mask) -> str:
    return hashlib.sha256(np.flatnonzero(scope).astype("<i8").tobytes()).hexdigest()


def _content_digest(record: StudyRecord, scope: Mask) -> str:
    keys = photo_keys.content_keys(record.engine.store.db, np.flatnonzero(scope).tolist())
    return hashlib.sha256(b"\0".join(keys)).hexdigest()
