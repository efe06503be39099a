import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldsearch import review
from fieldsearch.review import Study
from fieldsearch.review.strata import Design
from tests.support import making
from tests.support.tiny_model import DIMENSION, KEY


@given(st.integers(1, 10**7), st.integers(100, 5000))
def test_a_design_covers_every_photo_and_spends_the_whole_sample(population, sample):
    design = Design.of(population, sample)
    assert (design.sizes.sum(), design.drawn.sum()) == (population, min(population, sample))
    assert ((design.drawn >= 1) & (design.drawn <= design.sizes)).all()
    places = np.concatenate(design.draw(1))
    assert len(set(places)) == len(places) and places.max() < population


@pytest.mark.parametrize("population", [3000, 500_000])
@pytest.mark.parametrize(("share", "separation"), [(0.1, 3), (0.003, 3), (0.02, 0)])
def test_the_interval_covers_the_truth_whether_or_not_the_model_can_see(
    population, share, separation
):
    random, design = np.random.default_rng(0), Design.of(population, 300)
    is_match = np.arange(population) < share * population
    is_match = is_match[np.argsort(-random.normal(separation * is_match))]
    held = np.add.reduceat(is_match, np.cumsum(design.sizes) - design.sizes, dtype=int)
    samples = random.hypergeometric(held, design.sizes - held, design.drawn, (200, len(held)))
    intervals = np.array([design.interval(each, each, 600) for each in samples])
    assert ((intervals[:, 0] <= held.sum()) & (held.sum() <= intervals[:, 1])).mean() >= 0.92
    assert np.mean([design.total(each) for each in samples]) == pytest.approx(held.sum(), rel=0.25)


def study_of(collection, tmp_path, matches):
    """Of 2,000 photos, the first `matches` are red."""
    vectors = np.random.default_rng(0).normal(0, 0.1, (2000, DIMENSION))
    vectors[:matches, 0] += 0.6
    names = [f"{number:04}.jpg" for number in range(2000)]
    collection.import_embeddings(making.embeddings(tmp_path / "e", names, vectors), model=KEY)
    study = Study(collection, "s", create=True)
    study.change(queries=["red"])

    def judge(photos):
        for verdict, wanted in (("yes", True), ("no", False)):
            study.judge([p for p in photos if (int(p.path.stem) < matches) == wanted], verdict)

    return study, judge


def test_the_estimate_waits_for_the_sample_and_allows_for_later_finds(collection, tmp_path):
    study, judge = study_of(collection, tmp_path, 400)
    judge(study.search(learn=False)[:250])
    assert review.estimate(study) is None and "still common" in review.progress(study).describe()
    sample = review.draw_sample(study, seed=7)
    assert sample == review.draw_sample(study, seed=7) and len({*sample}) == 300
    assert not {photo.id for photo in sample} & study.verdicts().keys()
    judge(sample[:-1])
    assert review.estimate(study).left is None and "1 of the" in review.estimate(study).describe()
    judge(sample[-1:])
    first = review.estimate(study)
    low, high = first.left_interval
    assert low <= 400 - first.found <= high and high - low < 80 and not first.too_small
    assert (
        first.recall == pytest.approx(first.found / 400, abs=0.06)
        and "recall is" in first.describe()
    )
    assert len(review.progress(study).curve) == 250
    judge(study.search()[:20])
    later = review.estimate(study)
    assert later.found > first.found and later.found + later.left == first.found + first.left
    study.judge([p for p in sample if int(p.path.stem) >= 400][:20], "unsure")
    assert review.estimate(study).left_interval[1] > later.left_interval[1] + 50


def test_for_a_rare_subject_it_says_that_it_cannot_tell(collection, tmp_path):
    study, judge = study_of(collection, tmp_path, 5)
    judge(study.search()[:50])
    judge(review.draw_sample(study, 100))
    found = review.estimate(study)
    assert (
        found.too_small and "too small to tell" in found.describe() and found.left_interval[1] > 40
    )
    judge(review.draw_sample(study, 2000))
    assert review.estimate(study).recall_interval == (1, 1)
