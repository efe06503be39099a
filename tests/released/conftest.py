import pytest

from fieldsearch import Collection, load_model
from tests.released import archive


@pytest.fixture
def release(home, tmp_path):
    """A fresh copy of the released collection, with its model installed."""
    unpacked = archive.unpack(tmp_path / "release")
    load_model(unpacked.pack)
    return unpacked


@pytest.fixture
def writable(release):
    with Collection(release.collection, create=False) as opened:
        yield opened


@pytest.fixture
def relinked(writable, release):
    """The collection, open, with its photos online."""
    writable.relink(archive.ORIGINAL_PHOTOS, release.photos)
    return writable
