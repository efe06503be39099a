import pytest

from fieldsearch.ui.survey.identify.typed_entry import TypedEntry, parse


@pytest.mark.parametrize(
    ("text", "entry"),
    [
        ("red f", TypedEntry("red f")),
        ("roe 3", TypedEntry("roe", 3)),
        ("red d 12 f j", TypedEntry("red d", 12, "female", "juvenile")),
        ("roe Adult male", TypedEntry("roe", None, "male", "adult")),
        ("roe 3 x", TypedEntry("roe 3 x")),
        ("male", TypedEntry("male")),
        ("", TypedEntry("")),
    ],
)
def test_a_count_sex_and_life_stage_are_split_from_the_letters(text, entry):
    assert parse(text) == entry
