"""Pictures come out upright, visible and whole, or are refused before they cost much."""

import io
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile, ImageOps

from fieldsearch.base.skip_reasons import SkipCode
from fieldsearch.media import bare_copy, decode, file_types
from fieldsearch.media.decoders import pixels, size_limits
from fieldsearch.media.rereads import reread
from tests.support import making
from tests.support.camera_files import encoded, exif, scene

pytestmark = pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
SCENE = scene()
JPEG_KINDS = [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"optimize": True}]


def decoded(data, at_least=None):
    return decode.decode(data, Path("a"), at_least)


def tiff(values, **options):
    tifffile.imwrite(buffer := io.BytesIO(), values, **options)
    return buffer.getvalue()


def error_in_levels(data, where=...):
    grey = np.asarray(decoded(data).picture.convert("L"), float)
    return np.abs(grey - SCENE * 255)[where].max()


def png_chunk(kind, content):
    checksum = zlib.crc32(kind + content)
    return len(content).to_bytes(4) + kind + content + checksum.to_bytes(4)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp"])
def test_every_orientation_comes_out_upright(tmp_path, orientation, suffix):
    path = making.photo(tmp_path / f"a{suffix}", orientation=orientation)
    photo = decode.load(path)
    assert photo.size == ((48, 64) if orientation >= 5 else (64, 48))
    with Image.open(path) as image:
        assert np.array_equal(photo.picture, ImageOps.exif_transpose(image).convert("RGB"))


def test_a_large_jpeg_is_decoded_small_and_keeps_its_true_size(tmp_path):
    photo = decode.load(making.photo(tmp_path / "a.jpg", size=(4000, 3000)), at_least=448)
    assert (photo.size, photo.picture.size) == ((4000, 3000), (1000, 750))
    assert Image.open(io.BytesIO(decode.thumbnail(photo.picture))).size == (256, 192)


def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path):
    Image.fromarray(np.full((8, 8), 32896, np.uint16)).save(tmp_path / "a.png")
    assert decode.load(tmp_path / "a.png").picture.getpixel((0, 0)) == (128, 128, 128)


@pytest.mark.parametrize(
    ("dtype", "low", "span"),
    [
        ("u2", 29_000, 600),
        ("u2", 0, 16_383),
        ("i2", -500, 900),
        ("u4", 3e9, 1e6),
        ("f2", 0, 1),
        ("f4", 280, 20),
        ("f4", -5, 30),
        ("f8", -5, 30),
    ],
)
def test_measurements_show_their_scene_in_every_layout(dtype, low, span):
    values = (low + span * SCENE).astype(dtype)
    for byteorder in "<>":
        for compression in (None, "lzw"):
            options = {"byteorder": byteorder, "compression": compression}
            assert error_in_levels(tiff(values, **options)) < 3, options
            for photometric, count in (("minisblack", 2), ("rgb", 3), ("minisblack", 5)):
                for layout, axis in (("contig", -1), ("separate", 0)):
                    bands = np.stack([values for _ in range(count)], axis)
                    data = tiff(bands, photometric=photometric, planarconfig=layout, **options)
                    assert error_in_levels(data) < 3, (options, count, layout)


@pytest.mark.parametrize("bands", [1, 3])
def test_a_thermal_png_shows_its_scene(bands):
    values = np.dstack([(7000 + 900 * SCENE).astype("u2") for _ in range(bands)])
    assert error_in_levels(imagecodecs.png_encode(values)) < 3


@pytest.mark.parametrize(
    ("dtype", "fill"), [("u2", 0), ("u2", 65535), ("f4", np.nan), ("f4", -9999), ("f4", -3.4e38)]
)
def test_fill_and_stuck_pixels_do_not_flatten_the_scene(dtype, fill):
    values = (29_000 + 600 * SCENE).astype(dtype)
    values[:, -8:] = fill
    values[0, -9] = 50_000
    assert error_in_levels(tiff(values), np.s_[:, :-9]) < 6


def test_a_small_warm_animal_stays_brighter_than_its_scene():
    values = (29_000 + 100 * SCENE).astype("u2")
    values[20:22, 30:32] = 29_180
    grey = np.asarray(decoded(tiff(values)).picture.convert("L"))
    assert (grey > 200).sum() == 4


def test_named_bands_are_shown_in_their_colours():
    names = "".join(
        f'<Item name="DESCRIPTION" sample="{band}" role="description">{name}</Item>'
        for band, name in enumerate(["Blue", "Green", "Red", "Red edge", "NIR"])
    )
    bands = np.dstack([(low + 500 * SCENE).astype("u2") for low in (900, 900, 4000, 900, 900)])
    named = [(42112, "s", 0, f"<GDALMetadata>{names}</GDALMetadata>")]
    data = tiff(bands, photometric="minisblack", planarconfig="contig", extratags=named)
    red, green, blue = np.asarray(decoded(data).picture).mean((0, 1))
    assert red > 150 + max(green, blue)


def test_thermal_frames_that_were_one_grey_are_told_apart_and_flagged(tmp_path):
    first, second = (tiff((29_000 + 20 * view).astype("u2")) for view in (SCENE, SCENE[::-1]))
    assert decoded(first).digest != decoded(second).digest
    assert reread(tmp_path / "a.tif", first).pixels_misread


RAMP = np.arange(48 * 64).reshape(48, 64)
RAMPS = np.dstack([RAMP, RAMP[::-1], RAMP[:, ::-1]])


@pytest.mark.parametrize(
    ("data", "digest"),
    [
        (tiff((RAMPS % 256).astype("u1")), "853f054a4e4777f88640fecb22aafb27"),
        (tiff((RAMPS * 20).astype("u2")), "047859b50299da3e77d137a29c3fca0b"),
        (tiff((RAMPS * 5 + 25_000).astype("u2")), "04ff22dd39a51181afa8044f77ff7b4e"),
        (tiff((RAMP * 20).astype("u2")), "cb5fabbf2afc761c626b91f198d061e2"),
        (tiff((RAMP / 8).astype("f4")), "e21e2d440f1d6126f33b0cffcd5401ef"),
    ],
    ids=["8 bits", "16 bits", "16 bits in mist", "16 bits of grey", "float"],
)
def test_a_picture_that_format_5_read_right_keeps_its_digest(data, digest, monkeypatch):
    assert decoded(data).digest.hex() == digest
    assert not reread(Path("a.tif"), data).pixels_misread
    monkeypatch.setattr(pixels, "_MOST_PIXELS_AT_ONCE", 100)
    monkeypatch.setattr(pixels, "_PIXELS_PER_STRIP", 700)
    in_strips = decoded(data, at_least=12)
    assert (in_strips.digest.hex(), in_strips.size) == (digest, (64, 48))
    assert in_strips.picture.size == (16, 12)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_reading_again_decodes_no_pixels(tmp_path, monkeypatch, suffix):
    path = tmp_path / f"a{suffix}"
    tags = exif({"DateTimeOriginal": "2023:05:28 04:55:00"})
    Image.open(io.BytesIO(encoded(size=(640, 480)))).save(path, exif=tags, quality=95)
    expected = decode.load(path).metadata
    monkeypatch.setattr(Image, "_getdecoder", None)
    assert expected.taken_at == "2023-05-28T04:55:00"
    assert reread(path).metadata == expected


@pytest.mark.parametrize("options", JPEG_KINDS, ids=str)
@pytest.mark.parametrize("padding", [b"", bytes(4096), b"\xff" * 100], ids=["bare", "00", "FF"])
def test_a_jpeg_that_lacks_only_its_end_mark_is_whole(options, padding):
    whole = encoded(**options)
    photo = decoded(whole[:-2] + padding)
    assert photo.picture.tobytes() == decoded(whole).picture.tobytes()


@pytest.mark.parametrize("options", JPEG_KINDS, ids=str)
def test_a_jpeg_that_lacks_any_of_its_picture_is_skipped(options):
    whole = encoded(**options)
    markers = [at for at in range(2, len(whole) - 2) if whole[at] == 0xFF and whole[at + 1]]
    for end in [*markers, *range(700, len(whole) - 60, 97), len(whole) - 60]:
        with pytest.raises(decode.UnreadablePhoto) as cut:
            decoded(whole[:end])
        assert cut.value.code == SkipCode.DAMAGED
        with pytest.raises(decode.UnreadablePhoto) as reserved:
            decoded(whole[:end] + bytes(4096))
        assert reserved.value.code == SkipCode.UNFINISHED


def test_a_bare_copy_of_a_jpeg_without_an_end_mark_has_one(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded()[:-2])
    copy = bare_copy.scrubbed(tmp_path / "a.jpg", None, None)
    assert Image.open(io.BytesIO(copy)).tobytes() == decoded(encoded()).picture.tobytes()


def test_a_broken_tag_does_not_cost_a_png():
    whole = encoded("PNG")
    bomb = png_chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(3_000_000)))
    assert decoded(whole[:33] + bomb + whole[33:]).digest == decoded(whole).digest


def with_size(kind, width, height, **options):
    """A small file whose header claims a size."""
    data = bytearray(encoded(kind, **options))
    if kind == "PNG":
        data[8:33] = png_chunk(b"IHDR", struct.pack(">2I5B", width, height, 1, 0, 0, 0, 0))
    elif kind == "GIF":
        struct.pack_into("<2H", data, 6, width, height)
    elif kind == "TIFF":
        for tag, side in ((256, width), (257, height)):
            struct.pack_into("<I", data, data.index(struct.pack("<HHI", tag, 4, 1)) + 8, side)
    elif kind == "WEBP":
        struct.pack_into("<2H", data, 26, width, height)
    elif kind == "JPEG2000":
        struct.pack_into(">2I", data, data.index(b"ihdr") + 4, height, width)
    else:
        frame = data.index(b"\xff\xc2" if options else b"\xff\xc0")
        struct.pack_into(">2H", data, frame + 5, height, width)
    return bytes(data)


@pytest.mark.parametrize(
    ("kind", "side", "options"),
    [
        ("PNG", 22_300, {}),
        ("PNG", 13_000, {}),
        ("TIFF", 22_300, {}),
        ("GIF", 22_300, {}),
        ("WEBP", 16_383, {}),
        ("WEBP", 7000, {}),
        ("JPEG2000", 7000, {}),
        ("JPEG", 22_300, {"progressive": True}),
    ],
)
def test_a_small_file_of_very_many_pixels_is_refused_unread(monkeypatch, kind, side, options):
    data = with_size(kind, side, side, **options)
    monkeypatch.setattr(ImageFile.ImageFile, "load_prepare", None)
    with pytest.raises(decode.UnreadablePhoto, match=r"over \d+ megapixels") as refusal:
        decoded(data)
    assert refusal.value.code == SkipCode.TOO_LARGE


def test_a_small_file_of_very_many_bands_is_refused_unread():
    data = bytearray(tiff(np.ones((8, 8, 200), "u2"), planarconfig="contig", compression="zlib"))
    for tag in (256, 257):
        struct.pack_into("<I", data, data.index(struct.pack("<HHI", tag, 4, 1)) + 8, 3000)
    with pytest.raises(decode.UnreadablePhoto, match="bands unpack to over 600 MB"):
        decoded(bytes(data))


@pytest.mark.parametrize(
    ("kind", "width", "height", "file_bytes"),
    [
        ("JPEG", 60_000, 8000, 8_000_000),
        ("TIFF", 40_000, 7000, 400_000_000),
        ("PNG", 11_648, 8736, 300_000),
        ("WEBP", 11_648, 8736, 4_000_000),
        ("JPEG2000", 11_648, 8736, 4_000_000),
    ],
)
def test_panoramas_and_100_megapixel_photos_are_within_the_limits(kind, width, height, file_bytes):
    image = file_types.open_picture(with_size(kind, width, height))
    assert image.size == (width, height)
    size_limits.require_decodable(image, file_bytes, Path("a"))
