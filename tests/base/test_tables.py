"""Reading tables from text, workbooks and zips, and writing them."""

import pickle
import tracemalloc
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pytest

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables import (
    BadCells,
    Record,
    TableOptions,
    read_table,
    text_rows,
    workbook_rows,
    write_table,
)
from tests.support.label_files import ods, write, xlsx, zipped

WESTERN_NAMES = [
    ("Héron cendré", "Forêt de Bercé"),
    ("Eichhörnchen", "Große Wiese"),
    ("Jabalí", "Cañada"),
    ("Onça-pintada", "São João"),
    ("Rådjur", "Ängen"),
    ("Rødrev", "Lærdal"),
    ("Volpe", "Città"),
    ("Grévy’s zebra", "Piñon flat"),
    ("Otter", "Café"),
]
NATIONAL_NAMES = [
    ("windows-1250", "tetřev hlušec", "Černé jezero"),
    ("windows-1250", "żubr", "Białowieża"),
    ("windows-1250", "őz", "Fertő"),
    ("windows-1254", "kızıl tilki", "Sarıkamış"),  # noqa: RUF001
    ("windows-1251", "бурый медведь", "Поляна"),
    ("windows-1253", "αλεπού", "Πίνδος"),
    ("gb18030", "野猪", "北坡"),
    ("big5", "山羌", "玉山"),
    ("cp932", "ニホンジカ", "北の沢"),
    ("mac-roman", "Héron cendré", "Forêt"),
]


def rows_of(path, columns=("file", "species", "site"), **options):
    records = read_table(path, columns[:1], columns[1:], options=TableOptions(**options))
    return [[record.text(name) for name in columns] for record in records]


def one_row(tmp_path, species, site, encoding):
    return write(tmp_path / "t.csv", f"file;species;site\r\n1.jpg;{species};{site}\r\n", encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_unicode_needs_no_option(tmp_path, encoding):
    path = write(tmp_path / "t.csv", '"file"\tspecies\tsite\n1.jpg\t大熊猫\tČerné\n', encoding)
    assert rows_of(path) == [["1.jpg", "大熊猫", "Černé"]]


@pytest.mark.parametrize(("species", "site"), WESTERN_NAMES)
def test_western_names_saved_by_excel_need_no_option(tmp_path, species, site):
    assert rows_of(one_row(tmp_path, species, site, "cp1252")) == [["1.jpg", species, site]]


@pytest.mark.parametrize(("encoding", "species", "site"), NATIONAL_NAMES)
def test_another_code_page_is_asked_for_and_never_garbled(tmp_path, encoding, species, site):
    path = one_row(tmp_path, species, site, encoding)
    with pytest.raises(InputError, match=r"encoding cannot be told.*--encoding"):
        rows_of(path)
    assert rows_of(path, encoding=encoding) == [["1.jpg", species, site]]


def test_the_question_shows_the_names_and_fits_the_command(tmp_path):
    path = one_row(tmp_path, "tetřev hlušec", "Černé jezero", "cp1250")
    with pytest.raises(InputError, match=r"windows-1250 .* “tetřev hlušec Černé jezero”") as asked:
        read_table(path, ["file"])
    assert "CSV UTF-8" in str(asked.value)
    assert "--encoding" not in str(asked.value)


def test_a_name_on_the_last_row_of_a_long_table_decides_the_encoding(tmp_path):
    text = "file,species,site\n" + "1.jpg,fox,north\n" * 80_000 + "2.jpg,рысь,Поляна"
    with pytest.raises(InputError, match="windows-1251"):
        rows_of(write(tmp_path / "t.csv", text, "cp1251"))


def test_two_encodings_in_one_file_are_refused(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes("file,site\n1.jpg,Forêt de Bercé\n".encode() + "2.jpg,Café\n".encode("cp1252"))
    with pytest.raises(InputError, match="encoding"):
        rows_of(path)


@pytest.mark.parametrize(
    ("encoding", "message"),
    [("utf-8", "not all in the encoding utf-8"), ("czech", "no encoding"), ("hex", "no encoding")],
)
def test_a_wrong_encoding_is_refused(tmp_path, encoding, message):
    with pytest.raises(InputError, match=message):
        rows_of(one_row(tmp_path, "tetřev", "Černé", "cp1250"), encoding=encoding)


@pytest.mark.parametrize(
    "rows",
    [
        '1.jpg,fox,"Ford\n2.jpg,hare,Hill\n',
        '1.jpg,"fox,Ford',
        '1.jpg,fox,"Ford\n2.jpg,hare,Hill\n3.jpg,stoat,"Pond\n',
        '1.jpg,fox,"Ford\n2.jpg,hare,"Hill"\n',
        '1.jpg,fox,"Ford\n2.jpg,hare,Pipe 12"\n3.jpg,stoat,Pond\n',
        '1.jpg,"fox,Ford\n2.jpg,hare",Hill\n',
        '"1.jpg,fox,Ford\n2.jpg",hare,Hill\n',
        'one,fox,"Ford\ntwo,hare,Hill\nthree,stoat,Pond"\n',
        '1.jpg,fox,"Ford\n' + "2.jpg,hare,Hill\n" * 10_000,
    ],
    ids=range(9),
)
def test_an_open_quotation_mark_swallows_no_row(tmp_path, rows):
    path = write(tmp_path / "t.csv", f"file,species,site\n0.jpg,owl,Ford\n{rows}")
    with pytest.raises(InputError, match="line 3: a quotation mark is left open"):
        rows_of(path)


@pytest.mark.parametrize(
    "note",
    [
        "By the gate, feeding.\nSeen by Ann, Bo, and Cy\n\n- lemon collar\n- white tail",
        'The ""big"" one\n' + "and a long story. " * 40 + "\nSee also 2.jpg, 3.jpg",
    ],
    ids=["list", "long"],
)
def test_a_note_may_have_several_lines(tmp_path, note):
    path = write(tmp_path / "t.csv", f'file,species,note\n1.jpg,fox,"{note}"\n2.jpg,hare,\n')
    first, second = read_table(path, ["file", "note"])
    assert first.text("note") == note.replace('""', '"')
    assert (first.line, second.line) == (2, 3 + note.count("\n"))


@pytest.mark.parametrize(
    "units",
    [",,degrees,YYYY-MM-DD hh:mm", "(name),(latin),[°N],", "name,Latin name,decimal degrees,UTC"],
)
def test_a_row_of_units_is_not_data(tmp_path, units):
    path = write(tmp_path / "t.csv", f"file,species,lat (deg),date\n{units}\n1.jpg,fox,2.5,\n")
    assert rows_of(path, ("file", "lat")) == [["1.jpg", "2.5"]]


def test_a_first_row_with_a_unit_like_word_is_data(tmp_path):
    path = write(tmp_path / "t.csv", "file,sex,zone\na.jpg,m,UTC\n")
    assert rows_of(path, ("file", "sex")) == [["a.jpg", "m"]]


def test_bad_cells_are_named_together_up_to_twenty():
    def read_flags(count):
        with BadCells() as bad_cells:
            for line in range(count):
                bad_cells.attempt(Record("t.csv", line, {"seen": "maybe"}).flag, "seen")

    for count, named in ((1, 1), (3, 3), (500, 20)):
        with pytest.raises(InputError) as refusal:
            read_flags(count)
        message = str(pickle.loads(pickle.dumps(refusal.value)))
        assert message.count("seen is “maybe”") == named
        assert message.count("Write 1 or 0.") == 1
        assert ("There may be more" in message) == (count > named)


@pytest.mark.parametrize("line", ["a,b,c\n", "abc", ","], ids=["rows", "one cell", "commas"])
def test_a_large_wrong_file_is_refused_in_little_memory(tmp_path, line):
    rows_of(write(tmp_path / "warm.csv", "file\n1.jpg"))  # Loads the detector.
    path = write(tmp_path / "t.csv", line * (30_000_000 // len(line)))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"no column named file|too long"):
            rows_of(path)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8_000_000


def test_a_workbooks_dates_and_numbers_read_as_they_are_typed(tmp_path):
    values = {
        "file": 7,
        "moment": datetime(2022, 1, 9, 4, 30, 59),
        "day": date(2022, 1, 9),
        "clock": time(23, 5),
        "correction": timedelta(hours=25, minutes=30),
        "latitude": 0.1 + 0.2,
    }
    path = xlsx(tmp_path / "t.xlsx", {"a": [["Survey"], [], list(values), list(values.values())]})
    assert rows_of(path, tuple(values)) == [
        ["7", "2022-01-09 04:30:59", "2022-01-09", "23:05:00", "25:30:00", "0.3"]
    ]


def test_older_and_open_workbooks(tmp_path):
    columns = ("file", "species", "date", "count")
    open_one = ods(
        tmp_path / "t.ods", [columns, ["1.jpg", "tetřev", datetime(2022, 1, 9, 4, 30), 7]]
    )
    for path in (open_one, Path(__file__).with_name("sightings.xls")):
        assert rows_of(path, columns) == [["1.jpg", "tetřev", "2022-01-09 04:30:00", "7"]]


def test_a_cell_merged_over_rows_holds_for_each(tmp_path):
    rows = [[None, "file", "site"], [None, "1.jpg", "Ford"], [None, "2.jpg"], [None, "3.jpg"]]
    path = xlsx(tmp_path / "t.xlsx", {"a": rows}, merged=["C2:C3"])
    assert rows_of(path, ("file", "site")) == [["1.jpg", "Ford"], ["2.jpg", "Ford"], ["3.jpg", ""]]


def test_the_sheet_that_fits_is_read_and_a_choice_is_asked_for(tmp_path):
    sheets = {"Notes": [["Read me"]], "2022": [["file"], ["1.jpg"]], "2023": [["file"], ["2.jpg"]]}
    assert rows_of(xlsx(tmp_path / "t.xlsx", sheets, hidden=["2022"]), ("file",)) == [["2.jpg"]]
    path = xlsx(tmp_path / "t.xlsx", sheets)
    with pytest.raises(InputError, match=r"“2022”, “2023”.*--sheet"):
        rows_of(path)
    with pytest.raises(InputError, match="Save one as a file of its own"):
        read_table(path, ["file"])
    with pytest.raises(InputError, match="no sheet “2024”"):
        rows_of(path, sheet="2024")
    assert rows_of(path, ("file",), sheet="2022") == [["1.jpg"]]


def test_a_table_or_workbook_in_a_zip(tmp_path):
    book = xlsx(tmp_path / "b.xlsx", {"a": [["file"], ["2.jpg"]]}).read_bytes()
    members = {"x/a.csv": "file\n1.jpg", "__MACOSX/x/._a.csv": b"\0\5", "x/other.csv": "a,b\n1,2"}
    assert rows_of(zipped(tmp_path / "t.zip", members), ("file",)) == [["1.jpg"]]
    path = zipped(tmp_path / "t.zip", members | {"b.xlsx": book})
    assert rows_of(path, ("file",), sheet="b.xlsx") == [["2.jpg"]]
    assert {path.name for path in tmp_path.iterdir()} >= {"b.xlsx", "t.zip"}
    assert not list(tmp_path.rglob("a.csv"))


def test_archives_past_a_limit_or_damaged_are_refused(tmp_path, monkeypatch):
    inner = zipped(tmp_path / "inner.zip", {"a.csv": "file\n" + "1.jpg\n" * 1000})
    book = xlsx(tmp_path / "b.xlsx", {"a": [["file"], ["x" * 5000]]})
    (tmp_path / "cut.xlsx").write_bytes(book.read_bytes()[:-40])
    (tmp_path / "cut.xls").write_bytes(Path(__file__).with_name("sightings.xls").read_bytes()[:900])
    (tmp_path / "photo.csv").write_bytes(b"\xff\xd8\xff\xe0\0\x10JFIF\0\1")
    monkeypatch.setattr(text_rows, "MAX_TABLE_BYTES", 5000)
    monkeypatch.setattr(workbook_rows, "MAX_TABLE_BYTES", 5000)
    for path, message in (
        (zipped(tmp_path / "outer.zip", {"inner.zip": inner.read_bytes()}), "holds another zip"),
        (inner, "a.csv is over 5 kB"),
        (book, "unpacks to over 5 kB"),
        (tmp_path / "cut.xlsx", "cut off or damaged"),
        (tmp_path / "cut.xls", "cannot be read as a workbook"),
        (tmp_path / "photo.csv", "is not a table"),
    ):
        with pytest.raises(InputError, match=message):
            rows_of(path)


def test_a_table_is_written_for_a_spreadsheet_or_as_it_is(tmp_path):
    path = tmp_path / "t.csv"
    write_table(path, ["a", "b", "c"], [["=1+1", True, None]])
    assert path.read_bytes() == b"\xef\xbb\xbfa,b,c\r\n'=1+1,TRUE,\r\n"
    write_table(path, ["a", "b", "c"], [["-x", -1, None]], for_spreadsheet=False)
    assert path.read_bytes() == b"a,b,c\r\n-x,-1,\r\n"


@pytest.mark.parametrize(
    ("name", "message"), [("", "not a name"), (".", "is a folder"), ("photo", "would be lost")]
)
def test_writing_replaces_nothing_else(tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "photo").write_bytes(b"\xff\xd8\xff")
    with pytest.raises(InputError, match=message):
        write_table(name, ["a"], [])
    assert (tmp_path / "photo").read_bytes() == b"\xff\xd8\xff"
