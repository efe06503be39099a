import pytest

from fieldsearch import FieldsearchError, review
from fieldsearch.review import Study, label_renames


@pytest.mark.parametrize(
    ("old", "new", "renames"),
    [
        ("seed,fruit", "nut,fruit", {"seed": "nut"}),
        ("seed,fruit", "nut,berry", {"seed": "nut", "fruit": "berry"}),
        ("seed,fruit", "seed,berry,insect", {"fruit": "berry"}),
        ("seed,fruit", "bird,seed,berry", {"fruit": "berry"}),
        ("seed,fruit", "fruit,seeds", {"seed": "seeds"}),
        ("seed,fruit", "ripe fruit,seeds", {"seed": "seeds", "fruit": "ripe fruit"}),
        ("seed,fruit,insect", "insect,berry,seed", {"fruit": "berry"}),
        ("seed,fruit,insect", "fruit,bug", {"insect": "bug"}),
        ("seed,fruit", "fruit,seed", {}),
        ("seed,fruit", "seed,insect,fruit", {}),
        ("seed,fruit", "fruit", {}),
        ("seed,fruit", "fruit,insect", {}),
        ("seed,fruit,insect", "seed,leaf", {}),
        ("male,juvenile", "juvenile,female", {}),
    ],
)
def test_renaming_is_told_from_adding_removing_and_reordering(old, new, renames):
    assert label_renames.infer(old.split(","), new.split(",")) == renames


@pytest.fixture
def study(collection, folder):
    collection.add(folder)
    made = Study(collection, "s", create=True)
    made.judge(1, "yes", labels=["seed"])
    made.judge(2, "unsure", labels=["seed", "fruit"])
    made.judge(3, "yes", labels=["fruit"])
    return made


def labels(study):
    return {photo_id: verdict.labels for photo_id, verdict in study.verdicts().items()}


def test_a_renamed_label_keeps_its_photos_through_undo_and_history(study, collection):
    other = Study(collection, "other", create=True)
    other.judge(1, "yes", labels=["fruit"])
    twin = Study(collection, "s")
    study.undo()
    assert labels(twin) == {1: ("seed",), 2: ("seed", "fruit")}
    assert study.change(labels=["SEED", "berry"]) == {"fruit": "berry"}
    study.redo()
    assert labels(twin) == {1: ("SEED",), 2: ("SEED", "berry"), 3: ("berry",)}
    progress = review.progress(study)
    assert progress.labels == progress.labels_unsure == {"SEED": 1, "berry": 1}
    history = {label for entry in study.record.log.entries() for label in entry.verdict.labels}
    assert history == {"SEED", "berry"}
    assert labels(other) == {1: ("fruit",)}


def test_a_removed_label_stays_on_its_photos_and_coming_back_renames_nothing(study):
    before = labels(study)
    assert study.change(labels=["seed"]) == {}
    assert study.change(labels=["fruit"]) == {}
    assert study.change(labels=["leaf"], renamed={}) == {}
    assert labels(study) == before


def test_labels_are_renamed_explicitly_and_never_merged(study, cli):
    command = ("-c", study.collection.folder, "study", "set", "s")
    cli(*command, "--rename-label", "seed", "fruit", "--rename-label", "Fruit", "seed")
    assert labels(study) == {1: ("fruit",), 2: ("fruit", "seed"), 3: ("seed",)}
    assert "“seed” to “nut”" in cli(*command, "--labels", "fruit,nut").stderr
    study.rename_label("nut", "acorn")
    for old, new, complaint in (
        ("acorn", "FRUIT", "another name"),
        ("nut", "x", "no label"),
        ("acorn", "a, b", "not one label"),
    ):
        with pytest.raises(FieldsearchError, match=complaint):
            study.change(question="Changed?", renamed={old: new})
    assert (study.labels, study.question) == (("fruit", "acorn"), "")
    assert labels(study)[3] == ("acorn",)
