"""Indexing of close-ups and clips that is killed."""

import subprocess
import sys

import pytest

from fieldsearch import Collection
from tests.support.clips import write_clip
from tests.support.traps import trap_frames, views_by_name

# It kills itself, with no cleaning up, after some call of a function, within a commit or not.
INDEXER = """
import itertools, sys
import psutil
from fieldsearch import Collection
from fieldsearch.encoders.image import ImageEncoder
from fieldsearch.ingest.views import workers
from fieldsearch.store.inventory import close_up_folders
from fieldsearch.store.vectors import Writer
workers.COMMIT_SECONDS = 0
owner, name = eval(sys.argv[3]), sys.argv[4]
original, calls = getattr(owner, name), itertools.count(1)
def fatal(*arguments):
    result = original(*arguments)
    if next(calls) == int(sys.argv[5]):
        psutil.Process().kill()
    return result
setattr(owner, name, fatal)
Collection(sys.argv[1]).add(sys.argv[2])
"""


def index_until_killed(collection, folder, *fatal_call):
    command = [sys.executable, "-c", INDEXER, collection, folder, *fatal_call]
    ended = subprocess.run(command, capture_output=True, check=False)
    assert ended.returncode
    assert b"Traceback" not in ended.stderr


def test_a_kill_leaves_each_photo_all_its_close_ups_or_none(collection, tmp_path):
    folder = trap_frames(tmp_path / "trap", range(8))[0].parent
    collection.add(folder)
    expected = views_by_name(collection)
    index_until_killed(tmp_path / "killed", folder, "close_up_folders", "count_off_due", "4")
    with Collection(tmp_path / "killed") as killed:
        found = views_by_name(killed)
        complete = [name for name in found if found[name] is not None]
        assert [found[name] for name in complete] == [expected[name] for name in complete]
        assert (len(complete), killed.status().awaiting_close_ups) == (3, 5)
        assert len(killed.search("red")) == 8
        assert killed.refresh().encoded == 0
        assert views_by_name(killed) == expected


@pytest.mark.parametrize(
    "fatal_call", [("ImageEncoder", "encode_frames", "3"), ("Writer", "commit", "2")]
)
def test_a_kill_in_the_middle_of_a_clip_leaves_it_waiting(collection, tmp_path, fatal_call):
    folder = write_clip(tmp_path / "in" / "fox.mp4", seconds=6, visits=[(1, 2), (3, 5)]).parent
    collection.add(folder)
    index_until_killed(tmp_path / "killed", folder, *fatal_call)
    with Collection(tmp_path / "killed") as killed:
        assert (len(killed), killed.accounts()["waiting"]) == (0, 1)
        assert killed.refresh().clips == 1
        assert views_by_name(killed) == views_by_name(collection)
