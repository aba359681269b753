import csv
import io
from hashlib import sha256
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caseward.errors import UserError
from caseward.log import raw
from caseward.log.export import spreadsheet_safe, write_csv
from caseward.log.parsing import Parser
from caseward.log.raw import RawRows
from caseward.log.reading import read_chunks, read_events
from tests.log.logs import HEADER, columns_with, read, write

ROW = "1,Open,2024-01-01"


def column_of(folder, *values, **changes):
    content = f"{HEADER},value\n" + "".join(f'{ROW},"{value}"\n' for value in values)
    return read(write(folder, content), **changes)[0]


def test_keys_are_the_documented_hash(tmp_path):
    """Stores keep these keys. If this test fails, every stored event would be ingested again."""
    row = "C1,Open,2024-01-01T00:00:00Z,blue,1.50,,1/2/2024\n"
    path = write(tmp_path, f"{HEADER},Team,cost,note,due\n{row}{row}")
    text = "\0".join(
        ["C1", "Open", "1704067200000000", "cost", "1.5", "due", "1704153600000000", "team", "blue"]
    )
    keys = read(path)[0]["key"].tolist()
    assert keys == [sha256(each.encode()).hexdigest()[:32] for each in (text, text + "\0\0" + "2")]
    assert read(path, id="team")[0]["key"].tolist() == [sha256(b"id\0team\0blue").hexdigest()[:32]] * 2


@pytest.mark.parametrize(
    "spellings",
    [
        ["7", "7.0", "7,00", "7.000", " 7 "],
        ["1.5", "1,5", "1.50"],
        ["1234.5", "1,234.50", "1.234,5", "1\u00a0234,5"],
        ["true", "TRUE", "True"],
        ["-12.5", "12.50-", "\u221212,5", "-1.25E+01"],
        ["3000", "3\u00a0000", "3E+03", "3.0E3"],
        ["5/3/2016 12:00", "05/03/2016 12:00:00", "3/5/16 12:00 PM", "2016-03-05T13:00+01:00"],
        ["29/2/2016", "2/29/2016", "2016-02-29"],
    ],
)
def test_a_value_that_a_spreadsheet_respells_keeps_its_key(tmp_path, spellings):
    assert len({column_of(tmp_path, spelling)["key"][0] for spelling in spellings}) == 1


def test_a_bad_date_in_another_row_and_column_changes_no_key(tmp_path):
    def first_key(other):
        text = f"case,activity,time,a,b\n1,Open,2024-01-01,0000-01-01,\n2,Open,2024-01-01,,{other}\n"
        return read(write(tmp_path, text))[0]["key"][0]

    assert first_key("2024-02-30") == first_key("2024-02-28")


def test_different_values_have_different_keys(tmp_path):
    values = ["", "7", "07", "70", "7.01", "-7", "a", "A", "5/3/2016", "6/3/2016", "1.2.3", "1.2.30"]
    assert len({column_of(tmp_path, value)["key"][0] for value in values}) == len(values)


@pytest.mark.parametrize("value", ["$512.30", "12 Mai 2024", "2024-03-12 15:05 CET"])
def test_a_spelling_that_keys_never_evened_out_stays_in_them_as_written(tmp_path, value):
    text = "\0".join(["1", "Open", "1704067200000000", "value", value])
    assert column_of(tmp_path, value)["key"][0] == sha256(text.encode()).hexdigest()[:32]


def test_a_key_does_not_depend_on_the_other_rows(tmp_path):
    keys = {column_of(tmp_path, "1,234", *others)["key"][0] for others in ([], ["1,5"], ["1.5"], ["text"])}
    assert len(keys) == 1


@pytest.mark.parametrize(
    ("written", "setting", "meant"),
    [
        (["1,234", "2,5", "1.000"], {}, ["1.234", "2.5", "1000"]),
        (["1,234", "2.5", "1.000"], {}, ["1234", "2.5", "1.000"]),
        (["1,234"], {"decimal": ","}, ["1.234"]),
        (["1,234"], {"decimal": "."}, ["1234"]),
        (["$512.30", "512,30 €", "1.234 €", "EUR 0.125"], {}, ["512.3", "512.3", "1234", "0.125"]),
        (["-$5.00", "($1,234.50)", "5 $ off", "USD1042"], {}, ["-5", "-1234.5", "5 $ off", "USD1042"]),
        (
            ["3", "3.0", "three", "007", "1.10", "10.0.0.1"],
            {},
            ["3", "3", "three", "007", "1.10", "10.0.0.1"],
        ),
    ],
)
def test_numbers_in_attributes(tmp_path, written, setting, meant):
    assert column_of(tmp_path, *written, **setting)["value"].tolist() == meant


def test_case_ids_stay_text(tmp_path):
    rows = "".join(f"{case},Open,2024-01-01\n" for case in ("NA", "null", "007", "7", "1e5", "7.0", "1.10"))
    events, _ = read(write(tmp_path, f"{HEADER}\n{rows}"))
    assert events["case"].tolist() == ["NA", "null", "007", "7", "1e5", "7", "1.10"]


def test_an_id_that_a_spreadsheet_rounded_would_merge_cases_and_is_rejected(tmp_path):
    events, rejected = read(write(tmp_path, f"{HEADER}\n{ROW}\n1.23457E+11,Open,2024-01-01\n"))
    assert (len(events), rejected[0]["reason"][:28]) == (1, "a spreadsheet rounded its id")


def test_missing_marks(tmp_path):
    assert column_of(tmp_path, " ? ", "", "NA", missing=["?"])["value"].isna().tolist() == [True, True, False]


def test_bad_rows_come_with_their_line_reason_and_text(tmp_path, caplog):
    rows = [
        '1,"Two\nlines",2024-01-01',
        "",
        " ,Open,2024-01-01",
        "2,,2024-01-01",
        "3,Open,soon",
        "4,Open",
        "5,Open,2024-01-01,more",
        "6,Op\0en,2024-01-01",
        "x" * 501 + ",Open,2024-01-01",
        "x" * 500 + ",Open,2024-01-01",
        "3,Open,soon",
    ]
    path = write(tmp_path, "\n".join(["Title", "Case,activity,time", *rows, ""]))
    events, rejected = read(path)
    assert events["line"].tolist() == [3, 13]
    assert [(row["line"], row["reason"].split(" from ")[0]) for row in rejected] == [
        (6, "it has no case: 'case' is empty"),
        (7, "it has no activity: 'activity' is empty"),
        (8, "'soon' in 'time' is not a time"),
        (9, "it has 2 fields where the header has 3"),
        (10, "it has 4 fields where the header has 3"),
        (11, "it holds a NUL character"),
        (12, "its case is longer than 500 characters"),
        (14, "'soon' in 'time' is not a time"),
    ]
    assert rejected[0]["row"] == {"Case": " ", "activity": "Open", "time": "2024-01-01"}
    assert rejected[4]["row"]["(surplus fields)"] == "more"
    assert rejected[5]["row"]["activity"] == "Op\u2400en"
    assert len({row["key"] for row in rejected}) == 8
    again = read(write(tmp_path, "time;CASE;activity\nsoon;3;Open\n", "again.csv"))[1]
    assert again[0]["key"] == rejected[2]["key"]
    assert len(read_events(path, columns_with())) == 2
    assert "left out 8 bad rows" in caplog.text


def test_rows_with_an_id(tmp_path):
    path = write(tmp_path, f"{HEADER},Id,team\n{ROW},7,a\n{ROW},7.0,b\n{ROW},,c\n")
    events, rejected = read(path, id="id")
    assert (events["team"].tolist(), events["key"].nunique()) == (["a", "b"], 1)
    assert rejected[0]["reason"] == "it has no id: 'id' is empty"
    assert read_events(path, columns_with(id="id"))["team"].tolist() == ["b"]


@pytest.mark.parametrize("cut", range(1, 27))
def test_a_file_cut_off_anywhere_in_a_row_gives_no_wrong_event(tmp_path, cut):
    content = f"{HEADER}\n1,Open,2024-01-01 09:00:00\n2,Open,2024-01-21 10:30:45\n"
    whole, _ = read(write(tmp_path, content))
    events, rejected = read(write(tmp_path, content[:-cut]))
    assert set(events["key"]) <= set(whole["key"])
    assert len(events) + len(rejected) == 2


def test_a_file_that_grows_while_it_is_read_is_refused(tmp_path):
    path = write(tmp_path, f"{HEADER}\n{ROW}\n")
    chunks = read_chunks(path, columns_with())
    next(chunks)
    with path.open("a") as file:
        file.write(ROW)
    with pytest.raises(UserError, match="changed while it was read"):
        list(chunks)


def test_a_new_empty_column_changes_no_key(tmp_path):
    assert column_of(tmp_path, "")["key"][0] == read(write(tmp_path, f"{HEADER}\n{ROW}\n"))[0]["key"][0]


def test_wanted_attributes(tmp_path):
    path = write(tmp_path, f"Ticket,activity,time,Case,Team,cost\n{ROW},x,blue,3\n")
    columns = columns_with(case="ticket")
    assert list(read_events(path, columns, ["TEAM", "case"]))[3:] == ["case (attribute)", "team"]
    with pytest.raises(UserError, match="no column 'teem'; did you mean 'team'"):
        list(read_chunks(path, columns, required=["teem"]))


def test_any_table_can_be_parsed():
    rows = RawRows(
        pa.table({"Case": [1, None], "activity": ["A", "B"], "time": [45292, 45293]}), np.array([5, 6])
    )
    chunk = Parser("a query", columns_with(), lambda: [rows]).chunk(rows)
    assert (chunk.events["case"].tolist(), chunk.rejected["line"].tolist()) == (["1"], [6])


@given(
    st.lists(
        st.tuples(st.sampled_from(["1", "2", ""]), st.text('ab", \n;', max_size=5)), min_size=1, max_size=12
    ),
    st.integers(6, 9),
)
def test_batches_change_nothing_and_every_row_is_accounted_for(tmp_path_factory, rows, batch_rows):
    text, lines = io.StringIO(), []
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["case", "activity", "time", "note"])
    for case, note in rows:
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow([case, "Open", "2024-01-01", note])
    path = write(tmp_path_factory.getbasetemp(), text.getvalue())
    whole, rejected = read(path)
    with patch.object(raw, "BATCH_ROWS", batch_rows):
        in_batches, rejected_in_batches = read(path)
    assert (in_batches["key"].tolist(), rejected_in_batches) == (whole["key"].tolist(), rejected)
    assert whole["key"].is_unique
    assert whole["note"].fillna("").tolist() == [note.strip() for case, note in rows if case]
    assert sorted([*in_batches["line"], *(row["line"] for row in rejected)]) == lines


@pytest.mark.parametrize("text", ["=SUM(A1:A9)", "+A1", "-1+2", "@SUM(1)", "\t=1", " =1"])
def test_a_formula_becomes_text(text):
    assert spreadsheet_safe(text) == "'" + text


@pytest.mark.parametrize("text", ["-100", "+1.5", "-1,5", "-1e-5", "-", "a=b", ""])
def test_an_ordinary_value_is_left_alone(text):
    assert spreadsheet_safe(text) == text


def test_a_cell_cannot_be_split_into_a_formula():
    file = io.StringIO()
    write_csv(file, [["=1", None, -1], ["a;=1"]])
    assert file.getvalue().splitlines() == ["'=1,,-1", '"a;=1"']
