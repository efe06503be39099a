"""The first refresh of a collection in which the release misread files. See its maker."""

import shutil
import tarfile
from pathlib import Path

import pytest

from fieldsearch import Cancelled, Collection, Job, load_model
from fieldsearch.base.skip_reasons import SkipCode
from fieldsearch.review import Study
from fieldsearch.store.vectors import encodings
from fieldsearch.store.views import ViewReader
from tests.released import archive
from tests.support import making

pytestmark = pytest.mark.usefixtures("no_search_indexes")
OLD_PHOTOS = Path("/tmp/fieldsearch-misread/photos")
# Each verdict's note is the file that was judged. An offline file's name is in brackets.
HOLDERS = {
    "tags/pair.jpg": ["pair.dng", "pair.jpg"],
    "tags/heat1.tif": ["heat1.tif"],
    "burst/1.jpg": ["(1.jpg)"],
    "burst/edited.jpg": ["edited.jpg"],
    "burst/overwritten.jpg": ["(overwritten.jpg)"],
    "burst/undated.jpg": ["(undated.jpg)"],
}


@pytest.fixture
def old(tmp_path):
    load_model(archive.unpack(tmp_path / "release").pack)
    with tarfile.open(Path(__file__).with_name("misread_0c9d1ab.tar.xz")) as packed:
        packed.extractall(tmp_path, filter="data")
    with Collection(tmp_path / "collection", create=False) as opened:
        yield opened


def by_name(collection):
    return {
        f"({photo.path.name})" if photo.offline else photo.path.name: photo
        for photo in collection.photos()
    }


def holders(collection):
    verdicts = Study(collection, "s").verdicts()
    found = {}
    for name, photo in sorted(by_name(collection).items()):
        if photo.id in verdicts:
            found.setdefault(verdicts[photo.id].note, []).append(name)
    return found


def test_before_any_refresh_skips_have_codes_and_wrong_edits_move_no_verdict(old):
    assert {skipped.path.name: skipped.code for skipped in old.status().skipped} == {
        "empty.jpg": SkipCode.EMPTY,
        "endless.jpg": SkipCode.DAMAGED,
        "puffin.jpg.json": SkipCode.NOT_A_PHOTO,
    }
    assert len(Study(old, "s").verdicts()) == len(HOLDERS)
    assert holders(old).keys() == {"tags/pair.jpg", "tags/heat1.tif", "burst/edited.jpg"}


@pytest.mark.parametrize("stop_at", [None, 7])
def test_the_first_refresh_corrects_all_and_the_second_reads_nothing(
    old, tmp_path, stop_at, each_file_committed
):
    before = {name.strip("()"): photo for name, photo in by_name(old).items()}
    flat = old.thumbnail(before["heat1.tif"])
    assert before["heat1.tif"].id == before["heat2.tif"].id
    if stop_at:
        job = Job(lambda p: (p.stage, p.done) == ("Indexing", stop_at) and job.cancel())
        with pytest.raises(Cancelled):
            old.relink(OLD_PHOTOS, tmp_path / "photos", job=job)
        assert old.refresh().reread < 9
    else:
        report = old.relink(OLD_PHOTOS, tmp_path / "photos")
        assert (report.encoded, report.reread, report.skipped) == (3, 8, 1)

    now = by_name(old)
    assert all(now[name].id == before[name].id for name in before.keys() - {"heat2.tif"})
    assert now["heat2.tif"].id != now["heat1.tif"].id
    assert old.thumbnail(now["heat1.tif"]) != flat
    assert now["pair.dng"].taken_at == "2023-06-01T10:00:00"
    assert now["box_20220517_053012.jpg"].taken_at == "2022-05-17T05:30:12"
    assert now["puffin.jpg"].latitude == 48.1
    assert holders(old) == HOLDERS
    labelled = {name for name, photo in now.items() if photo.species}
    assert labelled == {name for names in HOLDERS.values() for name in names}
    online = [now[name] for name in ("heat1.tif", "heat2.tif", "endless.jpg")]
    stored = old.engine.searcher().space.snapshot().vectors_of([photo.id for photo in online])
    encoded = making.encode([photo.path for photo in online], archive.MODEL)
    assert (stored * encoded).sum(axis=1).min() > 0.999

    stages = set()
    old.refresh(job=Job(lambda progress: stages.add(progress.stage)))
    assert stages == {"Looking for photos", "Looking for fixed cameras"}


def test_a_collection_made_afresh_finds_a_retagged_photo_whose_time_is_read_anew(old, tmp_path):
    old.relink(OLD_PHOTOS, tmp_path / "photos")
    making.retag(tmp_path / "photos/tags/pair.jpg")
    with Collection(tmp_path / "afresh") as afresh:
        afresh.add(tmp_path / "photos")
    shutil.copy(old.folder / "studies.db", afresh.folder)
    with Collection(afresh.folder) as afresh:
        online = {note: names for note, names in HOLDERS.items() if "(" not in names[0]}
        assert holders(afresh) == online


def test_a_misread_photos_vectors_are_withdrawn_from_the_other_models(collection, tmp_path):
    making.photos(tmp_path / "in", each=1)
    for model in ("tiny", "other"):
        collection.add(tmp_path / "in", model=model)
    space = collection.engine.searcher("tiny").space
    encodings.withdraw_results(space.store.db, [2], except_space=space.id)
    assert collection.status().searchable == {"tiny": 3, "other": 2}
    assert collection.refresh(model="other").encoded == 1


def test_the_first_refresh_adds_close_ups_and_keeps_the_vectors(old, tmp_path):
    space = old.engine.searcher().space
    frame_id = by_name(old)["(edited.jpg)"].id
    row = space.snapshot().rows_of([frame_id])
    assert old.status().folders_not_judged
    old.relink(OLD_PHOTOS, tmp_path / "photos")
    assert not old.status().folders_not_judged
    assert old.refresh(close_ups="on").encoded == 0
    assert ViewReader(space).recipes([frame_id])
    assert space.snapshot().rows_of([frame_id]) == row
