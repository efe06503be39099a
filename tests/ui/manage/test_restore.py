import pytest

from fieldsearch import Collection, review
from fieldsearch.ui.manage.restore_dialog import RestoreDialog


def empty(path):
    path.write_bytes(b"")


def delete(path):
    path.unlink()


def scramble(path):
    path.write_bytes(b"Not a database. " * 512)


@pytest.fixture
def studied(tmp_path, folder):
    """The folder of a closed collection, whose study has three verdicts."""
    with Collection(tmp_path / "studied") as collection:
        collection.add(folder)
        review.Study(collection, "red", create=True).judge(collection.search("red")[:3], "yes")
    return collection.folder


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("collection.db", empty),
        ("collection.db", delete),
        ("studies.db", delete),
        ("studies.db", scramble),
    ],
)
def test_a_lost_database_is_restored_from_the_banner(user, studied, name, damage):
    damage(studied / name)
    window = user.start(studied)
    user.click("Restore…")
    assert name in window.banner.message.text()
    user.wait(window.findChild(RestoreDialog).restore_button.isEnabled)
    user.click("Restore", exact=True)
    user.wait(lambda: window.workspace and window.banner.property("role") == "note")
    user.wait_for_photos(12)
    assert len(review.Study(window.work.collection, "red").verdicts()) == 3


def test_a_damaged_collection_given_as_a_folder_is_not_indexed_as_photos(user, studied):
    delete(studied / "collection.db")
    window = user.start(folder=studied)
    assert window.workspace is None
    assert window.commands["restore"].isEnabled()
    assert user.buttons("Restore…")
