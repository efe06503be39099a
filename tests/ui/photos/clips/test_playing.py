import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt

from fieldsearch import review
from fieldsearch.ui.photos import descriptions
from fieldsearch.ui.photos.viewed_photos import view_to_show
from tests.support import clips, making
from tests.ui.gestures import drop

Key = Qt.Key


@pytest.fixture
def card(user, collection, tmp_path):
    """The window on a photo, an empty clip, and a clip with a red animal from 5 s to 6 s."""
    folder = tmp_path / "card"
    making.photo(folder / "blue.jpg", "blue", taken="2024:05:01 06:30:00")
    clips.write_clip(
        folder / "visit.mp4", seconds=30, visits=[(5, 6)], taken_at="2024-05-01T06:30:05+0200"
    )
    clips.write_clip(folder / "empty.mp4", seconds=30, seed=1)
    collection.add(folder)
    user.start(collection.folder)
    user.wait_for_photos(3)
    return folder


def shows_red(pixmap):
    image = pixmap.toImage()
    line = [image.pixelColor(x, image.height() * 5 // 8) for x in range(image.width())]
    return any(colour.red() > colour.green() + 100 for colour in line)


def test_a_clip_opens_at_its_match_and_steps_scrubs_and_plays(user, card, open_viewer):
    best = user.search("red")[0]
    assert 5 <= best.at_s < 6
    thumbnails = user.page.grid.thumbnails
    user.wait(lambda: thumbnails.get(best) and thumbnails.get(best).shows.at_s == best.at_s)
    assert shows_red(thumbnails.get(best).pixmap)

    viewer = open_viewer(0)
    playback = viewer.playback
    timeline = viewer.clip_bar.timeline
    user.wait(lambda: playback.is_open and timeline.scores)
    assert "0:30" in user.page.details.facts.toPlainText()
    user.wait(lambda: viewer.strip.frames)
    assert [frame.path.name for frame in viewer.strip.frames] == ["blue.jpg", "visit.mp4"]
    assert view_to_show(viewer.strip.frames[1]) == best.view
    assert shows_red(viewer.canvas.pixmap)
    assert max(timeline.scores, key=lambda moment: moment.score).at_s == best.at_s

    for key in "]]][":
        user.press(viewer, key)
    user.wait(lambda: playback.at_s == pytest.approx(best.at_s + 0.2, abs=0.01))

    place = QPoint(round(timeline.x_of(29.5)), 30)
    user.qtbot.mouseClick(timeline, Qt.MouseButton.LeftButton, pos=place)
    user.wait(lambda: playback.at_s > 29)
    assert not shows_red(viewer.canvas.pixmap)
    assert viewer.canvas.marked_box is None
    user.press(viewer, Key.Key_P)
    assert playback.is_playing
    user.wait(lambda: not playback.is_playing)
    assert playback.at_s == pytest.approx(29.9)

    user.press(viewer, Key.Key_M)
    user.wait(lambda: playback.at_s == pytest.approx(best.at_s, abs=0.01))


def test_a_verdict_is_given_while_playing_and_a_broken_clip_costs_only_itself(
    user, card, collection, open_viewer
):
    study = review.Study(collection, "red", create=True)
    user.studies.reviewer.open("red")
    user.wait(lambda: user.studies.reviewer.study)
    user.click("Videos")
    user.wait_for_photos(2)
    first, second = user.search("red")
    second.path.write_bytes(second.path.read_bytes()[:200])
    viewer = open_viewer(0)
    user.wait(lambda: viewer.playback.is_open)
    user.press(viewer, Key.Key_P)
    user.wait(lambda: viewer.playback.at_s > first.at_s)
    user.press(viewer, Key.Key_Y)
    user.wait(lambda: user.page.grid.verdicts and viewer.problem.isVisible())
    assert study.verdicts()[first.id].verdict == "yes"
    assert second.path.name in viewer.problem.message.text()
    assert not viewer.playback.is_playing

    user.press(viewer, Key.Key_Left)
    user.wait(lambda: viewer.playback.at_s > first.at_s and viewer.playback.is_playing)
    user.press(viewer, Key.Key_Escape)
    assert not viewer.playback.is_open


def test_a_dropped_clip_is_an_example(user, card, tmp_path):
    example = clips.write_frames(
        tmp_path / "example.mp4", [Image.new("RGB", (64, 48), "blue")] * 5, 10
    )
    drop(user.window, example)
    user.settle()
    assert user.shown()[0].path.name == "blue.jpg"
    assert user.page.results.asked.like == (example,)


@pytest.mark.parametrize(
    ("at_s", "decimals", "text"),
    [(37.9, 0, "0:37"), (59.999, 2, "1:00.00"), (3727.5, 1, "1:02:07.5")],
)
def test_moments_are_written_as_a_player_does(at_s, decimals, text):
    assert descriptions.moment_text(at_s, decimals) == text
