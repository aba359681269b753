"""What a source does to its rows from one day to the next."""

import uuid
from itertools import pairwise

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caseward.process import load_process
from tests.builders import PROCESS_FILES, day, settings_with
from tests.desk import Desk, tickets

WITH_ID = {"columns": settings_with()["columns"] | {"id": "event"}}


def export(log, until):
    return log[log["time"] <= day(until)]


def stored(desk, name):
    return [attributes.get(name) for *_, attributes in desk.contents()["events"]]


@pytest.fixture(params=["by content", "by id"])
def log(request, desk):
    log = tickets(days=6, per_day=3)
    if request.param == "by id":
        desk.configure(**WITH_ID)
        log["event"] = log.index
    return log


@pytest.mark.parametrize("since", [0, 2], ids=["whole history", "rolling window"])
def test_a_column_that_appears_changes_type_and_vanishes_adds_no_event(desk, log, since):
    desk.deliver("1.csv", export(log, 3))
    desk.run(3)
    for number, rows in enumerate([log.assign(level=1), log.assign(level="1 - High"), log], 4):
        desk.deliver(f"{number}.csv", export(rows, number)[lambda rows: rows["time"] >= day(since)])
        desk.run(number)
        assert desk.status["events"] == len(export(log, number))
    assert stored(desk, "level").count("1 - High") == log["time"].between(day(since), day(5)).sum()
    assert desk.batches[0].corrected == 0


def test_a_case_level_column_that_is_filled_in_later_adds_no_event(desk, log):
    for number in (3, 6, 9, 16):
        rows = export(log, number)
        closed_at = rows["case"].map(rows[rows["activity"] == "Closed"].set_index("case")["time"])
        status = closed_at.notna().map({True: "closed", False: "open"})
        desk.deliver(f"{number:02}.csv", rows.assign(closed_at=closed_at, status=status))
        desk.run(number)
        assert desk.status["events"] == len(rows)
    assert stored(desk, "status") == ["closed"] * len(log)


def test_a_corrected_value_changes_the_outcome_and_keeps_the_old_one_aside(desk, log):
    columns = WITH_ID if "event" in log else {}
    desk.configure(predict={"attribute": {"name": "paid", "equals": "yes"}}, **columns)
    desk.deliver("1.csv", log.assign(paid="no"))
    desk.run(20)
    desk.deliver("2.csv", log.assign(paid=["no"] * (len(log) - 1) + ["yes"]))
    desk.run(21)
    assert desk.query("SELECT case_id FROM cases WHERE outcome") == [(log["case"].iloc[-1],)]
    assert (desk.status["events"], desk.batches[0].corrected) == (len(log), 1)
    assert desk.query("SELECT attributes ->> 'paid' FROM replaced_events") == [("no",)]


def test_a_row_from_before_its_correction_is_a_duplicate(desk):
    log = tickets(days=2, per_day=2)
    for name, rows in (("1", log), ("2", log.assign(kind="other")), ("3", log[:1])):
        desk.deliver(f"{name}.csv", rows)
    desk.run(20)
    assert stored(desk, "kind") == ["other"] * len(log)


def test_an_export_with_one_row_per_case_keeps_each_state(desk):
    others = "".join(f"T{number},New,2024-01-01\n" for number in range(20))
    desk.deliver("1.csv", "case,activity,time\nA,New,2024-01-01\n" + others)
    desk.deliver("2.csv", "case,activity,time\nA,Working,2024-01-02\n" + others)
    desk.run(3)
    assert desk.query("SELECT events FROM cases WHERE case_id = 'A'") == [(2,)]


@settings(max_examples=12)
@given(st.randoms(use_true_random=False), st.sampled_from(["case", "time"]))
def test_rows_that_look_alike_are_all_kept_wherever_the_log_is_cut(desk, random, order):
    log = tickets(days=2, per_day=3).assign(time=lambda log: log["time"].dt.floor("D"), update=None)
    log = pd.concat([log, log.assign(update="second")]).sort_index(kind="stable")
    log = log.sort_values(order, kind="stable")
    cuts = [0, *sorted(random.sample(range(1, len(log), 2), 3)), len(log)]
    pieces = [log[max(start - random.choice([0, 0, 4]), 0) : end] for start, end in pairwise(cuts)]
    random.shuffle(pieces)
    cut = Desk(desk.folder / uuid.uuid4().hex, desk.url)
    with cut.store:
        cut.configure(name=cut.folder.name)
        for number, piece in enumerate(pieces):
            cut.deliver(f"{number}.csv", piece)
        assert cut.run(20).ingested == len(log)


@pytest.mark.parametrize(
    ("tied", "pieces"),
    [
        (["Working,1", "Waiting,2", "Working,3"], [(0, 2), (4, 40), (2, 40)]),
        (["Working,", "Working,Ann"], [(0, 2), (4, 40), (2, 40)]),
        (["Working,1", "Waiting,2", "Working,3", "Waiting,4"], [(1, 3), (3, 5), (0, 40)]),
    ],
    ids=["another activity between", "one has no value", "only the tie is stored"],
)
def test_a_cut_within_a_tie_corrects_nothing(desk, tied, pieces):
    rows = ["A,2024-01-02,New,0", *(f"A,2024-01-03,{row}" for row in tied)]
    rows += [f"B,2024-01-{number:02},Working,0" for number in range(1, 31)]
    for number, (start, end) in enumerate(pieces):
        desk.deliver(f"{number}.csv", "\n".join(["case,time,activity,note", *rows[start:end], ""]))
    assert desk.run(40).ingested == len(rows)
    assert not any(batch.corrected for batch in desk.batches)


@pytest.mark.slow
def test_the_incident_log_keeps_its_look_alikes_when_it_is_cut_and_exported_again(desk, public_logs):
    log = pd.read_csv(public_logs / "real/incident_event_log.zip", dtype=str, nrows=20_000)
    columns = load_process(PROCESS_FILES / "incidents.yaml").columns
    desk.configure(columns=columns.model_dump(mode="json", exclude_defaults=True))
    alike = log.index[log.duplicated(list(columns.roles.values()))]
    cuts = [0, *alike[::200], len(log)]
    for number in range(len(cuts) - 1):
        desk.deliver(f"{number}.csv", log[cuts[number] : cuts[number + 1]].assign(closed_at="?"))
    assert desk.run(0).ingested == len(log)
    desk.deliver("whole.csv", log.assign(added="x"))
    desk.run(1)
    assert (desk.status["events"], desk.batches[0].corrected) == (len(log), len(log))


def test_a_reopened_case_is_open_again_and_labelled_afresh(desk):
    desk.configure(predict={"activity": ["Escalated"]})
    state = "SELECT completed_at, outcome FROM cases"
    desk.deliver("1.csv", "case,activity,time\nA,New,2024-01-01\nA,Closed,2024-01-02\n")
    desk.run(2)
    assert desk.query(state) == [(day(1), False)]
    desk.deliver("2.csv", "case,activity,time\nA,Reopened,2024-01-04\n")
    desk.run(4)
    assert desk.query(state) == [(None, None)]
    desk.deliver("3.csv", "case,activity,time\nA,Escalated,2024-01-06\nA,Closed,2024-01-09\n")
    desk.run(9)
    assert desk.query(state) == [(day(8), True)]


def test_an_event_dated_years_ahead_waits_and_moves_nothing(desk):
    desk.deliver("1.csv", "case,activity,time\nA,New,2024-01-01\nA,Closed,2042-01-02\nB,New,2042-01-01\n")
    assert desk.run(2).ingested == 1
    desk.deliver("2.csv", "case,activity,time\nA,Working,2024-01-03\n")
    assert desk.run(3).ingested == 1
    assert [desk.status[key] for key in ("as_of", "cases", "open_cases")] == [day(3), 1, 1]
    assert desk.run(7000).ingested == 2


def with_fault(log, row, column):
    broken = log.astype(str)
    broken.loc[row, column] = ""
    return broken


@pytest.mark.parametrize("column", ["case", "activity", "time"])
def test_a_bad_row_that_the_source_corrects_leaves_the_quarantine(desk, log, column):
    desk.deliver("1.csv", with_fault(export(log, 3), 2, column))
    desk.run(3)
    assert desk.status["quarantined"] == 1
    desk.deliver("2.csv", export(log, 4))
    desk.run(4)
    assert (desk.status["quarantined"], desk.status["events"]) == (0, len(export(log, 4)))


@pytest.mark.parametrize("later", ["2,4", "0,2", "2,3"], ids=["window", "dropped", "alone"])
def test_a_bad_row_stays_in_quarantine_unless_its_file_is_repeated_with_its_correction(desk, later):
    rows = [f"{case},Working,2024-01-0{number}\n" for number, case in enumerate("BBAA", 1)]
    header, (start, end) = "case,activity,time\n", map(int, later.split(","))
    desk.deliver("1.csv", header + "A,Working,soon\n" + "".join(rows[: 2 if start == 0 else 3]))
    desk.deliver("2.csv", header + "".join(rows[start:end]) + "C,Working,2024-01-05\n")
    desk.run(9)
    assert desk.status["quarantined"] == 1


@pytest.mark.parametrize(("cases", "left"), [("AB", 0), ("AC", 2)], ids=["corrected", "another day"])
def test_a_file_with_no_good_row_is_replaced_only_by_its_correction(desk, cases, left):
    desk.deliver("log.csv", "case,activity,time\nA,New,soon\nB,New,soon\n")
    desk.run(1)
    desk.deliver("log.csv", "case,activity,time\n" + "".join(f"{case},New,2024-01-01\n" for case in cases))
    assert desk.run(2).ingested == 2
    assert (desk.status["quarantined"], desk.status["held_batches"]) == (left, bool(left))


@pytest.mark.parametrize(("since", "status"), [(0, "held"), (3, "stored")], ids=["repeated", "new rows only"])
def test_a_changed_time_zone_doubles_no_event(desk, since, status):
    log = tickets(days=4, per_day=3)
    local = log.assign(time=log["time"].dt.tz_localize(None))
    desk.deliver("1.csv", local[log["time"] < day(3)])
    desk.run(3)
    desk.configure(columns=settings_with()["columns"] | {"timezone": "Asia/Kolkata"})
    desk.deliver("2.csv", local[log["time"] >= day(since)])
    desk.run(20)
    assert desk.batches[0].status == status
    assert desk.status["events"] == (len(log) if since else (log["time"] < day(3)).sum())
