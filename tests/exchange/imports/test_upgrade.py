"""Imports that the first release stored come under today's rules."""

import json
import sqlite3
from contextlib import closing

from fieldsearch import Collection, Filters
from fieldsearch.reports import effort
from tests.released import archive


def store_as_format_5(db, name, kind, statements=(), sites=()):
    path = str(archive.ORIGINAL_PHOTOS.with_name(name)).encode()
    insert = "INSERT INTO imports VALUES (NULL, ?, ?, '2025-01-01T00:00:00+00:00', 1)"
    import_id = db.execute(insert, (path, kind)).lastrowid
    for photo_id, facts in statements:
        row = (photo_id, import_id, json.dumps(facts))
        db.execute("INSERT INTO statements VALUES (?, ?, ?)", row)
    for site in sites:
        db.execute("INSERT INTO sites VALUES (NULL, ?, ?)", (import_id, json.dumps(site)))


def test_old_imports_follow_the_new_rules_and_can_still_be_undone(home, tmp_path):
    release = archive.unpack(tmp_path / "release")
    with closing(sqlite3.connect(release.collection / "collection.db")) as db, db:
        [(fox,)] = db.execute("SELECT id FROM photos WHERE species LIKE '%Vulpes%'")
        correction = {"species": ["dog"], "site": "FORD", "taken_at": "2023-06-01"}
        store_as_format_5(db, "second.csv", "table", [(fox, correction)])
        store_as_format_5(db, "later.json", "MegaDetector", [(fox, {"subjects": ["blank"]})])
        next_season = {
            "folder": "south",
            "name": "hill",
            "start": "2024-06-01",
            "end": "2024-06-06",
        }
        store_as_format_5(db, "2024.csv", "sites", sites=[next_season])

    with Collection(release.collection, create=False) as collection:
        photo = collection.photo(fox)
        assert (photo.species, photo.site) == (("dog",), "Ford")
        assert photo.taken_at == "2023-06-01T11:00:00"
        assert "blank" not in photo.subjects
        assert effort.by_site(collection.engine.store.db, Filters(), set())["Hill"].nights == 15
        assert [entry.id for entry in collection.imports()] == [1, 2, 3, 4, 5, 6, 7]
        collection.undo_import(5)
        assert collection.photo(fox).species == ("Vulpes vulpes",)
