"""The dialog that offers the newest good copy."""

import shutil

import pytest

from fieldsearch import Collection
from fieldsearch.ui.common.background import Background
from fieldsearch.ui.manage.restore_dialog import RestoreDialog
from tests.support.damage import JUDGED, spoil, verdicts_by_name

PATIENCE = 30_000


@pytest.fixture
def offer(qapp):
    """Open the dialog on a collection, and return it with the list of what it reopens with."""
    background = Background(qapp)

    def start(collection):
        reports = []
        folder = collection.folder
        dialog = RestoreDialog(None, background, folder, lambda: collection.close, reports.append)
        dialog.open()
        return dialog, reports

    yield start
    background.stop()
    background.join()


def test_the_newest_copy_is_offered_and_restored(judged, offer, qtbot):
    spoil(judged / "studies.db", "emptied")
    dialog, reports = offer(Collection(judged))
    qtbot.waitUntil(dialog.restore_button.isEnabled, timeout=PATIENCE)
    assert "studies.db has been emptied" in dialog.findings.text()
    assert "3 verdicts" in dialog.findings.text()
    dialog.restore_button.click()
    qtbot.waitUntil(lambda: bool(reports), timeout=PATIENCE)
    assert "Restored studies.db" in reports[0].describe()
    assert verdicts_by_name(judged) == JUDGED


def test_without_a_copy_a_backup_can_be_named(judged, offer, qtbot, tmp_path):
    with Collection(judged) as collection:
        backup = collection.backup(tmp_path / "backup")
    spoil(judged / "studies.db", "deleted")
    shutil.rmtree(judged / "backups")
    dialog, reports = offer(Collection(judged))
    qtbot.waitUntil(dialog.afresh_button.isVisible, timeout=PATIENCE)
    assert not dialog.restore_button.isEnabled()
    dialog.source.edit.setText(str(backup))
    qtbot.waitUntil(dialog.restore_button.isEnabled, timeout=PATIENCE)
    dialog.restore_button.click()
    qtbot.waitUntil(lambda: bool(reports), timeout=PATIENCE)
    assert verdicts_by_name(judged) == JUDGED
