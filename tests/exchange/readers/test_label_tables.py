"""Tables of labels: people's own, and those of other programs."""

import sqlite3
import tracemalloc
from collections import deque
from contextlib import closing

import pytest

from fieldsearch.base.errors import InputError
from fieldsearch.base.jobs import Job
from fieldsearch.exchange.labels import cells
from fieldsearch.exchange.labels.import_options import ImportOptions
from fieldsearch.exchange.labels.label_files import file_choices, read_labels
from tests.support.label_files import facts, label_counts, read, write, xlsx, zipped

NAMES = "class,order,family,genus,species,common_name"
DOWNLOAD = {
    "deployments.csv": "deployment_id,placename,longitude,latitude,start_date,end_date,fuzzed\n"
    "W-1,Weir,-4.21,52.43,2023-06-01 00:00:00,2023-07-01 00:00:00,false\n"
    "R-1,,-4.2,52.4,2023-06-02,2023-06-03,true\n",
    "projects.csv": "project_id,project_name\n1,Rivers\n",
    "sequences.csv": f"project_id,deployment_id,sequence_id,identified_by,{NAMES},start_time\n"
    "1,W-1,7,Ann,Mammalia,Carnivora,Mustelidae,Lutra,lutra,Otter,2023-06-11 03:20:00\n"
    "1,W-1,7,Ann,Aves,Passeriformes,Corvidae,,,Corvidae Family,2023-06-11 03:20:00\n"
    "1,R-1,8,Computer vision,,,,,,Blank,2023-06-02 10:00:00\n",
    "images_1.csv": "project_id,deployment_id,image_id,sequence_id,filename,location,timestamp\n"
    "1,W-1,a,7,1.JPG,gs://bucket/deployment/1/a.JPG,2023-06-11 03:20:00\n",
    "images_2.csv": "project_id,deployment_id,image_id,sequence_id,filename,location,timestamp\n"
    "1,R-1,b,8,2.JPG,gs://bucket/deployment/2/b.JPG,2023-06-02 10:00:00\n",
}


@pytest.fixture
def first_row(tmp_path):
    def read_first(text, **options):
        return read(write(tmp_path / "t.csv", text), **options).items[0]

    return read_first


@pytest.mark.parametrize(
    ("names", "species", "subjects"),
    [
        ("Mammalia,Carnivora,Mustelidae,Meles,meles,Badger", ["Meles meles"], []),
        (",,,Meles,Meles meles,", ["Meles meles"], []),
        (",,,Canis,lupus familiaris,Dog", ["Canis lupus familiaris"], []),
        ("Mammalia,Carnivora,Mustelidae,Martes,sp.,", ["Martes"], []),
        ("Aves,,,,,Bird", ["Aves"], []),
        (",,,,,Stoat", ["Stoat"], []),
        ("Mammalia,Primates,Hominidae,Homo,sapiens,", [], ["person"]),
        (",,,,,Blank", [], ["blank"]),
        (",".join(["No CV Result"] * 6), [], []),
    ],
)
def test_a_name_is_put_together_from_its_ranks(first_row, names, species, subjects):
    statement = first_row(f"file,{NAMES}\n1.jpg,{names}\n")
    assert (statement.species, statement.subjects) == (species, subjects)


def test_a_chosen_column_of_common_names_is_read_as_it_is(first_row):
    text = f"file,{NAMES}\n1.jpg,,,,Meles,meles,badger\n"
    assert first_row(text, columns={"species": "common_name"}).species == ["badger"]


@pytest.mark.parametrize("address", ["https://example.org/a", "gs://bucket/a", "s3://bucket/a"])
def test_an_address_is_no_site(first_row, address):
    assert first_row(f"file,location,deployment\n1.jpg,{address},Ridge\n").site == "Ridge"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("path,filename\ncam1/DCIM,1.jpg", "cam1/DCIM/1.jpg"),
        ("relative_path,label\ncam1/1.jpg,fox", "cam1/1.jpg"),
        ("Bild,Art\n1.jpg,animal", "1.jpg"),
    ],
)
def test_the_column_of_file_names_is_found(first_row, text, name):
    assert first_row(text).name == name


def test_a_table_without_a_header_loses_no_row(first_row):
    with pytest.raises(InputError, match="no header row"):
        first_row("1.jpg,fox\n2.jpg,hare\n")


def test_numbered_species_columns_add_up(first_row):
    assert first_row("file,Species 1,Species 2\n1.jpg,fox,hare\n").species == ["fox", "hare"]


def test_a_prediction_is_a_machines(first_row):
    red_fox = "00000000-0000-4000-8000-000000000001;mammalia;carnivora;canidae;vulpes;vulpes;fox"
    statement = first_row(f"filepath,prediction\n1.jpg,{red_fox}\n")
    assert statement.facts() == {"species": ["Vulpes vulpes"], "machine": True}
    assert "machine" not in first_row("file,species\n1.jpg,fox\n").facts()


@pytest.mark.parametrize(
    ("headings", "values", "time"),
    [
        ("timestamp", "2023-07-15T05:30:00Z", "2023-07-15T05:30:00+00:00"),
        ("datetime_utc", "2023-07-15 05:30", "2023-07-15T05:30:00+00:00"),
        ("Date,Time (UTC)", "2023-07-15,05:30", "2023-07-15T05:30:00+00:00"),
        ("Date (UTC)", "2023-07-15", "2023-07-15"),
        ("DateTime,UtcOffset", "2023-07-15T05:30:00.000Z,-7", "2023-07-14T22:30:00-07:00"),
        ("DateTime,UtcOffset", "2023-07-15T05:30:00.000Z,5.75", "2023-07-15T11:15:00+05:45"),
        ("DateTime,UtcOffset", "2023-07-15T05:30:00.000Z,0", "2023-07-15T05:30:00"),
        ("Date (dd/mm/yyyy)", "02/11/2023", "2023-11-02"),
        ("Date,Time", "03-Jan-2025,18:01:53", "2025-01-03T18:01:53"),
        ("time", "2023-07-15 05:30:10", "2023-07-15T05:30:10"),
        ("date", "14:30 25/11/2023", "2023-11-25T14:30:00"),
    ],
)
def test_times(first_row, headings, values, time):
    assert first_row(f"file,{headings}\n1.jpg,{values}\n").taken_at == time


@pytest.mark.parametrize(
    "written", ["2023-11-02 25:61", "2023-11-02T10:00+24:00", "1701011200", "14:30 02/11/2023"]
)
def test_a_doubtful_time_is_refused(written):
    with pytest.raises(ValueError, match="which"):
        cells.Times([written], None).parse(written)


def test_all_bad_cells_are_named_at_once(first_row):
    rows = "1.jpg,fox,soon,512345,2\n2.jpg,#REF!,,,\n,fox,,,\n4.jpg,fox,,,,extra\n"
    with pytest.raises(InputError) as refusal:
        first_row(f"file,species,date,lat,lon\n{rows}")
    causes = [line.strip().partition(".")[0] for line in str(refusal.value).splitlines()[1:]]
    assert causes == [
        "line 2: date is “soon”, which is not a whole date",
        "line 2: latitude is “512345”",
        "line 3: species is #REF!",
        "line 4: file is empty",
        "line 5: the row has more cells than the header",
    ]


@pytest.mark.parametrize("chosen", ["zip", "folder", "sequences.csv"])
def test_wildlife_insights_download_of_sequences(tmp_path, chosen):
    for name, text in DOWNLOAD.items():
        write(tmp_path / "folder" / name, text)
    members = {f"project_data/{name}": text for name, text in DOWNLOAD.items()}
    paths = {"zip": zipped(tmp_path / "w.zip", members), "folder": tmp_path / "folder"}
    statements = read(paths.get(chosen, tmp_path / "folder" / chosen))
    first, second = statements.items
    assert first.facts() == {
        "taken_at": "2023-06-11T03:20:00",
        "site": "Weir",
        "sequence": "W-1//7",
        "species": ["Lutra lutra", "Corvidae"],
        "subjects": ["animal"],
        "latitude": 52.43,
        "longitude": -4.21,
    }
    assert (first.deployment, first.other_name) == ("W-1", "a.JPG")
    assert (second.site, second.subjects, second.machine) == ("R-1", ["blank"], True)
    assert second.position is None
    assert statements.kind == "Wildlife Insights"
    assert statements.deployments[1] == ("R-1", "2023-06-02", "2023-06-03")


def test_addaxais_workbook_gives_detections_and_blanks(tmp_path):
    place = ["absolute_path", "relative_path"]
    sheets = {
        "detections": [
            [*place, "label", "confidence", "human_verified", "DateTimeOriginal"],
            ["D:\\x\\cam1", "1.jpg", "family Bovidae", 0.3, "False", "02/01/13 13:05:21"],
            ["D:\\x\\cam2", "1.jpg", "zebra", 0.1, "True", "NA"],
        ],
        "files": [[*place, "n_detections"], ["D:\\x\\cam1", "2.jpg", 0]],
        "summary": [["label", "n_detections"], ["zebra", 1]],
    }
    path = xlsx(tmp_path / "results.xlsx", sheets)
    found = {item.other_name: item.facts() for item in read(path).items}
    assert found == {
        "D:/x/cam1/1.jpg": {
            "taken_at": "2013-01-02T13:05:21",
            "species": ["Bovidae"],
            "subjects": ["animal"],
            "machine": True,
        },
        "D:/x/cam2/1.jpg": {"species": ["zebra"], "subjects": ["animal"]},
        "D:/x/cam1/2.jpg": {"subjects": ["blank"], "machine": True},
    }
    strict = facts(path, threshold=0.5)
    assert strict["cam1/1.jpg"]["subjects"] == ["blank"]
    assert strict["cam2/1.jpg"]["species"] == ["zebra"]


def test_timelapses_table_with_flags_and_counters(tmp_path):
    path = write(
        tmp_path / "TimelapseData.csv",
        "RootFolder,File,RelativePath,DeleteFlag,img_species,img_empty,Goats,Episode\n"
        "set,1.jpg,A\\1,false,elk,false,0,7:1|2\n"
        "set,2.jpg,A\\1,false,,true,0,7:2|2\n"
        "set,3.jpg,A\\1,false,,false,4,8:1|1\n",
    )
    elk, empty, goats = read(path).items
    assert (elk.name, elk.species, empty.subjects) == ("A\\1/1.jpg", ["elk"], ["blank"])
    assert elk.sequence == empty.sequence != goats.sequence
    assert label_counts(read(path))["Goats"] == ("ignore", 1)
    assert read(path, meanings={"goats": "species"}).items[2].species == ["Goats"]


def make_database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def test_timelapses_database_is_only_read(tmp_path):
    (tmp_path / "set #1").mkdir()
    path = make_database(
        tmp_path / "set #1" / "data.ddb",
        """
        PRAGMA journal_mode = WAL;
        CREATE TABLE TemplateTable (Label, DataLabel);
        INSERT INTO TemplateTable VALUES ('Species', 'Choice0');
        CREATE TABLE DataTable (File, RelativePath, DeleteFlag, Choice0, Site AS (hex(File)));
        INSERT INTO DataTable VALUES ('1.jpg', 'North\\June', 'false', 'elk');
        CREATE TABLE Level1 (Id, FolderDataPath, station_name);
        INSERT INTO Level1 VALUES (1, 'North', 'Ford');
        """,
    )
    before = path.read_bytes()
    assert facts(path) == {
        "North\\June/1.jpg": {"site": "Ford", "species": ["elk"], "subjects": ["animal"]}
    }
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_database_that_is_not_timelapses_is_refused(tmp_path):
    view = make_database(tmp_path / "v.ddb", "CREATE VIEW DataTable AS SELECT '1.jpg' AS File")
    with pytest.raises(InputError, match="not a database of Timelapse's"):
        read(view)
    view.write_bytes(view.read_bytes()[:200])
    with pytest.raises(InputError, match="Export its data from Timelapse"):
        read(view)


def test_a_dialog_learns_its_choices_from_a_file_that_cannot_be_read_yet(tmp_path):
    path = write(tmp_path / "t.csv", "file;druh\n1.jpg;tetřev hlušec\n", "cp1250")
    choices = file_choices(path, ImportOptions())
    assert (choices.encoding.encoding, choices.header) == (None, ())
    assert choices.encoding.readings[0].example == "tetřev hlušec"
    assert file_choices(path, ImportOptions(encoding="cp1250")).header == ["file", "druh"]
    book = xlsx(tmp_path / "t.xlsx", {"a": [["file"], ["1.jpg"]], "b": [["file"], ["2.jpg"]]})
    assert file_choices(book, ImportOptions()).sheets == ["a", "b"]


def test_a_long_table_takes_no_more_memory_than_a_short_one(tmp_path):
    def peak_for(count):
        rows = "".join(f"{number}.jpg,fox,{'x' * 400}\n" for number in range(count))
        path = write(tmp_path / "t.csv", f"file,species,site\n{rows}")
        tracemalloc.start()
        try:
            deque(read_labels(path, ImportOptions(), Job()).statements.items, maxlen=0)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    short = peak_for(5000)
    assert peak_for(10_000) < short + 500_000


def test_a_column_of_flags_gives_a_subject_and_one_of_observers_does_not(first_row):
    assert first_row("file,person\n1.jpg,1\n2.jpg,0\n").subjects == ["person"]
    assert first_row("file,person\n1.jpg,1\n2.jpg,2\n").subjects == []
    assert first_row("file,is_blank\n1.jpg,TRUE\n").subjects == ["blank"]


def test_a_table_that_only_mentions_images_is_passed_over(tmp_path):
    members = {"projects.csv": "name,type\nRivers,Image\n", "a.csv": "file,species\n1.jpg,fox\n"}
    assert list(facts(zipped(tmp_path / "t.zip", members))) == ["1.jpg"]
