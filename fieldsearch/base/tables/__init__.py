"""Read tables as people really save them, and write ones that a spreadsheet opens safely."""

from fieldsearch.base.tables.headers import plain_name
from fieldsearch.base.tables.reader import read_table, stream_table
from fieldsearch.base.tables.records import BadCells, CellError, Record
from fieldsearch.base.tables.rows import TableOptions
from fieldsearch.base.tables.writer import write_table

__all__ = [
    "BadCells",
    "CellError",
    "Record",
    "TableOptions",
    "plain_name",
    "read_table",
    "stream_table",
    "write_table",
]
