from tests.support.identifying import traps as traps


def test_identifying_from_the_command_line(traps, cli):
    def run(*arguments, **expected):
        return cli("-c", traps.collection.folder, *arguments, **expected)

    table = traps.write(
        "species.csv", "common_name,scientific_name", "red fox,Vulpes vulpes", "elk,"
    )
    assert len(run("species", "import", table, "--json")["added"]) == 2
    assert "Did you mean red fox" in run("identify", "red fxo", traps.path("a1"), status=1).output
    done = run("identify", "Vulpes vulpes+elk", traps.path("a1"), "--event", "--count", 2)
    assert done.stdout == "Identified 1 event, of 3 photos.\n"
    assert len(run("list", "--species", "red fox", "--json")) == 3
    [listed] = run("identifications", "list", "--json")
    assert [(one["species"], one["count"]) for one in listed["sightings"]] == [
        ("red fox", 2),
        ("elk", 2),
    ]
    assert run("identifications", "left", "--json")["left"] == 2
    assert run("identifications", "next").stdout == f"{traps.path('b1')}\n"
    offered = run("suggest", traps.path("b1"), "--json")
    assert offered[0]["score"] >= offered[1]["score"]
    assert {one["species"] for one in offered} == {"red fox", "elk"}

    run("species", "merge", "elk", "red fox")
    run("species", "edit", "red fox", "--key", "f")
    assert [one["key"] for one in run("species", "list", "r", "--json")] == ["f"]
    run("identifications", "clear", traps.path("a2"), "--event")
    run("identifications", "undo")
    assert "cleared (undone)" in run("identifications", "list", "--history").stdout


def test_stations_from_the_command_line(traps, cli):
    def run(*arguments, **expected):
        return cli("-c", traps.collection.folder, "stations", *arguments, **expected)

    place = ("--folder", traps.folder / "cam1", "--position", "52,-1.5")
    added = run("add", "Ford", *place, "--period", "2024-05-28..2024-06-07")
    assert "A correction of +366 d would mend 4" in added.stderr
    run("check", "Ford", "--mend")
    run("edit", "Ford", "--name", "Weir", "--out-of-order", "2024-05-29..2024-05-31")
    assert traps.nights() == {"Weir": 8}
    assert traps.shown("taken_at")["b1"] == "2024-06-05T03:00:00"
    run("undo")
    assert [station["name"] for station in run("list", "--json")] == ["Ford"]
    assert len(run("history", "--json")) == 3
    assert "already" in run("add", "ford", status=1).output
