import numpy as np

from fieldsearch.media.close_ups.scores import clip_scores, frame_scores, moment_scores


def floats(*values):
    return np.array(values, np.float32)


def test_a_photo_without_close_ups_keeps_its_score_exactly():
    whole = floats(0.123, -0.04)
    assert np.array_equal(frame_scores(whole, floats(0.9, -np.inf), np.array([0, 0])), whole)


def test_a_matching_close_up_lifts_its_frame_and_another_sinks_it():
    lifted, sunk = frame_scores(floats(0.06, 0.06), floats(0.13, 0.02), np.array([1, 1]))
    assert lifted > 0.1
    assert sunk < 0.04


def test_more_views_alone_win_nothing():
    same = floats(0.1, 0.1, 0.1)
    assert (np.diff(frame_scores(same, same, np.array([0, 1, 3]))) < 0).all()
    of_clips = clip_scores(same, np.array([1, 8, 500]))
    assert of_clips[0] == same[0]
    assert (np.diff(of_clips) < 0).all()


def test_no_score_exceeds_its_best_view():
    random = np.random.default_rng(0)
    whole, close_up = random.uniform(-1, 1, (2, 1000)).astype(np.float32)
    counts = random.integers(1, 4, 1000)
    assert (frame_scores(whole, close_up, counts) <= np.maximum(whole, close_up)).all()
    assert (clip_scores(whole, counts) <= whole).all()


def test_a_clips_moment_scores_as_its_best_view():
    counts = np.array([1, 1, 0])
    by_frame, by_close_up, alone = moment_scores(
        floats(0.12, 0.02, 0.05), floats(0.02, 0.12, 0.9), counts
    )
    assert by_frame == np.float32(0.12)
    assert 0.115 < by_close_up < 0.12
    assert alone == np.float32(0.05)
