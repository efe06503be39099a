import pytest

from fieldsearch.encoders.image import ImageEncoder


@pytest.fixture(autouse=True)
def _without_search_indexes(no_search_indexes):
    """None of these tests is about them."""


@pytest.fixture
def encoded(monkeypatch):
    """A list that gets each picture that the model is given."""
    pictures = []
    encode = ImageEncoder.encode_frames

    def counted(self, prepared):
        pictures.extend(prepared)
        return encode(self, prepared)

    monkeypatch.setattr(ImageEncoder, "encode_frames", counted)
    return pictures
