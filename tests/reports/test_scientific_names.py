import pytest

from fieldsearch.reports.scientific_names import given_name, name_of_label
from fieldsearch.store.taxonomy import Taxonomy

NO_TAXA = Taxonomy({})


def test_scientific_names_are_read_with_their_rank():
    wanted = {
        "Vulpes vulpes": ("Vulpes vulpes", "species"),
        "puma_concolor": ("Puma concolor", "species"),
        "Cuniculus paca": ("Cuniculus paca", "species"),
        "Lemur catta": ("Lemur catta", "species"),
        "Polygonia c-album": ("Polygonia c-album", "species"),
        "Malus x domestica": ("Malus ×domestica", "species"),
        "Bellis perennis L.": ("Bellis perennis", "species"),
        "Canis lupus dingo": ("Canis lupus dingo", "subspecies"),
        "Quercus ilex var. ballota": ("Quercus ilex var. ballota", "variety"),
        "Silene sp.": ("Silene", "genus"),
        "Martes": ("Martes", "genus"),
        "Mustelidae": ("Mustelidae", "family"),
        "Rodentia": ("Rodentia", "order"),
        "Aves": ("Aves", "class"),
    }
    for read in (given_name, name_of_label):
        names = {text: read(text, NO_TAXA) for text in wanted}
        assert {text: (name.name, name.rank) for text, name in names.items()} == wanted


@pytest.mark.parametrize("read", [given_name, name_of_label])
def test_other_words_never_become_a_scientific_name(read):
    texts = [
        "my otters 2023!",
        "Otters 2023",
        "Badger",
        "Kinkajou",
        "Sambar deer",
        "Puma cub",
        "Barn swallow",
        "Lace monitor",
        "Renard roux",
        "Rotfuchs",
        "Canis cf. lupus",
        "Lutra lutra?",
        "=Lutra",
    ]
    assert [text for text in texts if read(text, NO_TAXA)] == []


def test_an_everyday_name_is_translated_in_a_label_and_refused_as_the_given_name():
    for text, name in {"Red fox": "Vulpes vulpes", "Roe deer": "Capreolus"}.items():
        assert name_of_label(text, NO_TAXA).name == name
        assert given_name(text, NO_TAXA) is None
