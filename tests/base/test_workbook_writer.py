import zipfile

import pytest
from python_calamine import CalamineWorkbook

from fieldsearch.base.errors import InputError
from fieldsearch.base.tables import workbook_writer, write_table


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    row = ["=1+1", "007", "2024-05-01", "<r><t>a</t></r>", "_x000D_", "Žluna", 3, 0.5, True]
    write_table(tmp_path / "t.XLSX", list("abcdefghi"), [row])
    with open(tmp_path / "t.XLSX", "rb") as file:
        assert CalamineWorkbook.from_filelike(file).get_sheet_by_index(0).to_python()[1] == row


def test_a_workbook_that_was_saved_by_another_program_is_kept(tmp_path):
    path = tmp_path / "t.xlsx"
    write_table(path, ["a"], [[1]])
    write_table(path, ["a"], [[2]])
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = b""
    with pytest.raises(InputError, match="would be lost"):
        write_table(path, ["a"], [[3]])


def test_too_many_rows_leave_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook_writer, "MOST_ROWS", 2)
    (tmp_path / "out").mkdir()
    with pytest.raises(InputError, match=r"t\.xlsx .* Save it as \.csv"):
        write_table(tmp_path / "out" / "t.xlsx", ["a"], [[1], [2], [3]])
    assert not list((tmp_path / "out").iterdir())
