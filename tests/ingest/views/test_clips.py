"""A clip is a photo like any other."""

import os
import shutil
from datetime import UTC, datetime, timedelta

import av
import pytest

from fieldsearch import Cancelled, Collection, Job
from fieldsearch.base.skip_reasons import SkipCode
from fieldsearch.ingest.views.clip_neighbours import TimedShot, time_between
from tests.support import making
from tests.support.clips import cut_off, write_clip
from tests.support.traps import views_by_name

LIVE = {"com.apple.quicktime.content.identifier": "0A1B"}
THREE = datetime(2024, 5, 1, 3)
# What a card's files have when a computer two hours east of Greenwich reads them.
SAVED = THREE.replace(tzinfo=UTC).timestamp() - 7200
COPIED = SAVED + 1_234_567


@pytest.fixture
def clips(tmp_path):
    write_clip(tmp_path / "in" / "fox.mp4", seconds=4, visits=[(2, 3)])
    write_clip(tmp_path / "in" / "empty.avi", seed=1, codec="mjpeg")
    return tmp_path / "in"


def by_name(collection):
    return {photo.path.name: photo for photo in collection.photos()}


def retag(path):
    retagged = path.with_stem("retagged")
    with av.open(path) as source, av.open(retagged, "w") as target:
        target.metadata["title"] = "A fox"
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    retagged.replace(path)


def test_a_clip_is_listed_found_and_exported_once(collection, clips, tmp_path):
    making.photo(clips / "sky.jpg", "blue")
    report = collection.add(clips)
    fox = by_name(collection)["fox.mp4"]
    assert (report.encoded, report.clips, report.skipped) == (3, 2, 0)
    assert (fox.kind, fox.duration_s, fox.width, fox.height) == ("video", 4, 160, 120)
    assert fox.animal_score > by_name(collection)["empty.avi"].animal_score
    assert collection.thumbnail(fox)
    best = collection.search("red")[0]
    assert best.id == fox.id
    assert 2 <= best.at_s < 3
    assert collection.export_embeddings(tmp_path / "out") == 3


def test_copies_renames_new_tags_and_a_move_cost_no_encoding(collection, clips, encoded, tmp_path):
    shutil.copy(clips / "fox.mp4", clips / "copy.mp4")
    report = collection.add(clips)
    fox_id = by_name(collection)["fox.mp4"].id
    assert (len(collection), report.encoded, report.recognised) == (2, 2, 1)

    encoded.clear()
    (clips / "copy.mp4").unlink()
    retag((clips / "fox.mp4").rename(clips / "vixen.mp4"))
    collection.refresh()
    moved = shutil.copytree(clips, tmp_path / "moved", copy_function=shutil.copy)
    shutil.rmtree(clips)
    collection.relink(clips, moved)
    vixen = by_name(collection)["vixen.mp4"]
    assert (vixen.id, vixen.path.parent, vixen.duration_s) == (fox_id, moved, 4)
    assert (len(collection), encoded) == (2, [])


@pytest.mark.parametrize(
    ("later", "edited"),
    [
        pytest.param({"size": (320, 240)}, 1, id="resized"),
        pytest.param({"size": (320, 240), "seconds": 1}, 0, id="trimmed"),
        pytest.param({"options": {"crf": "35"}}, 0, id="perhaps the camera's next clip"),
    ],
)
def test_only_the_same_clip_saved_anew_counts_as_an_edit(collection, tmp_path, later, edited):
    making.photo(tmp_path / "in" / "witness.jpg")
    path = write_clip(tmp_path / "in" / "clip.mp4")
    collection.add(path.parent)
    write_clip(path, **later)
    report = collection.refresh()
    assert (report.edited, report.replaced) == (edited, 1 - edited)


def test_a_cut_off_clip_keeps_its_note_and_one_with_no_index_is_skipped(collection, tmp_path):
    visits = [(0, 8)]
    half = cut_off(
        write_clip(tmp_path / "in" / "half.mp4", 8, visits=visits, index_first=True), 0.6
    )
    cut_off(write_clip(tmp_path / "in" / "dead.mp4", seed=1))
    collection.add(half.parent)
    half.rename(half.with_stem("renamed"))
    collection.refresh()
    assert "cut off" in by_name(collection)["renamed.mp4"].file_note
    assert [skipped.code for skipped in collection.status().skipped] == [SkipCode.NO_INDEX]


def test_clips_that_an_earlier_version_skipped_are_picked_up(collection, clips):
    searcher = collection.engine.searcher()
    job = Job(lambda progress: progress.stage == "Indexing clips" and job.cancel())
    with pytest.raises(Cancelled):
        collection.add(clips, job=job)
    searcher.space.store.db.run("UPDATE files SET state = 'skipped', skip_code = 'video'")
    assert collection.refresh().clips == 2


def test_a_clip_gains_close_ups_when_they_are_switched_on(collection, clips):
    collection.add(clips, close_ups="off")
    assert not any(view.box for view in views_by_name(collection)["fox.mp4"])
    report = collection.refresh(close_ups="auto")
    assert any(view.box for view in views_by_name(collection)["fox.mp4"])
    assert (report.encoded, report.unchanged) == (0, 2)
    assert collection.status().awaiting_close_ups == 0


def test_a_live_photos_clip_belongs_to_its_photo_while_that_is_there(collection, tmp_path):
    still = making.photo(tmp_path / "in" / "IMG_0001.jpg")
    write_clip(still.with_suffix(".mov"), tags=LIVE)
    write_clip(making.photo(still.with_stem("IMG_0002")).with_suffix(".mov"), seed=1)
    assert collection.add(still.parent).skipped == 0
    collection.refresh()
    assert set(by_name(collection)) == {"IMG_0001.jpg", "IMG_0002.jpg", "IMG_0002.mov"}
    assert sum(collection.accounts().values()) == 4
    still.unlink()
    collection.refresh()
    assert "IMG_0001.mov" in by_name(collection)


def test_a_clip_takes_the_time_of_the_photo_before_it_and_says_so(collection, tmp_path):
    first = write_clip(tmp_path / "in" / "IMG_0002.AVI", codec="mjpeg")
    write_clip(first.with_stem("IMG_0003"), seed=1, codec="mjpeg")
    collection.add(first.parent)
    still = making.photo(first.with_name("IMG_0001.JPG"), taken="2024:05:01 03:00:00")
    os.utime(still, (COPIED, COPIED))
    collection.refresh()
    found = by_name(collection)
    assert found["IMG_0002.AVI"].taken_at == "2024-05-01T03:00:00"
    assert "neighbour" in found["IMG_0002.AVI"].time_source
    assert found["IMG_0003.AVI"].taken_at is None
    assert collection.count_events().known == 1


def shot(number, seconds, saved):
    return TimedShot(number, THREE + timedelta(seconds=seconds), saved)


@pytest.mark.parametrize(
    ("shots", "number", "saved", "seconds"),
    [
        ([shot(1, 0, SAVED), shot(9, 7200, SAVED + 7200)], 5, SAVED + 3610, 3600),
        ([shot(1, 0, SAVED), shot(9, 7200, SAVED + 7200)], 5, COPIED, None),
        ([shot(1, 0, COPIED), shot(9, 7200, COPIED)], 5, COPIED, None),
        ([shot(1, 0, COPIED), shot(9, 7200, COPIED)], 2, COPIED, 0),
        ([shot(1, 0, COPIED), shot(9, 40, COPIED)], 5, COPIED, 0),
        ([shot(1, 0, SAVED)], 2, SAVED + 13, 3),
        ([shot(1, 0, SAVED)], 2, SAVED + 86400, None),
        ([shot(3, 0, SAVED)], 2, SAVED, None),
    ],
)
def test_a_time_is_lent_only_where_the_photos_show_it(shots, number, saved, seconds):
    expected = None if seconds is None else THREE + timedelta(seconds=seconds)
    assert time_between(shots, number, saved, duration_s=10) == expected


def test_progress_moves_within_a_long_clip_and_cancelling_leaves_none_of_it(
    tmp_path, monkeypatch, each_file_committed
):
    monkeypatch.setattr("fieldsearch.ingest.views.workers._POLL_SECONDS", 0.001)
    visits = [(start, start + 5) for start in range(0, 600, 30)]
    path = write_clip(tmp_path / "in" / "long.mp4", 600, rate=1, size=(64, 48), visits=visits)

    def cancel_midway(progress):
        if progress.stage == "Indexing clips" and 0 < progress.done < progress.total:
            job.cancel()

    job = Job(cancel_midway)
    with Collection(tmp_path / "collection") as collection:
        with pytest.raises(Cancelled):
            collection.add(path.parent, job=job)
        assert (len(collection), collection.accounts()["waiting"]) == (0, 1)
