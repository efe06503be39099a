import pytest

from fieldsearch.reports.time_zones import country_code


@pytest.mark.parametrize(
    ("position", "code"),
    [
        ((59.9, 10.7), "NO"),
        ((-2.3, 34.8), "TZ"),
        ((52.1, 5.2), "NL"),
        ((0.0, -30.0), None),
        ((21.0, 105.8), None),  # Hanoi keeps Bangkok's time.
    ],
)
def test_a_country_is_given_only_where_the_zone_tells_it(position, code):
    assert country_code(position) == code
