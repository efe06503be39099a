import pytest

from tests.support.survey import Survey


@pytest.fixture
def survey(collection, tmp_path):
    return Survey(collection, tmp_path / "disk")
