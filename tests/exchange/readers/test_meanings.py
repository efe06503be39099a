"""How labels are understood, counted and overruled."""

import pytest

from fieldsearch.base.errors import InputError
from fieldsearch.exchange.labels.meanings import usual_meaning
from tests.support.label_files import facts, label_counts, read, write

LABELS = {
    "person": "Researcher; hikers; Human-Camera Trapper; Human - Biker; human_non_staff; "
    "Homo sapiens; person (on bike); dog walker; Park ranger; Setup/Pickup; people with dog; "
    "Mensch; horseback rider; HUNTER",
    "blank": "none; None.; Empty; false trigger; False_Positive; no animal; nothinghere; vide",
    "vehicle": "car; ATV; Official Vehicle; truck; véhicule",
    "animal": "Animal; unidentified animal; animal (unknown)",
    "ignore": "unknown; undefined; No CV Result; ?; -; indéfini; Unknown species",
    "species": "harrier; carp; human botfly; Human body louse; German shepherd; man orchid; "
    "Portuguese man-of-war; Hunter's hartebeest; roadrunner; ghost crab; caracal; dog; horse; "
    "mountain hare; Homopus areolatus; 野猪; unknown bird; field mouse; spider hunter; Species A",
}


@pytest.mark.parametrize("meaning", LABELS)
def test_the_usual_meanings(meaning):
    labels = LABELS[meaning].split("; ")
    assert {label: usual_meaning(label) for label in labels} == dict.fromkeys(labels, meaning)


@pytest.fixture
def table(tmp_path):
    rows = "1.jpg,Fox|hiker\n2.jpg,fox\n3.jpg,Fox\n4.jpg,none\n5.jpg,NA\n6.jpg,CAR\n7.jpg,Jo\n"
    return write(tmp_path / "t.csv", f"file,species\n{rows}")


def test_each_label_is_listed_with_its_count(table):
    statements = read(table)
    assert statements.labels[0].label == "Fox"
    assert label_counts(statements) == {
        "Fox": ("species", 3),
        "hiker": ("person", 1),
        "none": ("blank", 1),
        "CAR": ("vehicle", 1),
        "Jo": ("species", 1),
    }
    assert facts(table)["4.jpg"] == {"subjects": ["blank"]}
    assert facts(table)["5.jpg"] == {}


def test_the_user_overrules_a_meaning(table):
    meanings = {"car": "species", "JO": "Person", "none": "ignore"}
    found = facts(table, meanings=meanings)
    assert found["6.jpg"] == {"species": ["CAR"], "subjects": ["animal"]}
    assert (found["7.jpg"], found["4.jpg"]) == ({"subjects": ["person"]}, {})
    assert label_counts(read(table, meanings=meanings))["Jo"] == ("person", 1)


def test_a_slip_in_a_meaning_is_named(table):
    assert "Did you mean “hiker”?" in read(table, meanings={"hikr": "blank"}).notes[-1]
    with pytest.raises(InputError, match="cannot mean “plant”"):
        read(table, meanings={"Fox": "plant"})
