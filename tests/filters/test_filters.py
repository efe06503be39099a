from datetime import date

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fieldsearch import Box, Filters
from fieldsearch.base.errors import QueryError
from fieldsearch.filters.criteria import parse_date, parse_months
from fieldsearch.store.datasets import DatasetSpecies
from fieldsearch.store.taxonomy import Taxonomy
from tests.support import making

TAXA = {
    "Aves": {"Cardinalis cardinalis", "Cyanocitta cristata"},
    "blue jays": {"Cyanocitta cristata"},
}
TAXA |= {
    "MALUS DOMESTICA": {"Malus ×domestica"},
    "birds": TAXA["Aves"],
    "Cardinalidae": {"Cardinalis cardinalis"},
}
LICENCES = {"cc-by": "Attribution License", "CC BY-NC": "Attribution-NonCommercial License"}
days = st.none() | st.sampled_from(
    [date(2023, 1, 2), date(2023, 1, 3), date(2023, 2, 2), date(2023, 12, 2)]
)
longitudes = st.sampled_from([-180, -179.5, -170, 0, 170, 179.5, 180])
boxes = st.builds(
    Box, longitudes, st.sampled_from([-90, 10.5, 11]), longitudes, st.sampled_from([21, 90])
)


def passes(photo, filters):
    day, box = photo.taken_at and date.fromisoformat(photo.taken_at[:10]), filters.box
    if (filters.date_from or filters.date_to or filters.months) and not day:
        return False
    if box and (photo.latitude is None or not box.south <= photo.latitude <= box.north):
        return False
    spans = (
        []
        if not box
        else [(box.west, box.east)]
        if box.west <= box.east
        else [(box.west, 180), (-180, box.east)]
    )
    return (
        (not box or any(west <= photo.longitude <= east for west, east in spans))
        and (not filters.taxa or any(photo.taxon in TAXA[name] for name in filters.taxa))
        and (not filters.licences or photo.licence in map(LICENCES.get, filters.licences))
        and (not filters.months or day.month in filters.months)
        and (not filters.date_from or day >= filters.date_from)
        and (not filters.date_to or day <= filters.date_to)
    )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    taxa=st.lists(st.sampled_from(sorted(TAXA)), max_size=2),
    dates=st.tuples(days, days).filter(lambda d: not all(d) or d[0] <= d[1]),
    months=st.lists(st.sampled_from([12, 1, 2, 6]), max_size=3),
    box=st.none() | boxes,
    licences=st.lists(st.sampled_from(sorted(LICENCES)), max_size=2),
)
def test_filters_combine_freely(inat_collection, taxa, dates, months, box, licences):
    filters = Filters(taxa, *dates, months, box, (), licences)
    expected = [hit.id for hit in inat_collection.search("red") if passes(hit, filters)]
    assert [hit.id for hit in inat_collection.search("red", filters=filters)] == expected
    assert [photo.id for photo in inat_collection.browse(filters)[:]] == sorted(expected)
    assert inat_collection.counts(filters).passing == len(expected)


def test_a_count_applies_every_filter_but_its_own_kind(inat_collection):
    counts = inat_collection.counts(Filters(taxa=["Aves"], months=[12, 1]))
    assert counts.passing == 4
    assert {month: n for month, n in counts.months.items() if n} == {12: 2, 1: 2, 2: 2}
    assert {taxon.name: counts.of_taxon(taxon) for taxon in counts.taxonomy.kingdoms} == {
        "Animalia": 4,
        "Plantae": 2,
    }


def test_photos_that_a_filter_cannot_judge_are_counted_aloud(inat_collection):
    notes = inat_collection.search("red", filters=Filters(months=[1])).notes
    assert notes == ["Left out for having no date: 3 photos."]


def test_a_folder_takes_its_subfolders_and_not_its_namesakes(collection, tmp_path):
    for place in ("site", "site/june", "site 2", "si%e"):
        making.photo(tmp_path / "p" / place / "a.jpg", seed=len(place) + ord(place[2]))
    collection.add(tmp_path / "p")
    hits = collection.search("red", filters=Filters(folders=[tmp_path / "p/site"]))
    assert sorted(hit.path.parent.name for hit in hits) == ["june", "site"]
    counts = collection.counts().folders
    assert (counts[str(tmp_path / "p")], counts[str(tmp_path / "p/site")]) == (4, 2)


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        (Filters(taxa=["Panthera leo"]), "no taxon “Panthera leo”"),
        (Filters(taxa=["Cyanocita cristata"]), "Did you mean Cyanocitta cristata"),
        (Filters(taxa=["'; DROP TABLE photos --"]), "no taxon"),
        (Filters(licences=["cc0"]), "No photo here has the licence"),
        (Filters(folders=["nowhere"]), "no photos from"),
    ],
)
def test_what_the_collection_lacks_is_reported_as_such(inat_collection, filters, message):
    with pytest.raises(QueryError, match=message):
        inat_collection.search("red", filters=filters)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Blue Jays mobbing a northern cardinal", ["Cyanocitta cristata", "Cardinalis cardinalis"]),
        ("a nest of Corvidae", ["Corvidae"]),
        ("a blue pineapple", []),
    ],
)
def test_taxa_named_in_a_query(inat_collection, text, expected):
    assert [taxon.name for taxon in inat_collection.taxa_named_in(text)] == expected


def test_a_name_that_two_kingdoms_use_is_never_guessed():
    lineages = [
        ("Plantae", None, None, None, None, "Morus"),
        ("Animalia", None, None, None, None, "Morus"),
    ]
    taxonomy = Taxonomy(
        {
            1: DatasetSpecies("Morus alba", None, lineages[0]),
            2: DatasetSpecies("Morus bassanus", None, lineages[1]),
        }
    )
    with pytest.raises(QueryError, match=r"Morus \(Plantae\).*Morus \(Animalia\)"):
        taxonomy.find("Morus")
    assert taxonomy.find("Morus (Animalia)").species_ids == [2]


@pytest.mark.parametrize(
    ("text", "months"),
    [
        ("dec-feb", (12, 1, 2)),
        ("December to February", (12, 1, 2)),
        ("12-2", (12, 1, 2)),
        ("05, Oct", (5, 10)),
    ],
)
def test_months_as_people_write_them(text, months):
    assert parse_months([text]) == months


def test_a_date_is_read_one_way_or_refused():
    assert (parse_date("2024-02"), parse_date("2024/2", last=True)) == (
        date(2024, 2, 1),
        date(2024, 2, 29),
    )
    with pytest.raises(QueryError, match="year first"):
        parse_date("01/02/2024")
