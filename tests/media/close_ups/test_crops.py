import numpy as np
import pytest
from PIL import ExifTags, Image

from fieldsearch.base.frame_box import FrameBox
from fieldsearch.media.close_ups.crops import close_ups_of, cut, cut_from_original, square_around

SIZE = (1920, 1080)


@pytest.mark.parametrize(
    "animal",
    [FrameBox(0.4, 0.4, 0.02, 0.03), FrameBox(0, 0, 0.1, 0.1), FrameBox(0.9, 0.6, 0.1, 0.4)],
)
def test_a_close_up_is_square_holds_its_animal_and_stays_in_the_frame(animal):
    box = square_around(animal, SIZE)
    assert box.width * SIZE[0] == pytest.approx(box.height * SIZE[1])
    assert box.shared_area(animal) == pytest.approx(animal.area)
    assert box.shared_area(FrameBox(0, 0, 1, 1)) == pytest.approx(box.area)


def test_an_animal_longer_than_the_frame_is_high_is_not_cut_short():
    animal = FrameBox(0.1, 0.3, 0.7, 0.5)
    assert square_around(animal, SIZE).shared_area(animal) == pytest.approx(animal.area)


def test_neighbours_share_a_close_up():
    doe = FrameBox(0.2, 0.5, 0.05, 0.1)
    fawn = FrameBox(0.26, 0.5, 0.03, 0.05)
    far_off = FrameBox(0.8, 0.1, 0.03, 0.05)
    expected = (square_around(doe, SIZE), square_around(far_off, SIZE))
    assert close_ups_of([doe, fawn, far_off], SIZE) == expected


def test_a_box_past_the_edge_still_gives_a_pixel():
    assert cut(Image.new("RGB", (10, 10)), FrameBox(1.2, -1, 0, 0)).size == (1, 1)


def test_the_cut_has_the_originals_detail_and_is_upright(tmp_path):
    stored = Image.new("RGB", (2400, 1800), "blue")
    stored.paste("red", (0, 0, 600, 600))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    path = tmp_path / "upside-down.jpg"
    stored.save(path, exif=exif)
    bottom_right = FrameBox(0.75, 2 / 3, 0.25, 1 / 3)
    [part] = cut_from_original(path.read_bytes(), path, [bottom_right], side=224)
    assert min(part.size) >= 224
    assert np.asarray(part).mean(axis=(0, 1)) == pytest.approx([255, 0, 0], abs=8)
