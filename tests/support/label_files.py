"""Writing workbooks and zips, and reading a labels file without a collection."""

import json
import zipfile
from datetime import date, datetime, time, timedelta
from xml.sax.saxutils import escape

from fieldsearch.base.jobs import Job
from fieldsearch.exchange.labels.import_options import ImportOptions
from fieldsearch.exchange.labels.label_files import read_labels

_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006/relationships"
# The styles for a moment, a day, a time of day and a duration, by their built-in number formats.
_STYLES = {datetime: 22, date: 14, time: 21, timedelta: 46}
_EPOCH = datetime(1899, 12, 30)


def read(path, **options):
    """Read a labels file to its end. The result's `items` is a list."""
    statements = read_labels(path, ImportOptions(**options), Job()).statements
    statements.items = list(statements.items)
    return statements


def facts(path, **options):
    return {item.name: item.facts() for item in read(path, **options).items}


def label_counts(statements):
    return {entry.label: (entry.meaning, entry.count) for entry in statements.labels}


def write(path, content, encoding="utf-8"):
    text = content if isinstance(content, str) else json.dumps(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def xlsx(path, sheets, *, hidden=(), merged=()):
    """Write sheets, given as rows by name. `merged` has ranges such as "B2:B3"."""
    members = {}
    entries = ""
    relations = ""
    merges = "".join(f'<mergeCell ref="{cells}"/>' for cells in merged)
    for number, (name, rows) in enumerate(sheets.items(), start=1):
        state = "hidden" if name in hidden else "visible"
        entries += f'<sheet name="{name}" sheetId="{number}" state="{state}" r:id="s{number}"/>'
        relations += (
            f'<Relationship Id="s{number}" Type="{_RELATIONS}/worksheet" '
            f'Target="worksheets/sheet{number}.xml"/>'
        )
        data = "".join(_xlsx_row(line, row) for line, row in enumerate(rows, start=1))
        members[f"xl/worksheets/sheet{number}.xml"] = (
            f'<worksheet xmlns="{_MAIN}"><sheetData>{data}</sheetData>'
            f"<mergeCells>{merges}</mergeCells></worksheet>"
        )
    styles = "".join(f'<xf numFmtId="{code}"/>' for code in (0, *_STYLES.values()))
    members["xl/styles.xml"] = (
        f'<styleSheet xmlns="{_MAIN}"><cellXfs>{styles}</cellXfs></styleSheet>'
    )
    members["xl/workbook.xml"] = (
        f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}"><sheets>{entries}</sheets></workbook>'
    )
    members["xl/_rels/workbook.xml.rels"] = (
        f'<Relationships xmlns="{_PACKAGE}">{relations}</Relationships>'
    )
    members["_rels/.rels"] = (
        f'<Relationships xmlns="{_PACKAGE}"><Relationship Id="w" '
        f'Type="{_RELATIONS}/officeDocument" Target="xl/workbook.xml"/></Relationships>'
    )
    return zipped(path, members)


def ods(path, rows):
    """Write one sheet of text, numbers and moments."""
    data = "".join(
        f"<table:table-row>{''.join(map(_ods_cell, row))}</table:table-row>" for row in rows
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="Sheet1">{data}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": content,
    }
    return zipped(path, members)


def _xlsx_row(line, values):
    cells = ""
    for place, value in enumerate(values):
        address = f"{chr(ord('A') + place)}{line}"
        if isinstance(value, str):
            cells += f'<c r="{address}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        elif type(value) in _STYLES:
            style = list(_STYLES).index(type(value)) + 1
            cells += f'<c r="{address}" s="{style}"><v>{_days(value)}</v></c>'
        elif value is not None:
            cells += f'<c r="{address}"><v>{value}</v></c>'
    return f'<row r="{line}">{cells}</row>'


def _days(value):
    if type(value) is date:
        value = datetime.combine(value, time())
    if isinstance(value, time):
        value = datetime.combine(_EPOCH, value)
    if isinstance(value, datetime):
        value -= _EPOCH
    return value / timedelta(days=1)


def _ods_cell(value):
    if isinstance(value, datetime):
        return (
            f'<table:table-cell office:value-type="date" office:date-value="{value.isoformat()}"/>'
        )
    if not isinstance(value, str):
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
    text = f"<text:p>{escape(value)}</text:p>"
    return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
