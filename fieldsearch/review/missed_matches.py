"""Estimating how many matches are still unseen, from a sample that the user judges."""

import math
from dataclasses import dataclass, field

import numpy as np

from fieldsearch.base import wording
from fieldsearch.base.errors import QueryError
from fieldsearch.base.jobs import Job
from fieldsearch.review import definition
from fieldsearch.review.strata import Design
from fieldsearch.review.study import Study
from fieldsearch.review.verdicts import NO, UNSURE, YES
from fieldsearch.store import photos
from fieldsearch.store.photos import Photo

KIND = "missed"
USUAL_SIZE, LEAST_SIZE, MOST_SIZE = 300, 100, 50_000
# A recall known no better than this is of no use to a reader.
_USEFUL_WIDTH = 0.3


@dataclass(frozen=True)
class Estimate:
    """`left` and `recall` are None until the whole sample is judged. The intervals always hold."""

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

    @property
    def recall_span(self) -> str:
        """Rounded outwards, so that 99.6% is never shown as all."""
        least, most = self.recall_interval
        return f"{math.floor(100 * least + 1e-9)}% to {math.ceil(100 * most - 1e-9)}%"

    def describe(self) -> str:
        if self.to_judge:
            return (
                f"{self.to_judge:,} of the sample's {self.sample:,} photos are still to be judged. "
                "The estimate needs them all."
            )
        (low, high), span = self.left_interval, self.recall_span
        matches = wording.count(self.sample_matches, "match", "matches")
        lines = [
            f"A sample of {self.sample:,} from {self.population:,} unseen photos had {matches}."
        ]
        if not high:
            lines = [
                f"All {self.population:,} photos that were unseen are judged. No match is left."
            ]
        elif self.too_small:
            lines.append(
                f"The sample is too small to tell: from {low:,} to {high:,} matches may be left"
                f"{f', and the recall may be from {span}' if self.found else ''} (95% interval). "
                "Draw a larger sample, or narrow the study's filters. For a rare subject in a "
                "large collection, no sample that can be judged will tell."
            )
        else:
            lines.append(
                f"With {self.found:,} found, about {self.left:,} are left (95% interval {low:,} to "
                f"{high:,}), so the recall is about {self.recall:.0%} ({span})."
            )
        return " ".join([*lines, *self.notes])


def draw_sample(
    study: Study, size: int = USUAL_SIZE, *, seed: int | None = None, job: Job | None = None
) -> list[Photo]:
    """Draw from the unseen photos, stratified by rank. It replaces any earlier sample.

    The photos come shuffled, so that their order says nothing of their scores.
    """
    if not LEAST_SIZE <= size <= MOST_SIZE:
        raise QueryError(f"A sample has from {LEAST_SIZE} to {MOST_SIZE:,} photos, not {size:,}.")
    job, seed = job or Job(), len(study.record.samples(KIND)) + 1 if seed is None else abs(seed)
    job.begin("Drawing the sample")
    scope, results = study.record.scope(job), study.search(index="exact", job=job)
    # A photo that this model has not indexed has no score, and goes last.
    ranked, unscored = results.scored_ids(len(results))[0], scope.copy()
    unscored[[number for number in study.verdicts() if number < len(scope)]] = False
    unscored[ranked[ranked < len(scope)]] = False
    population = np.concatenate([ranked, np.flatnonzero(unscored)]).astype(np.int64)
    if not len(population):
        raise QueryError("Every photo of the study is judged, so none was missed.")
    design = Design.of(len(population), size)
    strata = [study.record.log.subjects_of(population[at].tolist()) for at in design.draw(seed)]
    record = {"seed": seed, "sizes": design.sizes.tolist(), "strata": strata}
    record |= {"scope": int(scope.sum()), "filters": study.record.definition.filters}
    study.record.add_sample(KIND, record | {"model": results.model})
    return sample_photos(study)


def sample_photos(study: Study) -> list[Photo]:
    """Those of the latest sample, judged or not."""
    if not (samples := study.record.samples(KIND)):
        return []
    subjects = [subject for stratum in samples[-1]["strata"] for subject in stratum]
    shuffled = np.random.default_rng(samples[-1]["seed"]).permutation(subjects).tolist()
    ids = [number for number in study.record.log.photos_of(shuffled) if number]
    known = photos.by_id(study.collection.engine.store, ids)
    return [known[number] for number in ids]


def estimate(study: Study, *, job: Job | None = None) -> Estimate | None:
    """From the latest sample, if there is one. Matches found since it was drawn are allowed for."""
    if not (samples := study.record.samples(KIND)):
        return None
    record, job, held = samples[-1], job or Job(), study.verdicts()
    strata = [study.record.log.photos_of(stratum) for stratum in record["strata"]]
    said = [[held[n].verdict if n in held else None for n in stratum] for stratum in strata]
    design = Design(np.array(record["sizes"]), np.array([*map(len, strata)]))
    sure = np.array([each.count(YES) for each in said])
    low, high = design.interval(sure, design.drawn - [each.count(NO) for each in said])
    filters = definition.filters_from_json(record["filters"])
    try:
        scope = study.collection.engine.selector.select(filters, job).passing
    except QueryError:  # A folder that it names has moved.
        scope = study.record.scope(job)
    held, before = (
        study.record.verdicts_within(scope),
        study.record.log.as_of(record["after_action"]),
    )
    since = [each.verdict for number, each in held.items() if number not in before]
    found, population = sum(each.verdict == YES for each in held.values()), sum(record["sizes"])
    room = max(0, population - since.count(YES) - since.count(NO))
    low, middle, high = (
        min(room, max(0, round(total) - since.count(YES)))
        for total in (low, design.total(sure), high)
    )
    notes = []
    if contradicted := room and not high:
        high = room
        notes.append("More matches have been found since than it allowed for, so draw another.")
    if unsure := sum(each.count(UNSURE) for each in said):
        notes.append(f"The interval allows that the {unsure:,} unsure may or may not be matches.")
    if record["filters"] != study.record.definition.filters or record["scope"] != scope.sum():
        notes.append("The study's photos have changed since the sample was drawn, so draw another.")
    if waiting := study.collection.status().waiting:
        notes.append(f"It leaves out {wording.count(waiting, 'file')} still to be indexed.")
    to_judge = sum(each.count(None) for each in said)
    least, recall, most = (found / (found + left) if left else 1.0 for left in (high, middle, low))
    return Estimate(
        population=population,
        sample=int(design.drawn.sum()),
        seed=record["seed"],
        to_judge=to_judge,
        sample_matches=int(sure.sum()),
        found=found,
        left=None if to_judge else middle,
        left_interval=(low, high),
        recall=None if to_judge or not found else recall,
        recall_interval=(least, most),
        too_small=bool(contradicted or most - least > _USEFUL_WIDTH or (high and not found)),
        notes=notes,
    )
