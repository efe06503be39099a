import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from fieldsearch.media import decode
from fieldsearch.media.metadata import iso_time
from tests.support import making


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_every_orientation_comes_out_upright(tmp_path, orientation, suffix):
    path = making.photo(tmp_path / f"a{suffix}", orientation=orientation)
    decoded = decode.load(path)
    assert decoded.size == ((48, 64) if orientation >= 5 else (64, 48))
    with Image.open(path) as image:
        assert np.array_equal(decoded.picture, ImageOps.exif_transpose(image).convert("RGB"))


def test_a_large_jpeg_is_decoded_small_and_keeps_its_true_size(tmp_path):
    decoded = decode.load(making.photo(tmp_path / "a.jpg", size=(4000, 3000)), at_least=448)
    assert (decoded.size, decoded.picture.size) == ((4000, 3000), (1000, 750))
    assert Image.open(io.BytesIO(decode.thumbnail(decoded.picture))).size == (256, 192)


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    Image.fromarray(np.full((8, 8), 32896, np.uint16)).save(tmp_path / "a.png")
    assert decode.load(tmp_path / "a.png").picture.getpixel((0, 0)) == (128, 128, 128)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2023:11:02 04:42:00", "2023-11-02T04:42:00"),
        ("2023-11-02 04:42:00+00:00", "2023-11-02T04:42:00+00:00"),
        ("2023-11-02T04:42:00.123-0530", "2023-11-02T04:42:00-05:30"),
        ("2023-11-02", "2023-11-02"),
        ("0000:00:00 00:00:00", None),
        ("", None),
    ],
)
def test_a_time_keeps_the_zone_that_it_was_written_with(written, expected):
    assert iso_time(written) == expected
