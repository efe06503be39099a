"""What scripts pass to the library is taken at its meaning, or refused clearly."""

from datetime import date, datetime, time

import numpy as np
import pytest

from fieldsearch import Box, FieldsearchError, Filters
from tests.support import tiny_model


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"date_from": "2023-05"}, {"date_from": date(2023, 5, 1)}),
        ({"date_to": "2024-02"}, {"date_to": date(2024, 2, 29)}),
        ({"date_to": 2023}, {"date_to": date(2023, 12, 31)}),
        ({"date_from": datetime(2023, 5, 2, 13)}, {"date_from": date(2023, 5, 2)}),
        ({"date_from": np.datetime64("2023-05-02T13:00")}, {"date_from": date(2023, 5, 2)}),
        ({"months": np.int64(5)}, {"months": [5]}),
        ({"months": np.array([5, 6])}, {"months": [5, 6]}),
        ({"months": "dec-feb"}, {"months": [12, 1, 2]}),
        ({"hours": "18:30-6"}, {"hours": (time(18, 30), time(6))}),
        ({"hours": ("18:30:00", "6am")}, {"hours": (time(18, 30), time(6))}),
        ({"hours": [np.int8(6), time(18)]}, {"hours": (time(6), time(18))}),
        ({"box": "-10.5,50,2,59"}, {"box": Box(-10.5, 50, 2, 59)}),
        ({"box": np.array([-10.5, 50, 2, 59])}, {"box": Box(-10.5, 50, 2, 59)}),
        ({"box": Box("1", np.float32(2), 3, 4)}, {"box": Box(1, 2, 3, 4)}),
        ({"sites": np.array(["Ford"]), "cameras": 7}, {"sites": ["Ford"], "cameras": ["7"]}),
        ({"event_of": np.uint32(3), "similar_to": 4.0}, {"event_of": 3, "similar_to": 4}),
    ],
)
def test_filters_take_text_and_numpy_values(given, meant):
    # The text form shows the types too, and a study has to be able to save them.
    assert repr(Filters(**given)) == repr(Filters(**meant))
    assert "np." not in repr(Filters(**given))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"date_from": "02/05/2023"}, "Put the year first"),
        ({"months": [5.5]}, "whole number"),
        ({"months": np.int64(13)}, "1 to 12"),
        ({"hours": "dawn"}, "span of the day"),
        ({"hours": (6.25, 18)}, "6:30"),
        ({"box": (1, 2, 3)}, "not a box"),
        ({"folders": [3]}, "Give its path"),
        ({"event_of": "three"}, "whole number"),
    ],
)
def test_filters_refuse_the_rest_with_a_remedy(given, message):
    with pytest.raises(FieldsearchError, match=message):
        Filters(**given)


def test_numpy_integers_serve_as_ids_and_sizes(collection, folder):
    collection.add(folder, model=tiny_model.KEY)
    ids, _ = collection.search("red").scored_ids(2)
    assert collection.photo(ids[0]) == collection.photo(int(ids[0]))
    by_example = collection.search(like=ids, depth=np.int64(3))
    assert by_example[:4] == collection.search(like=ids.tolist())[:4]
    assert by_example[np.int64(0)] == by_example[0]
    assert collection.search(like=ids[0])[0].id == ids[0]
    assert len(collection.browse(Filters(event_of=ids[0]))) == 1
    with pytest.raises(FieldsearchError, match="whole number"):
        collection.photo("first")
