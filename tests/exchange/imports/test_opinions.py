"""A corrected file, the next card, a second opinion, and undoing each."""

import pytest

from fieldsearch.store.imports.opinions import LabelOpinion, combined_opinion

NOON = "2023-06-01 12:00:00"
WOLF = {"species": ["wolf"], "subjects": ["animal"]}
BARE_DOG = {"species": ["dog"]}
ANIMAL = {"subjects": ["animal"]}
BLANK = {"subjects": ["blank"]}
PERSON = {"subjects": ["person"]}


def by_machine(facts):
    return facts | {"machine": True}


@pytest.mark.parametrize(
    ("statements", "species", "subjects"),
    [
        ([WOLF, BARE_DOG], ["dog"], ["animal"]),
        ([WOLF, BLANK], [], ["blank"]),
        ([WOLF, PERSON], [], ["person"]),
        ([BLANK, BARE_DOG], ["dog"], ["animal"]),
        ([WOLF, ANIMAL], ["wolf"], ["animal"]),
        ([WOLF, BLANK, ANIMAL], [], ["animal"]),
        ([WOLF, {"keywords": ["night"]}], ["wolf"], ["animal"]),
        ([{"species": ["dog"], "subjects": ["blank"]}], ["dog"], []),
        ([{"subjects": ["blank", "animal"]}], [], ["animal"]),
        ([WOLF, by_machine(BLANK)], ["wolf"], ["animal"]),
        ([BARE_DOG, by_machine(BLANK)], ["dog"], ["animal"]),
        ([BARE_DOG, by_machine(WOLF)], ["dog"], ["animal"]),
        ([BLANK, by_machine(WOLF)], [], ["blank"]),
        ([ANIMAL, by_machine(WOLF)], ["wolf"], ["animal"]),
        ([WOLF, by_machine(PERSON)], ["wolf"], ["animal", "person"]),
        ([by_machine(PERSON), WOLF], ["wolf"], ["animal"]),
        ([by_machine(WOLF), BLANK], [], ["blank"]),
        ([by_machine(WOLF), by_machine(ANIMAL)], ["wolf"], ["animal"]),
    ],
)
def test_a_later_opinion_corrects_unless_it_is_a_machines(statements, species, subjects):
    assert combined_opinion(statements) == LabelOpinion(tuple(species), tuple(subjects))


def test_a_second_file_corrects_species_and_adds_keywords(survey):
    survey.index({"1.jpg": NOON, "2.jpg": NOON, "3.jpg": NOON})
    survey.labels("first.csv", "file,species,tags", "1.jpg,wolf,snow", "2.jpg,wolf,", "3.jpg,wolf,")
    first = survey.column("species", "subjects", "keywords")
    second = survey.labels("second.csv", "file,species,tags", "1.jpg,dog,collar", "2.jpg,blank,")
    detector = survey.detections("md.json", {"1.jpg": [], "2.jpg": [1], "3.jpg": [1]})
    assert survey.column("species", "subjects", "keywords") == {
        "1.jpg": (("dog",), ("animal",), ("snow", "collar")),
        "2.jpg": ((), ("blank",), ()),
        "3.jpg": (("wolf",), ("animal",), ()),
    }
    survey.collection.undo_import(second.id)
    survey.collection.undo_import(detector.id)
    assert survey.column("species", "subjects", "keywords") == first


def test_a_corrected_file_replaces_its_rows_and_any_version_can_be_undone(survey):
    survey.index({"north/1.jpg": NOON, "north/2.jpg": NOON, "south/3.jpg": NOON})
    header = "file,species,tags"
    first = survey.labels("../l.csv", header, "1.jpg,wolf,old", "2.jpg,fox,", "3.jpg,elk,")
    as_first = survey.column("species", "keywords")
    second = survey.labels("../l.csv", header, "1.jpg,dog,", "2.jpg,,")
    nothing = ((), ())
    as_second = {"north/1.jpg": (("dog",), ()), "north/2.jpg": nothing, "south/3.jpg": nothing}
    assert survey.column("species", "keywords") == as_second
    assert "1 photo is taken back" in second.describe()

    third = survey.labels("../l.csv", header, "1.jpg,dog,", "2.jpg,,")
    survey.collection.undo_import(second.id)
    assert survey.column("species", "keywords") == as_second
    assert [entry.replaces for entry in survey.collection.imports()] == [None, first.id]
    survey.collection.undo_import(third.id)
    assert survey.column("species", "keywords") == as_first


@pytest.mark.parametrize("table", ["card/labels.csv", "../downloads/labels.csv"])
def test_the_next_card_from_the_same_path_keeps_the_first_cards_labels(survey, table):
    survey.index({"card/1.jpg": NOON, "card/2.jpg": NOON})
    survey.labels(table, "file,species", "card/1.jpg,wolf", "card/2.jpg,fox")
    (survey.folder / "card").rename(survey.folder / "june")
    survey.index({"card/1.jpg": "2023-07-01 12:00:00"})
    for species in ("elk", "moose"):
        survey.labels(table, "file,species", f"card/1.jpg,{species}")
        assert survey.column("species") == {
            "june/1.jpg": ("wolf",),
            "june/2.jpg": ("fox",),
            "card/1.jpg": (species,),
        }


def test_a_photo_left_on_the_card_does_not_make_its_table_a_correction(survey):
    survey.index({"card/1.jpg": NOON, "card/2.jpg": NOON})
    survey.labels("card/labels.csv", "file,species", "1.jpg,wolf", "2.jpg,fox")
    (survey.folder / "june").mkdir()
    (survey.folder / "card/1.jpg").rename(survey.folder / "june/1.jpg")
    survey.index({"card/3.jpg": NOON})
    survey.labels("card/labels.csv", "file,species", "2.jpg,fox", "3.jpg,elk")
    assert survey.column("species")["june/1.jpg"] == ("wolf",)


def test_the_next_card_is_not_taken_for_the_last_before_it_is_indexed(survey):
    survey.index({"card/1.jpg": NOON})
    survey.labels("card/labels.csv", "file,species", "1.jpg,wolf")
    (survey.folder / "card").rename(survey.folder / "june")
    survey.draw({"card/1.jpg": "2023-07-01 12:00:00"})
    report = survey.labels("card/labels.csv", "file,species", "1.jpg,elk")
    assert report.id is None
    assert "Refresh" in report.unmatched[0].reason
    assert [photo.species for photo in survey.collection.photos()] == [("wolf",)]


def test_a_table_does_not_undo_a_clock_correction_or_erase_the_hour(survey):
    survey.index({f"cam/{number}.jpg": "2023-06-01 23:30:20" for number in range(1, 6)})
    survey.sites("sites.csv", "folder,site,clock correction", "cam,Ford,+1 h")
    survey.labels(
        "labels.csv",
        "file,date",
        "1.jpg,2023-06-01 23:30:20",
        "2.jpg,2023-06-01 23:30",
        "3.jpg,2023-06-01",
        "4.jpg,2023-06-02T07:30:20Z",
        "5.jpg,2023-06-05 08:00:00",
    )
    times = survey.column("taken_at", "time_source")
    assert times.pop("cam/5.jpg") == ("2023-06-05T08:00:00", "import")
    assert set(times.values()) == {("2023-06-02T00:30:20", "corrected camera")}


def test_a_sites_position_gives_the_local_time_of_a_photo_known_only_in_utc(survey):
    survey.index({"cam/1.jpg": None})
    survey.labels("labels.csv", "file,date", "1.jpg,2023-07-15T05:30:00Z")
    in_utc = {"cam/1.jpg": ("2023-07-15", "utc date")}
    assert survey.column("taken_at", "time_source") == in_utc
    sites = survey.sites("sites.csv", "folder,lat,lon,end", "cam,32.3,-110.8,2023-07-14")
    local = {"cam/1.jpg": ("2023-07-14T22:30:00-07:00", "utc and position")}
    assert survey.column("taken_at", "time_source") == local
    survey.collection.undo_import(sites.id)
    assert survey.column("taken_at", "time_source") == in_utc


def test_each_cards_event_numbers_are_its_own(survey):
    survey.index({f"card/{number}.jpg": NOON for number in range(4)})
    for first, second in ("01", "23", "23"):
        survey.labels("l.csv", "file,site,event", f"{first}.jpg,Ford,1", f"{second}.jpg,Ford,1")
    events = survey.collection.browse(collapse="events")[:]
    assert [event.group_size for event in events] == [2, 2]
