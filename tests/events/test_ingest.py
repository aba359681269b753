import gzip
import os
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caseward.errors import UserError
from caseward.events.delivery import release
from caseward.events.sources import ingest
from caseward.events.sources.files import deliver_by_hand
from caseward.events.store.quarantine import list_quarantined
from tests.builders import day, settings_with
from tests.desk import Desk, tickets

HEADER = "case,activity,time,note\n"
NEW, WORKING, CLOSED = "A,New,2024-01-01,x\n", "A,Working,2024-01-02,x\n", "A,Closed,2024-01-03,x\n"
COLUMNS = settings_with()["columns"]


def activities(desk):
    return [activity for _, activity, *_ in desk.contents()["events"]]


def test_a_file_or_a_row_delivered_again_is_stored_once(desk):
    desk.deliver("1.csv", HEADER + NEW + WORKING)
    desk.deliver("copy.csv", HEADER + NEW + WORKING)
    (desk.folder / "inbox/2.csv.gz").write_bytes(gzip.compress((HEADER + WORKING + CLOSED).encode()))
    assert desk.run(5).ingested == 3
    assert [(batch.stored, batch.duplicates) for batch in desk.batches] == [(2, 0), (1, 1)]


def test_identical_rows_in_one_file_and_rows_that_look_alike_are_all_kept(desk):
    desk.deliver("1.csv", HEADER + NEW + NEW + "A,New,2024-01-01,y\n")
    assert desk.run(5).ingested == 3
    desk.deliver("2.csv", HEADER + NEW + NEW + NEW)
    assert desk.run(6).ingested == 1


def test_a_file_that_grows_in_place_gives_its_new_rows(desk):
    desk.deliver("log.csv", HEADER + NEW)
    desk.run(5)
    desk.deliver("log.csv", HEADER + NEW + WORKING)
    assert desk.run(5).ingested == 1


def test_tied_events_keep_the_order_of_the_file(desk):
    names = [f"step {number * 7 % 20}" for number in range(20)]
    desk.deliver("1.csv", HEADER + "".join(f"A,{name},2024-01-01,x\n" for name in names))
    desk.run(1)
    assert activities(desk) == names
    assert desk.query("SELECT last_activity FROM cases") == [(names[-1],)]


def test_awkward_text_comes_back_as_it_went_in(desk):
    desk.configure(predict={"attribute": {"name": "50% 'sure'", "equals": "\\."}})
    desk.deliver("1.csv", "case,activity,time,50% 'sure'\n" + '"N,""A\n%s",Closed,2024-01-01,\\.\n')
    desk.run(1)
    assert desk.query("SELECT case_id, outcome FROM cases") == [('N,"A\n%s', True)]


def test_the_same_id_with_other_values_corrects_the_event(desk):
    desk.configure(columns=COLUMNS | {"id": "note"})
    desk.deliver("1.csv", HEADER + "A,New,2024-01-01,e1\nB,New,2024-01-01,e2\n")
    desk.run(2)
    desk.deliver("2.csv", HEADER + "A,New,2024-01-01,e1\nA,Closed,2024-01-02,e2\n")
    desk.run(3)
    assert [(batch.corrected, batch.duplicates) for batch in desk.batches] == [(1, 1)]
    assert [desk.status[key] for key in ("events", "cases", "open_cases")] == [2, 1, 0]
    assert desk.query("SELECT case_id FROM replaced_events") == [("B",)]


def test_an_id_column_that_does_not_identify_events_loses_nothing(desk):
    desk.configure(columns=COLUMNS | {"id": "note"})
    desk.deliver("1.csv", HEADER + NEW + WORKING + CLOSED)
    desk.run(5)
    assert desk.batches[0].status == "held"
    assert "same id" in desk.batches[0].reason


def test_a_bad_row_is_quarantined_once_with_its_file_line_and_reason(desk):
    desk.deliver("1.csv", HEADER + NEW + "A,Working,soon,x\n" + CLOSED)
    desk.deliver("2.csv", HEADER + NEW + "A,Working,soon,x\n" + CLOSED + WORKING)
    assert desk.run(5).ingested == 3
    [row] = desk.read(list_quarantined)
    assert (row["file"], row["line"], row["content"]["time"]) == ("1.csv", 3, "soon")
    assert "soon" in row["reason"]


def test_a_mostly_bad_batch_is_held_whole_until_it_is_released(desk, slack):
    desk.deliver("bad.csv", HEADER + NEW + ",New,2024-01-01,x\n" * 2)
    assert desk.run(5).ingested == 0
    [batch] = desk.batches
    desk.run(6)
    assert slack.titles == ["tickets: bad.csv was held, and none of it was stored"]

    release(desk.store, desk.process, batch.id, "operator")
    assert desk.run(7).ingested == 1
    assert (desk.status["held_batches"], desk.status["quarantined"]) == (0, 2)
    with pytest.raises(UserError, match="no held batch"):
        release(desk.store, desk.process, batch.id, "operator")


def test_a_refused_file_stops_no_other_and_is_read_again_with_new_settings(desk):
    desk.deliver("1.csv", "ticket,activity,time\nB,New,2024-01-01\n")
    desk.deliver("2.csv", HEADER + NEW)
    assert desk.run(5).ingested == 1
    assert [batch.status for batch in desk.batches] == ["unreadable", "stored"]

    desk.configure(columns=COLUMNS | {"case": "ticket"})
    assert desk.run(5).ingested == 1
    assert desk.status["held_batches"] == 0


def test_an_inbox_that_may_not_be_read_is_not_taken_for_an_empty_one(desk):
    inbox = desk.folder / "inbox"
    inbox.chmod(0o300)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root may read anything
    try:
        with pytest.raises(UserError, match="inbox cannot be read; let user"):
            ingest(desk.store, desk.process, day(1))
    finally:
        os.seteuid(user)
        inbox.chmod(0o700)


def test_an_empty_day_is_an_ordinary_day(desk, slack):
    assert desk.run(0).ingested == 0
    desk.deliver("empty.csv", "")
    desk.deliver("header.csv", HEADER)
    desk.deliver("copying.csv.part", "case,act")
    assert desk.run(1).ingested == 0
    assert (desk.status["held_batches"], slack.messages) == (0, [])


@settings(max_examples=8)
@given(st.randoms(use_true_random=False))
def test_however_a_log_is_cut_reordered_and_repeated_the_store_ends_the_same(desk, random):
    log = tickets(days=4, per_day=3)
    whole, cut = (Desk(desk.folder / uuid.uuid4().hex, desk.url) for _ in range(2))
    with whole.store, cut.store:
        whole.configure(name=whole.folder.name).deliver("all.csv", log)
        whole.run(20)

        cut.configure(name=cut.folder.name)
        piece_of = [random.randrange(3) for _ in log.index]
        for piece in range(3):
            rows = [row for row in log.index if piece_of[row] == piece or random.random() < 0.2]
            random.shuffle(rows)
            cut.deliver(f"{piece}.csv", log.loc[rows].to_csv(index=False) + "bad,New,never,easy\n")
            cut.run(random.randrange(20))
            assert all(b.stored + b.duplicates + b.rejected == b.rows == len(rows) + 1 for b in cut.batches)
        cut.run(20)
        assert cut.contents() == whole.contents()


def deliver_dates(desk, *dates):
    for date in dates:
        desk.deliver(f"{date.replace('/', '-')}.csv", f"{HEADER}A,Working,{date},x\n")
    desk.run(400)
    return [f"{time:%b %d}" for _, _, time, _ in desk.contents()["events"]]


@pytest.mark.parametrize(("telling", "read_as"), [("31/01/2024", "Feb 03"), ("01/31/2024", "Mar 02")])
def test_a_file_of_ambiguous_dates_takes_the_order_of_earlier_files(desk, telling, read_as):
    deliver_dates(desk, telling)
    assert deliver_dates(desk, "03/02/2024") == ["Jan 31", read_as]


def test_a_file_of_ambiguous_dates_is_held_until_a_file_shows_the_order(desk):
    assert deliver_dates(desk, "01/01/2024", "02/01/2024") == ["Jan 01"]
    assert deliver_dates(desk, "03/01/2024", "13/01/2024") == ["Jan 01", "Jan 02", "Jan 03", "Jan 13"]
    assert {batch.status for batch in desk.batches} == {"stored"}
    assert desk.status["held_batches"] == 0


def test_files_that_disagree_on_the_order_settle_nothing(desk):
    deliver_dates(desk, "13/01/2024", "01/14/2024")
    assert deliver_dates(desk, "03/02/2024") == ["Jan 13", "Jan 14"]
    assert "columns.day_first" in desk.batches[0].reason


def test_one_date_in_the_other_order_does_not_turn_a_file_round(desk):
    desk.deliver("2.csv", HEADER + "A,Working,03/02/2024,x\nA,Working,03/22/2024,x\n")
    assert deliver_dates(desk, "13/01/2024") == ["Jan 13"]
    assert "one date has day and month in another order" in desk.batches[1].reason


@pytest.mark.parametrize("bad_rows", [0, 4], ids=["stored", "released"])
def test_a_file_delivered_before_the_first_run_counts_for_a_run_in_the_past(desk, bad_rows):
    (path := desk.folder / "log.csv").write_text(
        HEADER + NEW + WORKING + CLOSED + "A,New,soon,x\n" * bad_rows
    )
    batch = deliver_by_hand(desk.store, desk.process, path, day(900))
    if bad_rows:
        release(desk.store, desk.process, batch.id, "ann")
    assert [desk.run(number).ingested for number in (1, 2)] == [2, 1]
