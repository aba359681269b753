"""The contract of the formats: however a log is saved, it gives the same events and keys."""

import csv
import gzip
import io
import json
import zipfile
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from caseward.errors import UserError
from caseward.log import limits
from caseward.log.reading import XES_COLUMNS, read_chunks, read_events
from caseward.process.columns import Columns
from tests.log.binary_workbooks import xls, xlsb
from tests.log.logs import HEADER, columns_with, read, utc, workbook, write

CLEAN = f"{HEADER},cost,urgent\n7,Open,2024-01-31 09:00:00,1.5,true\n7,Café,2024-02-01 00:00:00,20,\n"
SEMICOLONS = CLEAN.replace(",", ";")
SPELLINGS = {
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace("1.5", "1,50").replace(";20;", ";20,00;"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no last line end": CLEAN.rstrip(),
    "title": "Tickets, January, all teams\n\nExported today\n" + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("true\n", "true\n\n  \n,,,,\n") + "\n\n",
    "header spelling": CLEAN.replace(f"{HEADER},cost", " Case ,ACTIVITY,Time , Cost"),
    "padding": CLEAN.replace("Open", '"Open"').replace(",", ", "),
    "last separator": CLEAN.replace("\n", ",\n"),
    "last separator in rows only": CLEAN.replace("true\n", "true,\n"),
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "saved by a spreadsheet": CLEAN.replace("7,", "7.0,").replace("true", "TRUE").replace(",20,", ",20.0,"),
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "1/2/2024"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "JSON Lines": (
        '{"case": 7, "activity": "Open", "time": "2024-01-31T09:00:00Z", "cost": 1.5, "urgent": true}\n\n'
        '{"time": "2024-02-01", "case": "7", "activity": "Café", "cost": "20", "urgent": null}\n'
    ),
}


def as_parquet(table):
    sink = io.BytesIO()
    parquet.write_table(pa.table(table), sink)
    return sink.getvalue()


SPELLINGS["Parquet"] = as_parquet(
    {
        "urgent": [True, None],
        "case": [7.0, 7.0],
        "activity": pa.array(["Open", "Café"]).dictionary_encode(),
        "time": [datetime.fromisoformat("2024-01-31 09:00"), datetime.fromisoformat("2024-02-01")],
        "cost": [Decimal("1.50"), Decimal("20.00")],
    }
)


def zipped(*members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return sink.getvalue()


def assert_is_the_clean_log(path, **changes):
    events, rejected = read(path, **changes)
    assert rejected == []
    assert events["key"].tolist() == read(write(path.parent, CLEAN, "clean.csv"))[0]["key"].tolist()
    assert utc(events) == ["2024-01-31 09:00:00", "2024-02-01 00:00:00"]
    assert events[["case", "activity"]].to_numpy().tolist() == [["7", "Open"], ["7", "Café"]]
    assert events["cost"].astype(float).tolist() == [1.5, 20]
    assert events["urgent"].fillna("missing").tolist() == ["true", "missing"]
    whole = read_events(path, columns_with(**changes))
    pd.testing.assert_frame_equal(whole, events.drop(columns=["key", "line"]))
    assert list(map(str, whole.dtypes)) == ["str", "str", "datetime64[us, UTC]", "str", "str"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_events(tmp_path, spelling):
    assert_is_the_clean_log(write(tmp_path, SPELLINGS[spelling]))


@pytest.mark.parametrize("spelling", ["CRLF", "Parquet", "JSON Lines"])
def test_packed_files(tmp_path, spelling):
    content = write(tmp_path, SPELLINGS[spelling]).read_bytes()
    assert_is_the_clean_log(write(tmp_path, gzip.compress(content)))
    archive = zipped(("export/log.csv", content), ("__MACOSX/._log.csv", "x"), ("README.txt", "Hello"))
    assert_is_the_clean_log(write(tmp_path, archive))


SHEET = [
    ["Ticket report"],
    [],
    ["case", "activity", "time", "cost", "urgent"],
    [7.0, "Open", (45322.375,), 1.5, "TRUE"],
    [7.0, "Café", (45323,), 20.0],
]


def test_a_workbook_with_a_title_and_notes(tmp_path):
    path = workbook(tmp_path, {"Notes": [["Exported today"]], "Empty": [], "Log": [[], *SHEET]})
    assert_is_the_clean_log(path)
    assert read(path)[0]["line"].tolist() == [5, 6]


def test_two_sheets_that_could_be_the_log(tmp_path):
    path = workbook(tmp_path, {"Old": SHEET[:4], "New": SHEET})
    with pytest.raises(UserError, match=r"Old, New.*columns\.sheet"):
        read(path)
    assert_is_the_clean_log(path, sheet="New")


def test_another_encoding_needs_the_setting_that_the_error_names(tmp_path):
    path = write(tmp_path, CLEAN.encode("cp1252"))
    with pytest.raises(UserError, match=r"log\.csv is not UTF-8.*columns\.encoding"):
        read(path)
    assert_is_the_clean_log(path, encoding="cp1252")


@pytest.mark.parametrize(
    "content", ["", "\n\n", HEADER, HEADER + "\n,,\n", "No rows found\n", "<log/>", "<log>\n</log>"]
)
def test_an_empty_day(tmp_path, content):
    assert list(read_chunks(write(tmp_path, content), columns_with())) == []
    events = read_events(write(tmp_path, content), columns_with(), [])
    assert list(events) == ["case", "activity", "time"] and events.empty


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("activity", "activty"), "no column 'activity'; did you mean 'activty'"),
        (CLEAN.replace("cost", "TIME"), "two different columns called 'TIME'"),
        (CLEAN.replace("true", '"true'), "a quote on line 2 is not closed"),
        (gzip.compress(CLEAN.encode())[:-12], "cut off"),
        (zipped(("log.csv", CLEAN))[:-30], "cut off"),
        (SPELLINGS["Parquet"][:-20], "still being written"),
        (zipped(("a.csv", CLEAN), ("b.csv", CLEAN)), "holds 2 files"),
        (json.dumps([{"case": 1}]), "one object per line"),
        ("<?xml version='1.0'?><orders/>", "not XES"),
        ("<head></head>\n<table><tr><th>case</th></tr></table>", "an HTML table"),
        (b"SQLite format 3\0" + bytes(100), "an SQLite database"),
        (json.dumps({"next": None, "rows": [{"case": 1}, {"case": 2}]}), r"one JSON page.*'\.rows\[\]'"),
        (CLEAN + "x" * 1_000_001 + "\n", "line 4 is longer than 1,000,000 bytes"),
        (
            CLEAN + '8,"' + ("x" * 999 + "\n") * 1_001 + '",2024-01-01,,\n',
            "line 4 is longer than 1,000,000 bytes",
        ),
        ('{"case": "' + "x" * 1_000_001, "line 1 is longer than 1,000,000 bytes"),
        (as_parquet({"case": ["x" * 1_000_001]}), "line 1 is longer than 1,000,000 bytes"),
        (HEADER + ",x" * 2_000 + "\n", "more than 2,000 columns"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else value[:25],  # An archive holds its own time.
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=rf"log\.csv.*{message}"):
        read(write(tmp_path, content))


def test_a_missing_file(tmp_path):
    with pytest.raises(UserError, match=r"gone\.csv cannot be read: No such file"):
        read(tmp_path / "gone.csv")


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped(("log.csv", content))])
def test_the_unpacked_size_is_limited(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 1_000)
    with pytest.raises(UserError, match="unpacks to more than"):
        read(write(tmp_path, pack(b"\n" * 3_000_000)))


@pytest.mark.parametrize("categorical", [False, True])
@pytest.mark.parametrize(("size", "message"), [(900_000, "unpacks to more than"), (2_000_000, "is longer")])
def test_a_long_value_that_parquet_repeats_is_refused_unexpanded(tmp_path, size, message, categorical):
    table = {"case": ["1"] * 300, "activity": ["A"] * 300, "time": ["2024-01-01"] * 300}
    table["note"] = pa.DictionaryArray.from_arrays([0] + [1] * 299, ["short", "x" * size])
    parquet.write_table(pa.table(table), path := tmp_path / "log", store_schema=categorical)
    before = pa.total_allocated_bytes()
    with pytest.raises(UserError, match=message) as refusal:
        read(path)
    # The refusal's traceback still holds what the reader had in hand.
    assert refusal.traceback and pa.total_allocated_bytes() - before < 200_000_000


def test_the_file_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10)
    with pytest.raises(UserError, match="larger than 10 bytes"):
        read(write(tmp_path, CLEAN))


def test_a_sheet_with_a_stray_far_cell_is_refused_before_it_is_loaded(tmp_path):
    path = workbook(tmp_path, {"Log": SHEET}, '<row r="40000"><c r="ALL40000"><v>1</v></c></row>')
    with pytest.raises(UserError, match="spans more than"):
        read(path)


@pytest.mark.parametrize("write_binary", [xls, xlsb])
def test_a_binary_workbook(tmp_path, write_binary):
    rows = enumerate(csv.reader(io.StringIO(CLEAN)))
    cells = {(row, column): text for row, texts in rows for column, text in enumerate(texts)}
    assert_is_the_clean_log(write_binary(tmp_path, cells))


@pytest.mark.parametrize(
    ("write_binary", "corner"), [(xls, (65_535, 255)), (xlsb, (39_999, 999)), (xlsb, (1_048_575, 16_383))]
)
def test_a_small_binary_workbook_with_a_stray_far_cell_is_refused(tmp_path, write_binary, corner):
    with pytest.raises(UserError, match=r"log\.xls.*the limit.*delete stray cells"):
        read(write_binary(tmp_path, {(0, 0): "case", corner: "x"}))


@pytest.mark.parametrize("write_binary", [xls, xlsb])
def test_a_binary_workbook_has_the_limit_on_cells(tmp_path, monkeypatch, write_binary):
    monkeypatch.setattr(limits, "SHEET_CELLS", 99)
    with pytest.raises(UserError, match="more than 99 cells"):
        read(write_binary(tmp_path, {(0, 0): "case", (9, 9): "x"}))


def test_an_xls_file_that_embeds_a_zip_as_excel_does_its_theme_is_no_zip_file(tmp_path):
    theme = io.BytesIO()
    with zipfile.ZipFile(theme, "w") as archive:
        archive.writestr("theme.xml", "<theme/>")
    # A long record is cut by the header of the one that continues it.
    pieces = theme.getvalue()[:-40] + b"\x3c\0\x28\0" + theme.getvalue()[-40:]
    cells = dict(np.ndenumerate([HEADER.split(","), ["7", "Open", "2024-01-31"]]))
    assert len(read(xls(tmp_path, cells, after=pieces))[0]) == 1


@pytest.mark.parametrize("write_binary", [xls, xlsb])
def test_a_cut_off_binary_workbook_is_not_called_too_large(tmp_path, write_binary):
    path = write_binary(tmp_path, {(0, 0): "case"})
    path.write_bytes(path.read_bytes()[:700])
    with pytest.raises(UserError, match=r"not a workbook|cut off"):
        read(path)


def test_typed_values_have_one_spelling(tmp_path):
    table = {
        "case": [123456789012.0],
        "activity": pa.array(["Open"], pa.large_string()),
        "time": pa.array([1_500], pa.timestamp("ms", "Europe/Madrid")),
        "due": pa.array([0], pa.timestamp("ns", "Europe/Madrid")),
        "tags": [["a", "b"]],
        "unknown": [float("nan")],
        "nothing": [None],
    }
    events, _ = read(write(tmp_path, as_parquet(table)))
    assert utc(events) == ["1970-01-01 00:00:01.500000"]
    assert events.loc[0, ["case", "due", "tags"]].tolist() == [
        "123456789012",
        "1970-01-01T00:00:00Z",
        '["a", "b"]',
    ]
    assert events[["unknown", "nothing"]].isna().all(axis=None)


def test_json_lines_with_nested_values_and_a_broken_line(tmp_path):
    good = '{"case": 12345678901234567890, "activity": "A", "time": 1704067200, "by": {"team": "x"}}\n'
    events, rejected = read(write(tmp_path, good + '[1]\n{"case": "\\ud800"}\n' + good[:30]))
    assert events.loc[0, ["case", "by.team"]].tolist() == ["12345678901234567890", "x"]
    assert [(row["line"], row["reason"]) for row in rejected] == [
        (n, "it is not a JSON object") for n in (2, 3, 4)
    ]
    assert good[:30].strip() in rejected[2]["row"].values()


@pytest.mark.slow
def test_the_public_exports_give_their_counts(public_logs):
    with (public_logs / "formats/expected.csv").open() as file:
        for row in csv.DictReader(file):
            columns = Columns(**{role: row[f"{role}_column"] for role in ("case", "activity", "time")})
            events = read_events(public_logs / "formats" / row["file"], columns)
            assert (len(events), events["case"].nunique()) == (int(row["events"]), int(row["cases"])), row


@pytest.mark.slow
def test_the_incident_log_keeps_every_update(public_logs):
    path = public_logs / "real/incident_event_log.zip"
    events, rejected = read(path, case="number", activity="incident_state", time="sys_updated_at")
    assert (events["key"].nunique(), events["case"].nunique(), rejected) == (141_712, 24_918, [])


@pytest.mark.slow
def test_the_traces_of_the_bose_log_stay_apart(public_logs):
    events = read_events(public_logs / "drift/bose_log.xes.gz", XES_COLUMNS, only=[])
    assert (len(events), events["case"].nunique()) == (58_838, 6_000)
