"""Day 0 is Monday, 1 January 2024."""

from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from caseward.cases.history import History
from caseward.errors import UserError
from caseward.targets import indicator_for
from tests.builders import START, day, events_of, process_with, settings_with

OFFICE = {"hours": "09:00-17:00"}


def case_of(duration, *events, now=30, columns=None, **changes):
    process = process_with(
        predict={"duration": duration}, columns=settings_with()["columns"] | (columns or {}), **changes
    )
    history = History.of(events_of(*(("x", *event) for event in events)), day(now), process.complete)
    return indicator_for(process), history


def outcome(*args, **kwargs):
    """Whether the case is late and the day on which that was known, or None."""
    indicator, history = case_of(*args, **kwargs)
    found = indicator.outcomes(history)
    if np.isnan(found.value[0]):
        return None
    return bool(found.value[0]), pytest.approx((found.decided_at[0] - START.timestamp()) / 86_400)


def test_an_open_case_is_late_from_its_deadline_on():
    assert outcome({"over": "5d"}, ("New", 1), now=6) is None
    assert outcome({"over": "5d"}, ("New", 1), now=6.1) == (True, 6)
    assert outcome({"over": "5d"}, ("New", 1), ("Closed", 9)) == (True, 6)
    assert outcome({"over": "5d"}, ("New", 1), ("Closed", 6)) == (False, 6)


def test_the_first_stop_is_final():
    events = [("New", 0), ("resolved", 2), ("Active", 3), ("Closed", 9)]
    assert outcome({"over": "5d", "until": ["Resolved"]}, *events) == (False, 2)
    assert outcome({"over": "5d"}, ("New", 0), ("Closed", 2), ("Active", 8)) == (False, 2)
    assert outcome({"over": "5d", "until": ["Resolved"]}, ("New", 0), ("Closed", 2)) == (False, 2)


def test_an_event_that_ties_with_the_stop_but_comes_before_it_is_not_certain():
    indicator, history = case_of({"over": "5d"}, ("New", 0), ("Active", 2), ("Closed", 2))
    assert indicator.labels(history, history.at_events(np.arange(3))).certain.tolist() == [False, False, True]


def test_where_cases_end_by_idleness_only_an_event_makes_one_late():
    idle = {"complete": {"idle": "20d"}}
    assert outcome({"over": "5d"}, ("New", 0), ("Call", 2), now=10, **idle) is None
    assert outcome({"over": "5d"}, ("New", 0), ("Call", 2), **idle) == (False, 22)
    assert outcome({"over": "5d"}, ("New", 0), ("Call", 8), now=10, **idle) == (True, 8)


def test_in_a_finished_log_the_last_event_decides_without_being_certain():
    indicator, history = case_of({"over": "5d", "until": ["Done"]}, ("New", 0), ("Call", 2), complete=None)
    labels = indicator.labels(history, history.at_events(np.arange(2)))
    assert (labels.value.tolist(), labels.certain.any()) == ([0, 0], False)


def test_the_latest_priority_picks_the_deadline_and_a_breach_stays():
    sla = {"over": "9d", "by": {"column": "Priority", "over": {1: "1d", "high": "3d"}}}
    assert outcome(sla, ("New", 0, {"priority": "HIGH"}), ("Call", 1)) == (True, 3)
    assert outcome(sla, ("New", 0, {"priority": "low"})) == (True, 9)
    assert outcome(sla, ("New", 0), ("Call", 2, {"priority": "1.0"})) == (True, 2)
    assert outcome(sla, ("New", 0, {"priority": "1"}), ("Closed", 2, {"priority": "low"})) == (True, 1)


@pytest.mark.parametrize(
    ("due", "columns", "late_from"),
    [
        ("2024-01-03 12:00", {}, 2.5),
        ("2024-01-03", {}, 3),
        ("2024-01-03 12:00", {"timezone": "Europe/Madrid"}, 2.5 - 1 / 24),
        ("2024-01-03T12:00Z", {"timezone": "Europe/Madrid"}, 2.5),
        ("03/01/2024 12:00", {"time_format": "%d/%m/%Y %H:%M"}, 2.5),
        ("03/01/2024", {"time_format": "%d/%m/%Y %H:%M"}, 3),
        ("13.01.2024 12:00", {}, 12.5),
        ("1900-01-01", {}, 20),
    ],
)
def test_a_due_date(due, columns, late_from):
    assert outcome({"due": "due", "over": "20d"}, ("New", 0, {"due": due}), columns=columns) == (
        True,
        late_from,
    )


def test_a_due_date_can_be_put_off_in_time_or_be_missing():
    events = [("New", 0, {"due": "2024-01-03"}), ("Call", 1, {"due": "2024-01-09"}), ("Closed", 8.9)]
    assert outcome({"due": "due"}, *events) == (False, 8.9)
    assert outcome({"due": "due"}, ("New", 0)) is None


@pytest.mark.parametrize(("due", "message"), [("soon", "holds no times"), ("03/01/2024", "day_first")])
def test_a_column_that_cannot_be_read_is_named(due, message):
    with pytest.raises(UserError, match=f"column 'due'.*{message}"):
        outcome({"due": "due"}, ("New", 0, {"due": due}))


def test_a_column_starts_the_clock():
    sla = {"over": "2d", "start": "opened"}
    assert outcome(sla, ("New", 1, {"opened": "2024-01-01"})) == (True, 2)
    assert outcome(sla, ("New", 0), ("Assigned", 5, {"opened": "2024-01-06"})) == (True, 7)
    assert outcome(sla, ("New", 0)) is None


def test_a_pause_moves_the_deadline():
    sla = {"over": "5d", "paused_in": ["Waiting"]}
    assert outcome(sla, ("New", 0), ("Waiting", 2)) is None
    assert outcome(sla, ("New", 0), ("Waiting", 2), ("Waiting", 4), ("Active", 10)) == (True, 13)


def test_business_hours_skip_nights_weekends_and_holidays():
    friday_3pm = ("New", 4 + 15 / 24)
    assert outcome({"over": "4h", "calendar": OFFICE}, friday_3pm) == (True, 7 + 11 / 24)
    holiday = OFFICE | {"holidays": ["2024-01-08"]}
    assert outcome({"over": "4h", "calendar": holiday}, friday_3pm) == (True, 8 + 11 / 24)
    assert outcome({"over": "2d", "calendar": {}}, friday_3pm) == (True, 8 + 15 / 24)
    assert outcome({"over": "4h", "calendar": {"hours": "22:00-06:00"}}, friday_3pm) == (True, 5 + 2 / 24)


def test_business_hours_follow_the_clock_change():
    # From Friday 29 March, 16:00 in Madrid, to Monday, 10:00 in summer time.
    late = outcome(
        {"over": "2h", "calendar": OFFICE},
        ("New", 88 + 15 / 24),
        now=99,
        columns={"timezone": "Europe/Madrid"},
    )
    assert late == (True, 91 + 8 / 24)


@given(
    st.lists(st.tuples(st.sampled_from(["Active", "Waiting"]), st.integers(0, 300)), min_size=1),
    st.integers(1, 40),
)
def test_the_clock_agrees_with_counting_hour_by_hour(events, allowed):
    events = sorted(events, key=lambda event: event[1])
    counted = [
        hour
        for hour in range(events[0][1], 30 * 24)
        if hour // 24 % 7 < 5
        and 9 <= hour % 24 < 17
        and [activity for activity, at in events if at <= hour][-1] == "Active"
    ]
    sla = {"over": f"{allowed}h", "calendar": OFFICE, "paused_in": ["Waiting"]}
    rows = [(activity, hour / 24) for activity, hour in events]
    assert outcome(sla, *rows) == ((True, counted[allowed] / 24) if len(counted) > allowed else None)
    indicator, history = case_of(sla, *rows)
    left = indicator.features(history, history.at_present(np.arange(1)))
    assert left["working hours left to the deadline"] == allowed - len(counted)


@pytest.mark.parametrize(
    ("duration", "complete", "days"),
    [
        ({"over": "5d"}, {"activities": ["Closed"]}, 5),
        ({"over": "5d", "until": ["Done"], "by": {"column": "p", "over": {"low": "9d"}}}, None, 9),
        ({"over": "5d"}, {"idle": "9d"}, None),
        ({"over": "5d", "paused_in": ["Waiting"]}, {"activities": ["Closed"]}, None),
    ],
)
def test_a_horizon_is_given_only_where_it_is_fixed(duration, complete, days):
    indicator, _ = case_of(duration, complete=complete)
    assert indicator.horizon == (days and timedelta(days))


def test_snapshots_cover_the_ages_evenly():
    process = process_with()
    history = History.of(events_of(*((f"c{n}", "New", 0) for n in range(1_000))), day(30), process.complete)
    snapshots = indicator_for(process).snapshots(history, np.arange(1_000))
    per_day = np.bincount(((snapshots.at - START.timestamp()) // 86_400).astype(int))
    assert per_day == pytest.approx([600] * 5, abs=50)


@pytest.mark.parametrize(
    ("duration", "message"),
    [
        ({}, "give 'over'"),
        ({"due": "d", "paused_in": ["a"]}, "does not move a due date"),
        ({"over": "2d", "calendar": OFFICE}, "write the working hours"),
        ({"over": "8h", "calendar": OFFICE, "by": {"column": "p", "over": {1: "1w"}}}, "'1w' could count"),
        ({"over": "2h", "calendar": {"hours": "9-5"}}, "like 09:00-17:00"),
    ],
)
def test_unclear_settings_are_refused(duration, message):
    with pytest.raises(ValidationError, match=message):
        process_with(predict={"duration": duration})
