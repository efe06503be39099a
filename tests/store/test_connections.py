"""Connections to a database file."""

import gc
import sqlite3
import sys

import pytest

from fieldsearch.store.sqlite.connections import Connections


def test_a_file_that_cannot_be_opened_gives_one_error_and_no_traceback(tmp_path, monkeypatch):
    printed = []
    monkeypatch.setattr(sys, "unraisablehook", printed.append)
    connections = Connections(tmp_path / "gone.db", [], read_only=False)
    connections.is_established = True
    with pytest.raises(sqlite3.OperationalError, match="unable to open"):
        connections.current()
    gc.collect()
    assert printed == []
