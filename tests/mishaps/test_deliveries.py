"""Ordinary mishaps in what is delivered, and in the settings that it is read with."""

from importlib import import_module

import pandas as pd
import pytest

from tests.builders import day, settings_with
from tests.desk import tickets
from tests.log.logs import workbook

COLUMNS = settings_with()["columns"]
HEADER = "case,activity,time\n"


@pytest.fixture
def feed(caseward, desk):
    """Puts a file in the inbox and runs. Keywords are the settings under `columns`."""

    def feed(content, on=60, **columns):
        desk.configure(columns=COLUMNS | columns)
        if content is not None:
            content = content if isinstance(content, str | bytes) else content.to_csv(index=False)
            path = desk.folder / f"inbox/{len(list(desk.folder.glob('inbox/*'))):02}.csv"
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return caseward("run", "--as-of", day(on).isoformat())

    return feed


def stored(desk):
    return sorted((case, activity, time) for case, activity, time, _ in desk.contents()["events"])


def moments(log):
    return sorted(log[["case", "activity", "time"]].itertuples(index=False, name=None))


def rows(*texts):
    """Each is a case, an activity and a day of January, then any further cells."""
    cells = [text.split() for text in texts]
    frame = pd.DataFrame([[case, name, day(float(on)), *more] for case, name, on, *more in cells])
    return frame.set_axis(["case", "activity", "time", "n"][: frame.shape[1]], axis=1)


def numbered(log):
    return log.assign(n=range(1, len(log) + 1))


def changed(log, row, **values):
    log = log.copy()
    log.loc[row, list(values)] = list(values.values())
    return log


def busy(days=8):
    """Tickets in which an activity repeats."""
    log = tickets(days, per_day=4)
    work = log[log["activity"] == "Working"]
    more = [work.assign(time=work["time"] + pd.Timedelta(hours=hours)) for hours in (-6, 6)]
    return pd.concat([log, *more]).sort_values("time", ignore_index=True)


# Ids that are used again


@pytest.mark.parametrize("overlap", [0, 1])
@pytest.mark.parametrize("order", ["time", "case"])
def test_ids_that_restart_in_each_file_lose_and_double_nothing(feed, desk, order, overlap):
    log = busy()
    files = [log[log["time"].between(day(start - overlap), day(start + 3))] for start in range(0, 18, 3)]
    files = [numbered(file.sort_values(order, kind="stable")) for file in files]
    assert [feed(file, id="n")["corrected"] for file in files] == [0] * 6
    again = feed(files[1].to_csv(index=False) + "\n", id="n")
    assert (again["stored"], again["corrected"], stored(desk)) == (0, 0, moments(log))

    last = files[1].index[-1]
    later = log["time"][last] + pd.Timedelta(hours=1)
    assert feed(changed(files[1], last, time=later).tail(1), id="n")["corrected"] == 1
    assert stored(desk) == moments(changed(log, last, time=later))


@pytest.mark.parametrize(
    "second",
    [("B New 0", "C New 0"), ("A Closed 2", "B Closed 2"), ("C New 3",), ("A Working 1", "C New 3")],
    ids=["other cases", "the same cases", "one row", "one of each"],
)
def test_ids_that_restart_in_tiny_files(feed, desk, second):
    first = rows("A New 0", "D New 0") if second[0] == "B New 0" else rows("A New 0", "B New 0")
    for log in (first, rows(*second)):
        feed(numbered(log), id="n")
    assert stored(desk) == moments(pd.concat([first, rows(*second)]))


def test_ids_that_restart_in_each_case(feed, desk):
    log = busy(4).assign(n=lambda log: log.groupby("case").cumcount())
    for start in (0, 3, 6):
        assert feed(log[log["time"] > day(start)].head(50), id="n")["rejected"] == 0
    feed(log, id="n")
    assert stored(desk) == moments(log)


def test_row_numbers_that_shift_in_a_full_export(feed, desk):
    log = busy(4).sort_values("case", kind="stable")
    feed(numbered(log.drop(log.index[60])), id="n")
    assert (feed(numbered(log), id="n")["corrected"], stored(desk)) == (0, moments(log))


@pytest.mark.parametrize("row", ["A Closed 7 2", "A Cancelled 3 2", "A Cancelled 7 2", "B Closed 3 2"])
def test_a_row_by_itself_corrects_the_event_of_its_id(feed, desk, row):
    feed(rows("A New 0 1", "A Closed 3 2"), id="n")
    assert (feed(rows(row), id="n")["corrected"], stored(desk)) == (1, moments(rows("A New 0 1", row)))


# Corrections without an id


def test_a_corrected_closing_time_makes_a_case_late_and_can_be_taken_back(feed, desk):
    log = tickets(10, per_day=3)
    row = log.index[(log["activity"] == "Closed") & (log["kind"] == "easy")][0]
    outcome = f"SELECT outcome FROM report_cases WHERE case_id = '{log['case'][row]}'"
    feed(log)
    arrivals = desk.query("SELECT arrival FROM events ORDER BY 1")
    late = changed(log, row, time=log["time"][row] + pd.Timedelta(days=6))
    assert (feed(late, on=61)["corrected"], desk.query(outcome)) == (1, [(True,)])
    assert desk.query("SELECT time, replaced_at FROM replaced_events") == [(log["time"][row], day(61))]
    assert (feed(log.loc[[row]], on=61)["duplicates"], stored(desk)) == (1, moments(late))
    feed(log[::-1], on=62)
    assert (desk.query(outcome), stored(desk)) == ([(False,)], moments(log))
    assert desk.query("SELECT arrival FROM events ORDER BY 1") == arrivals


CASE = ("A New 1", "A Working 2", "A Working 3", "A Closed 8")


@pytest.mark.parametrize("others", [(), ("B New 0", "B Closed 9")], ids=["alone", "among others"])
@pytest.mark.parametrize(
    "again",
    [
        (*CASE[:3], "A Closed 4"),
        (*CASE[:3], "A Cancelled 8"),
        ("A New 1.5", *CASE[1:]),
        ("A New 1", "A Working 2.5", "A Waiting 3", "A Closed 8", "A Working 8.5"),
        ("A New 1.1", "A Working 2.1", "A Working 3.1", "A Closed 8.1"),
    ],
    ids=["earlier end", "renamed end", "later start", "several and a new one", "all shifted"],
)
def test_an_export_that_repeats_a_case_whole_corrects_it(feed, desk, again, others):
    feed(rows(*CASE, *others))
    feed(rows(*again, *others))
    assert stored(desk) == moments(rows(*again, *others))


def test_a_correction_may_come_with_other_changed_columns(feed, desk):
    feed(rows("A New 0 3", "A Working 1 3", "A Closed 3 3"))
    assert feed(rows("A New 0 7", "A Working 1 7", "A Closed 7 7"))["corrected"] == 3


@pytest.mark.parametrize(
    "files",
    [
        [("A New 0", "A Working 1"), ("A Working 2",)],
        [("A Working 0", "A Waiting 1"), ("A Waiting 1", "A Working 2")],
        [("A New 0", "A Working 1", "A Working 2", "A Closed 3"), ("A New 0", "A Working 1")],
        [("A New 0", "A Working 3", "A Closed 4"), ("A New 0", "A Working 1")],
        [("A New 0", "A Working 0"), ("A Working 0", "A Waiting 0", "A Closed 1")],
        [("A Working 1", "B New 0", "C New 3"), ("B New 0", "A Working 2", "C New 3")],
        [("A New 0", "A Working 1"), ("A New 0", "A Working 2"), ("A New 0", "A Working 1", "A Working 2")],
    ],
    ids=["incremental", "window", "cut", "a gap is filled", "cut in a tie", "latest states", "both at last"],
)
def test_a_partial_export_removes_no_event(feed, desk, files):
    for file in files:
        feed(rows(*file))
    assert stored(desk) == moments(rows(*{row for file in files for row in file}))


@pytest.mark.parametrize("order", ["time", "case"])
def test_overlapping_pieces_in_any_order_remove_no_event(feed, desk, order):
    log = busy().assign(activity="Updated").sort_values(order, kind="stable")
    for start in (40, 0, 120, 80, 20, 140, 100, 60):
        assert feed(log[max(start - 3, 0) : start + 20])["corrected"] == 0
    assert stored(desk) == moments(log)


# Changed settings

ACCENTED = HEADER.replace("\n", ",größe\n") + "Müller,New,2024-01-01,groß\nMüller,Geprüft,2024-01-02,klein\n"


@pytest.mark.parametrize("columns", [{}, {"id": "n"}], ids=["by content", "by id"])
@pytest.mark.parametrize(("before", "after"), [("latin-1", None), ("latin-1", "utf-8-sig")])
def test_a_corrected_encoding_corrects_the_repeated_events(feed, desk, before, after, columns):
    header, *lines = (ACCENTED + "Müller,Closed,2024-01-03,groß\n").splitlines()
    header, lines = f"{header},n", [f"{line},{number}" for number, line in enumerate(lines)]
    feed("\n".join([header, *lines[:2], ""]), encoding=before, **columns)
    result = feed("\n".join([header, *lines, ""]), encoding=after, **columns)
    assert (result["corrected"], result["stored"]) == (2, 1)
    assert stored(desk) == moments(rows("Müller New 0", "Müller Geprüft 1", "Müller Closed 2"))


def test_a_changed_encoding_does_not_split_a_case(feed, caseward):
    feed(ACCENTED, encoding="latin-1")
    assert feed(HEADER + "Müller,Closed,2024-01-03\n")["held"] == ["01.csv"]
    assert feed(None, encoding="latin-1")["stored"] == 1
    assert [caseward("status")[key] for key in ("cases", "open_cases")] == [1, 0]


def test_the_encoding_may_follow_the_source(feed):
    feed(ACCENTED.encode("cp1252"), encoding="cp1252")
    result = feed(ACCENTED + "Müller,Closed,2024-01-03,groß\n")
    assert (result["duplicates"], result["stored"]) == (2, 1)


@pytest.mark.parametrize(
    ("value", "setting", "meant"),
    [
        ("?", {"missing": ["?"]}, None),
        ('"1,234"', {"decimal": "."}, "1234"),
        ('"12,5"', {"id": "n"}, "12,5"),
        ("2024-01-01T09:00:00+01:00", {"id": "n"}, "2024-01-01T09:00:00+01:00"),
    ],
)
def test_a_setting_that_respells_values_doubles_nothing(feed, desk, value, setting, meant):
    first = f"case,activity,time,n\nA,New,2024-01-01,{value}\n"
    feed(first)
    feed(first + "A,Closed,2024-01-02,2\n", **setting)
    assert [more.get("n") for *_, more in desk.contents()["events"]] == [meant, "2"]


def test_another_sheet_with_the_same_events_is_held_and_one_that_goes_on_is_stored(feed, desk):
    head = [["case", "activity", "time"]]
    sheets = {
        "UTC": [*head, ["A", "New", "2024-01-01 09:00"], ["A", "Working", "2024-01-02 09:00"]],
        "Local": [*head, ["A", "Neu", "2024-01-01 10:00"], ["A", "Arbeit", "2024-01-02 10:00"]],
        "February": [*head, ["A", "Closed", "2024-02-01 09:00"]],
    }
    for number, (sheet, events) in enumerate([("UTC", 2), ("Local", 2), ("February", 3)]):
        feed(workbook(desk.folder, sheets | {f"Notes {number}": []}).read_bytes(), sheet=sheet)
        assert len(stored(desk)) == events


@pytest.mark.parametrize("columns", [{}, {"id": "n"}], ids=["by content", "by id"])
def test_a_changed_time_zone_puts_no_end_before_its_start(feed, caseward, desk, columns):
    feed("case,activity,time,n\nA,New,2024-01-01 10:00,1\n", **columns)
    feed("case,activity,time,n\nA,Closed,2024-01-01 12:00,2\n", timezone="Asia/Tokyo", **columns)
    batch = caseward("batches")[0]
    assert (batch["hold"], len(stored(desk))) == ("mixed_readings", 1)
    assert 'columns.timezone: "UTC"' in batch["reason"]
    feed(None, **columns)
    assert desk.query("SELECT last_activity, outcome FROM report_cases") == [("Closed", False)]


# Stray times

STRAYS = ["1970-01-01", "1900-01-01", "2004-01-10", "2023-01-10", "2025-01-10", "2029-01-10", "2099-12-31"]


def with_stray(log, time):
    return changed(log, log.index[len(log) // 2], time=pd.Timestamp(time, tz="UTC"))


@pytest.mark.parametrize("time", STRAYS)
def test_check_and_replay_set_a_stray_time_aside(caseward, desk, time):
    log = tickets(10, per_day=2)
    with_stray(log, time).to_csv(path := desk.folder / "log.csv", index=False)
    found = caseward("check", path)
    assert (found["events"], found["rejected"], found["first"][:7]) == (59, 1, "2024-01")
    assert caseward("replay", path, "--every", "10d")["runs"] == 2
    status = caseward("status")
    assert (status["events"], status["quarantined"], status["as_of"][:7]) == (59, 1, "2024-01")


@pytest.mark.parametrize("time", STRAYS[:4])
@pytest.mark.parametrize("beside", [0, 2], ids=["alone", "in a small file"])
def test_a_stray_time_in_a_daily_file_is_quarantined_until_it_is_mended(feed, caseward, desk, time, beside):
    log = tickets(10, per_day=2)
    feed(log[: -beside - 1])
    assert feed(with_stray(log[-beside - 1 :], time))["rejected"] == 1
    caseward("quarantine", "--export", path := desk.folder / "bad.csv")
    assert caseward("deliver", path)["stored"] == 0
    path.write_text(path.read_text().replace(f"{time} 00:00:00", "2024-01-15 00:00:00"))
    assert (caseward("deliver", path)["stored"], caseward("quarantine")) == (1, [])


def test_a_placeholder_in_every_third_row_and_a_whole_mistyped_case(feed):
    log = tickets(10, per_day=2)
    log.loc[log["activity"] == "Closed", "time"] = pd.Timestamp(0, tz="UTC")
    log.loc[(log["case"] == "T3") & (log["activity"] != "Closed"), "time"] -= pd.DateOffset(years=5)
    assert feed(log)["rejected"] == 22


def test_a_backtest_is_not_moved_by_a_stray_time(caseward, desk):
    log, scores = tickets(20), []
    for each in (with_stray(log, "1970-01-01"), log.drop(len(log) // 2)):
        each.to_csv(path := desk.folder / "log.csv", index=False)
        found = caseward("backtest", path, "--train", 80, "--step", 60, "--strategy", "baseline")
        scores.append([found["strategies"]["baseline"][key] for key in ("auc", "training_rows")])
    assert scores[0] == scores[1]


def test_true_times_far_from_the_others_are_kept(feed, caseward, desk):
    log = tickets(10, per_day=2)
    log.assign(time=log["time"] - (day(0) - pd.Timestamp(0, tz="UTC"))).to_csv(
        path := desk.folder / "1970.csv"
    )
    assert caseward("check", path)["rejected"] == 0
    feed(tickets(30))
    assert (
        feed(log.assign(case="old" + log["case"], time=log["time"] - pd.DateOffset(years=4)))["rejected"] == 0
    )
    assert feed(rows("T1 New 440"), on=441)["ingested"] == 1
    assert feed(rows("T2 New -9000"), on=441, keep_stray_times=True)["ingested"] == 1


def test_a_row_that_waits_years_ahead_does_not_carry_a_later_replay(feed, caseward, desk):
    log = tickets(10, per_day=2)
    assert feed(with_stray(log, "2026-06-01"), on=2)["rejected"] == 0
    caseward("replay", desk.folder / "inbox/00.csv", "--every", "10d")
    assert caseward("status")["as_of"][:7] == "2024-01"


@pytest.mark.slow
def test_no_public_log_has_a_stray_time(caseward, desk, public_logs):
    desk.configure(
        columns={"case": "case:concept:name", "activity": "concept:name", "time": "time:timestamp"}
    )
    for name in ("real/BPIC15_1", "real/BPIC15_4", "drift/bose_log", "formats/prom_repairExample"):
        assert caseward("check", public_logs / f"{name}.xes.gz")["rejected"] == 0


# Row contents


@pytest.mark.parametrize(
    "content",
    [
        "T1,New,2024-01-01,Jane Roe,1 Elm Street\nT2,New,2024-01-01,Jane Roe,1 Elm Street\n",
        "T1,New,2024-01-01,Casey\n",
        HEADER + "T1,New,Jane Roe\nT2,New,1 Elm Street\n",
        HEADER + "T1,New,03/04/1975\n",
        HEADER + "T1,New,13/04/1975\nT1,New,04/13/1975\n",
        '{"Jane Roe": "1 Elm Street"}\n',
    ],
    ids=["no header", "a name like a column's", "shifted", "unsettled date", "both orders", "keys"],
)
def test_a_refused_files_contents_reach_no_message(feed, caseward, desk, slack, content):
    assert feed(content)["held"] == ["00.csv"]
    stored = desk.everything()
    del stored["quarantine"]
    assert slack.messages
    for private in ("Jane", "Elm", "Casey", "/1975"):
        assert private not in f"{stored} {slack.messages}"
    for case in ("T1", "T2"):
        caseward("forget", case)
    assert caseward("quarantine") == []


def test_a_real_header_is_named_and_check_shows_any(feed, caseward, desk):
    feed("case_id,activity,time\nA,New,2024-01-01\n")
    assert "did you mean 'case_id'" in caseward("batches")[0]["reason"]
    feed("Ticket,State,When\nA,New,2024-01-01\n")
    assert "its columns are: Ticket, State, When" in caseward("check", desk.folder / "inbox/01.csv", status=2)


def test_an_upgrade_takes_quotations_out_of_earlier_messages(feed, caseward, desk):
    feed("T1,New,2024-01-01\nT2,New,2024-01-01\n")
    feed(HEADER + "T1,New,soon\n")
    for number, reason in enumerate(
        [
            "00.csv: it has no column 'case'; its columns are: T1, Jane Roe",
            "1 of 1 rows are bad, such as line 2: 'Jane Roe' in 'time' is not a time from 1901 to 2199",
        ],
        1,
    ):
        desk.query("UPDATE batches SET reason = %s WHERE id = %s", reason, number)
        desk.query("UPDATE alerts SET details = jsonb_build_array(%s) WHERE id = %s", reason, number)
    desk.query(import_module("caseward.db.migrations.versions.0007_trust_in_the_feed").QUOTATIONS)
    assert "Jane" not in str(desk.everything())
    assert caseward("batches")[1]["reason"] == "00.csv: it has no column 'case'"
