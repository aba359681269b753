"""The `columns` block changes after events were stored."""

import pytest

from caseward.errors import UserError
from caseward.events.delivery import release
from tests.builders import day, settings_with

COLUMNS = settings_with()["columns"]
HEADER = "case,activity,time,event,parent,team,written,clock\n"
FIRST = "A,New,01/02/2024 09:00,1,P,desk,05/02/2024,10:30\n"
SECOND = "A,Working,02/03/2024 09:00,2,P,lab,05/03/2024,10:30\n"
THIRD = "A,Working,02/03/2024 10:00,3,P,lab,05/03/2024,11:30\n"
OTHERS = "".join(f"B{n},New,04/04/2024 09:00,b{n},Q{n},desk,05/04/2024,10:30\n" for n in range(30))
CHANGES = [
    ({"day_first": False}, "columns.day_first: true"),
    ({"time_format": "%m/%d/%Y %H:%M"}, "columns.time_format: null"),
    ({"timezone": "Asia/Kolkata"}, 'columns.timezone: "UTC"'),
    ({"timezone": "Asia/Kolkata", "id": "event"}, 'columns.timezone: "UTC"'),
    ({"time": "written"}, 'columns.time: "time"'),
    ({"time_of_day": "clock"}, "columns.time_of_day: null"),
    ({"activity": "team"}, 'columns.activity: "activity"'),
    ({"case": "parent"}, 'columns.case: "case"'),
]


def deliver(desk, text, **columns):
    desk.configure(columns=COLUMNS | {"day_first": True} | columns)
    desk.deliver(f"{len(list(desk.folder.glob('inbox/*')))}.csv", text)
    desk.run(400)
    return desk.batches[-1]


@pytest.mark.parametrize(("change", "cause"), CHANGES)
def test_a_repeated_row_that_would_be_another_event_is_held_until_the_change_is_undone(desk, change, cause):
    deliver(desk, HEADER + FIRST)
    batch = deliver(desk, HEADER + FIRST + OTHERS, **change)
    assert (batch.status, desk.status["events"]) == ("held", 1)
    assert f"such as line 2, were stored with {cause} and" in batch.reason
    with pytest.raises(UserError, match="cannot be released"):
        release(desk.store, desk.process, batch.id, "on-call")

    desk.configure(columns=COLUMNS | {"day_first": True}).run(400)
    assert (desk.status["events"], desk.status["held_batches"]) == (31, 0)


def test_new_rows_follow_a_new_setting_and_earlier_ones_are_still_not_doubled(desk):
    deliver(desk, HEADER + FIRST)
    assert deliver(desk, HEADER + SECOND, timezone="Europe/Madrid").stored == 1
    assert deliver(desk, HEADER + FIRST + SECOND, timezone="Europe/Madrid").status == "held"


def test_a_row_an_hour_after_one_that_was_read_alike_is_new(desk):
    deliver(desk, HEADER + FIRST, timezone="Europe/Madrid")
    assert [deliver(desk, HEADER + row).stored for row in (SECOND, THIRD)] == [1, 1]


def test_settings_may_follow_a_source_that_respells_its_export(desk):
    deliver(desk, "case,activity,time\nA,New,01/02/2024 09:00\n")
    respelt = "ticket,activity,time\nA,New,02/01/2024 10:00\nA,Closed,02/03/2024 10:00\n"
    batch = deliver(desk, respelt, case="ticket", day_first=False, timezone="Europe/Madrid")
    assert (batch.stored, batch.duplicates) == (1, 1)


def test_a_renamed_column_does_not_hide_another_change(desk):
    deliver(desk, HEADER + FIRST)
    batch = deliver(desk, HEADER.replace("case", "ticket") + FIRST, case="ticket", day_first=False)
    assert "stored with columns.day_first: true and" in batch.reason


@pytest.mark.parametrize(("day_first", "events"), [(True, 4), (False, 3)])
def test_day_first_set_as_a_message_advised_must_agree_with_what_the_dates_showed(desk, day_first, events):
    header, stored = "case,activity,time\n", "A,New,01/02/2024 09:00\n"
    deliver(desk, header + stored + "B,New,13/02/2024\n", day_first=None)
    deliver(desk, header + "C,New,02/14/2024\n", day_first=None)
    batch = deliver(desk, header + stored + stored.replace("09:", "10:"), day_first=None)
    assert "set columns.day_first" in batch.reason
    desk.configure(columns=COLUMNS | {"day_first": day_first}).run(400)
    assert (desk.status["events"], desk.status["held_batches"]) == (events, not day_first)


def test_with_an_id_a_new_setting_corrects_the_repeated_events(desk):
    deliver(desk, HEADER + FIRST, id="event")
    assert deliver(desk, HEADER + FIRST + OTHERS, id="event", day_first=False).corrected == 1
    assert desk.query("SELECT time FROM events WHERE case_id = 'A'") == [(day(1 + 9 / 24),)]


@pytest.mark.parametrize(("before", "after"), [(None, "event"), ("event", None), ("team", "event")])
def test_another_id_doubles_no_event_however_late_it_is_repeated(desk, before, after):
    deliver(desk, HEADER + FIRST + SECOND, id=before)
    deliver(desk, HEADER + THIRD, id=after)
    batch = deliver(desk, HEADER + FIRST + SECOND + THIRD, id=after)
    assert (batch.duplicates, desk.status["events"]) == (3, 3)


def test_another_id_column_with_the_same_values_overwrites_no_event(desk):
    header = "case,activity,time,old,new\n"
    first = "A,New,2024-01-01,1,2\nA,Working,2024-01-02,2,3\n"
    deliver(desk, header + first, id="old")
    deliver(desk, header + "B,New,2024-01-03,3,1\n", id="new")
    assert deliver(desk, header + first + "C,New,2024-01-04,4,4\n", id="new").duplicates == 2
    assert desk.query("SELECT string_agg(case_id, '' ORDER BY time) FROM events") == [("AABC",)]


def test_an_id_that_comes_with_its_column_finds_the_stored_events_and_then_tells_them_apart(desk):
    deliver(desk, "case,activity,time\nA,New,2024-01-01\nA,Working,2024-01-02\n")
    header = "case,activity,time,event\n"
    deliver(desk, header + "A,New,2024-01-01,1\nA,Working,2024-01-02,2\n", id="event")
    assert desk.status["events"] == 2
    batch = deliver(desk, header + "A,New,2024-01-01,3\nA,Working,2024-01-02,2\n", id="event")
    assert (batch.stored, batch.corrected) == (1, 0)
