"""One ranking of photos, close-ups and clips, on every path, against a plain reference."""

import numpy as np
import pytest

from fieldsearch import Collection, Job
from fieldsearch.base.arrays import unit
from fieldsearch.base.frame_box import FrameBox
from fieldsearch.index import scan, upkeep
from fieldsearch.index.moments import RankedViews
from fieldsearch.index.ranking import Candidates
from fieldsearch.media.close_ups.scores import clip_scores, frame_scores, moment_scores
from fieldsearch.store.views import View, ViewSet
from tests.support.made_views import add_photos, give_views, space_of
from tests.support.tiny_model import DIMENSION, KEY

PHOTOS = 6000
BOXES = [FrameBox(place / 4, 0.0, 0.25, 0.25) for place in range(3)]
QUERIES = unit(np.random.default_rng(1).normal(size=(3, DIMENSION)))


def made_views(random, number):
    """A third are hand-held photos, one in thirty is a clip, and the rest have close-ups."""
    if number % 3 == 0:
        return []
    if number % 30 != 1:
        return [View(box) for box in BOXES[: random.integers(4)]]
    moments = [float(second) for second in range(random.integers(1, 9))]
    close_ups = [View(box, at_s) for at_s in moments for box in BOXES[: random.integers(3)]]
    return [View(at_s=at_s) for at_s in moments[1:]] + close_ups


@pytest.fixture(scope="module")
def made(published, tmp_path_factory):
    """A searcher, and each photo's vectors by view. The two spaces have unlike means."""
    random = np.random.default_rng(0)
    main_mean, view_mean = random.normal(0, 0.4, (2, DIMENSION))
    mains = unit(main_mean + random.normal(size=(PHOTOS, DIMENSION))).astype("f2")
    sets = {}
    by_photo = {}
    for place, main in enumerate(mains):
        views = made_views(random, place)
        vectors = unit(view_mean + random.normal(size=(len(views), DIMENSION))).astype("f2")
        poster_at_s = 0.0 if place % 30 == 1 else None
        sets[place] = ViewSet("made", views, vectors, poster_at_s)
        by_photo[place + 1] = {View(at_s=poster_at_s): main} | dict(
            zip(views, vectors, strict=True)
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIELDSEARCH_HOME", str(published[0]))
        with Collection(tmp_path_factory.mktemp("views")) as collection:
            add_photos(space_of(collection), mains, sets)
            searcher = collection.engine.searcher(KEY)
            for kind in (scan.KIND, upkeep.VIEW_SCAN):
                searcher.finder.upkeep.build(kind, Job())
            # These are newer than the codes.
            give_views(searcher.space, {place + 1: sets[place] for place in range(1, 400, 3)})
            yield searcher, by_photo


def plain_moments(vectors, query, close_ups=True):
    """Return each moment's score, and its best view."""
    scores = {view: float(vector.astype("f4") @ query) for view, vector in vectors.items()}
    moments = {}
    frames = [view for view in scores if not view.box]
    rule = moment_scores if len(frames) > 1 else frame_scores
    for frame in frames:
        boxed = [view for view in scores if view.box and view.at_s == frame.at_s and close_ups]
        best = max((scores[view] for view in boxed), default=scores[frame])
        [score] = rule(np.array([scores[frame]]), np.array([best]), np.array([len(boxed)]))
        moments[frame.at_s] = (score, max([frame, *boxed], key=scores.get))
    return moments


def plain_score(vectors, query, close_ups=True):
    scores = [score for score, _ in plain_moments(vectors, query, close_ups).values()]
    if len(scores) == 1:
        return scores[0]
    return clip_scores(np.array([max(scores)]), np.array([len(scores)]))[0]


@pytest.fixture(scope="module")
def truths(made):
    return [
        np.array([-1, *(plain_score(vectors, query) for vectors in made[1].values())])
        for query in QUERIES
    ]


@pytest.mark.parametrize("index", ["exact", "scan", "hnsw"])
@pytest.mark.parametrize("one_in", [1, 2, 500])
def test_every_path_gives_the_true_best_of_those_that_pass(
    made, truths, monkeypatch, index, one_in
):
    monkeypatch.setattr(scan, "_LEAST_CANDIDATES", 100)
    searcher, _ = made
    passes = np.arange(PHOTOS + 1) % one_in == 1 % one_in
    candidates = searcher.candidates(searcher.space.snapshot(), None).passing(passes)
    for query, truth in zip(QUERIES, truths, strict=True):
        ranking = searcher.finder.rank(candidates, query, 20, index, Job())
        assert ranking.finder == index
        assert passes[ranking.photo_ids].all()
        assert ranking.scores == pytest.approx(truth[ranking.photo_ids], abs=3e-4)
        assert ranking.scores == pytest.approx(np.sort(truth[passes])[::-1][:20], abs=3e-4)


def test_the_codes_of_both_spaces_estimate_cosines(made):
    searcher, _ = made
    for kind, space in ((scan.KIND, searcher.space), (upkeep.VIEW_SCAN, searcher.space.companion)):
        cache = searcher.finder.upkeep.caches[kind]
        snapshot = space.snapshot()
        estimates = scan.Scan(cache, cache.manifest()).estimates(
            snapshot, QUERIES[0], snapshot.live
        )
        cosines = snapshot.take(np.flatnonzero(snapshot.live)).astype("f4") @ QUERIES[0]
        assert estimates[snapshot.live] == pytest.approx(cosines, abs=0.02)


def test_without_close_ups_a_clip_still_scores_as_its_best_frame(made):
    searcher, by_photo = made
    is_off = np.arange(PHOTOS + 1) % 4 == 2
    views = RankedViews.of(searcher.views.snapshot(), is_off)
    candidates = Candidates.of_photos(searcher.space.snapshot(), range(1, 200)).with_views(views)
    ranking = searcher.finder.rank(candidates, QUERIES[0], 199, "exact", Job())
    expected = [
        plain_score(by_photo[id_], QUERIES[0], not is_off[id_]) for id_ in ranking.photo_ids
    ]
    assert ranking.scores == pytest.approx(expected, abs=3e-4)


def test_candidates_without_views_are_ranked_by_whole_frames(made):
    searcher, by_photo = made
    everything = Candidates.everything(searcher.space.snapshot())
    ranking = searcher.finder.rank(everything, QUERIES[0], 10, "auto", Job())
    mains = np.array([next(iter(vectors.values())) for vectors in by_photo.values()], "f4")
    assert ranking.photo_ids.tolist() == (1 + np.argsort(-mains @ QUERIES[0])[:10]).tolist()


def test_the_view_that_matched_is_the_best_of_the_best_moment(made):
    searcher, by_photo = made
    matcher = searcher.matcher(searcher.space.snapshot(), QUERIES[0])
    photo_ids = list(range(200, 0, -1))
    expected = [max(plain_moments(by_photo[id_], QUERIES[0]).values())[1] for id_ in photo_ids]
    assert matcher.matched_views(photo_ids) == expected
    vectors = [by_photo[id_][view] for id_, view in zip(photo_ids, expected, strict=True)]
    assert np.array_equal(matcher.matched_vectors(photo_ids), vectors)


def test_a_clips_time_line_has_each_moments_score_and_a_photos_is_empty(made):
    searcher, by_photo = made
    matcher = searcher.matcher(searcher.space.snapshot(), QUERIES[0])
    for clip_id in (2, 32, 62):
        expected = plain_moments(by_photo[clip_id], QUERIES[0])
        timeline = matcher.timeline(clip_id)
        assert [View(moment.box, moment.at_s) for moment in timeline] == [
            view for _, view in expected.values()
        ]
        scores = [score for score, _ in expected.values()]
        assert [moment.score for moment in timeline] == pytest.approx(scores, abs=3e-4)
    assert matcher.timeline(3) == matcher.timeline(PHOTOS + 5) == []
