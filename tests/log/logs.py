"""Writing small logs, and reading them back."""

import zipfile
from xml.sax.saxutils import escape

import pandas as pd

from caseward.log.reading import read_chunks
from caseward.process.columns import Columns

HEADER = "case,activity,time"


def columns_with(**changes):
    return Columns(**{"case": "case", "activity": "activity", "time": "time"} | changes)


def write(folder, content, name="log.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, **changes):
    """The events with their `key` and `line`, and the rejected rows."""
    chunks = list(read_chunks(path, columns_with(**changes)))
    events = [chunk.events.assign(key=chunk.keys, line=chunk.lines) for chunk in chunks]
    rejected = [row for chunk in chunks for row in chunk.rejected.to_dict("records")]
    return pd.concat(events, ignore_index=True), rejected


def utc(events):
    return [time.tz_localize(None).isoformat(" ") for time in events["time"]]


def workbook(folder, sheets, extra_row=""):
    """An .xlsx file. A float is a number, a 1-tuple a serial shown as a time, and the rest text."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        if isinstance(value, tuple):
            return f'<c r="{place}" s="1"><v>{value[0]}</v></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    def links(*targets):
        items = (
            f'<Relationship Id="r{n}" Type="{office}/{t}" Target="{to}"/>'
            for n, (t, to) in enumerate(targets)
        )
        return f"<Relationships>{''.join(items)}</Relationships>"

    names = "".join(f'<sheet name="{name}" sheetId="{n + 1}" r:id="r{n}"/>' for n, name in enumerate(sheets))
    styles = '<cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs>'
    parts = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": links(("officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": f'<workbook {main} xmlns:r="{office}"><sheets>{names}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": links(
            *(("worksheet", f"worksheets/{n}.xml") for n in range(len(sheets)))
        ),
        "xl/styles.xml": f"<styleSheet {main}>{styles}</styleSheet>",
    }
    for n, rows in enumerate(sheets.values()):
        data = "".join(
            f'<row r="{line}">{"".join(cell(f"{chr(65 + c)}{line}", v) for c, v in enumerate(row))}</row>'
            for line, row in enumerate(rows, 1)
        )
        parts[f"xl/worksheets/{n}.xml"] = (
            f"<worksheet {main}><sheetData>{data}{extra_row}</sheetData></worksheet>"
        )
    path = folder / "log.xlsx"
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path
