import pytest

from fieldsearch.survey import Survey
from tests.support import survey as trap_files

TIMES = {
    "ford/fox1.jpg": "2024-05-01 09:00:00",
    "ford/fox2.jpg": "2024-05-01 09:00:05",
    "ford/fox3.jpg": "2024-05-01 09:30:05",
    "ford/deer.jpg": "2024-05-04 22:10:00",
    "ford/walker.jpg": "2024-05-06 12:00:00",
    "hill/blank.jpg": "2024-05-03 01:00:00",
    "hill/deer.jpg": "2024-05-07 05:00:00",
}


@pytest.fixture
def traps(collection, tmp_path):
    return trap_files.Survey(collection, tmp_path / "traps")


@pytest.fixture
def survey(traps):
    """Two finished sites. Ford ran for 8 nights, and Hill for 4 of its 6."""
    traps.index(TIMES)
    traps.sites(
        "sites.csv",
        "folder,site,latitude,longitude,start,end,Problem1_from,Problem1_to",
        "ford,Otterford,59.91234,10.75678,2024-05-01,2024-05-09,,",
        "hill,Badgerhill,60.12345,11.23456,2024-05-02,2024-05-08,2024-05-04,2024-05-06",
    )
    traps.labels("labels.csv", "file,species", "ford/deer.jpg,wolf", "hill/blank.jpg,empty")
    survey = Survey(traps.collection, reviewer="AB")
    survey.species.add("red fox", "Vulpes vulpes")
    survey.species.add("roe deer", "Capreolus capreolus")
    survey.identify("red fox", traps.folder / "ford/fox1.jpg", count=2, event=True)
    survey.identify("red fox", traps.folder / "ford/fox3.jpg", sex="male")
    survey.identify("roe deer", [traps.folder / "ford/deer.jpg", traps.folder / "hill/deer.jpg"])
    survey.identify("person", traps.folder / "ford/walker.jpg")
    return survey
