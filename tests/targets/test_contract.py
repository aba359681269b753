"""What every indicator promises."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from caseward.cases.history import History, Prefixes
from caseward.process import Process
from caseward.targets import INDICATORS, indicator_for
from tests.builders import day, events_of, process_with

REAL_SLA = {
    "over": "20h",
    "until": ["b"],
    "by": {"column": "level", "over": {1: "8h"}},
    "start": "when",
    "paused_in": ["a"],
    "calendar": {"hours": "09:00-17:00", "holidays": ["2024-01-03"]},
}
EXAMPLES = {
    "duration": {"duration": {"over": "3d"}},
    "duration until": {
        "duration": {"over": "3d", "until": ["b"], "by": {"column": "level", "over": {1: "1d"}}}
    },
    "duration due": {"duration": {"due": "when"}},
    "duration sla": {"duration": REAL_SLA},
    "rule": {"rule": 'G("a" -> X("b")) | "c"'},
    "activity": {"activity": ["B"]},
    "attribute": {"attribute": {"name": "Level", "equals": 1}},
    "remaining_time": {"remaining_time": {}},
    "next_activity": {"next_activity": None},
}
every_indicator = pytest.mark.parametrize("predict", EXAMPLES.values(), ids=EXAMPLES)
completions = st.sampled_from(
    [None, {"activities": ["Closed"]}, {"idle": "2d"}, {"activities": ["Closed"], "idle": "4d"}]
)
days = st.integers(0, 20).map(lambda halves: halves / 2)
attributes = st.fixed_dictionaries(
    {
        "level": st.sampled_from([None, "1.0", "2"]),
        "when": st.sampled_from([None, "2023-12-29", "2024-01-04 12:00", "2024-01-09T00:00Z"]),
    }
)
logs = st.lists(
    st.tuples(st.sampled_from("xyz"), st.sampled_from(["a", "b", "c", "Closed"]), days, attributes),
    min_size=4,
    max_size=14,
)


def moments_of(history):
    """Every event, then every case at present."""
    events = history.at_events(np.arange(len(history.events)))
    present = history.at_present(np.arange(len(history.case_ids)))
    return Prefixes(np.append(events.rows, present.rows), np.append(events.at, present.at))


def named(history, prefixes):
    cases = history.case_ids[history.case_of_row[prefixes.rows]]
    return list(zip(cases, history.position[prefixes.rows], prefixes.at, strict=True))


def found_in(history, names):
    rows = [history.first_row[history.case_ids.get_loc(case)] + position for case, position, _ in names]
    return Prefixes(np.array(rows, int), np.array([at for *_, at in names], float))


def everything(indicator, history):
    moments, outcomes = moments_of(history), indicator.outcomes(history)
    labels = indicator.labels(history, moments)
    snapshots = named(history, indicator.snapshots(history, np.arange(len(history.case_ids))))
    return [vars(outcomes), vars(labels), indicator.features(history, moments), snapshots]


def test_every_member_has_an_example():
    assert {kind for predict in EXAMPLES.values() for kind in predict} == set(INDICATORS)


@every_indicator
def test_it_describes_itself_and_its_settings_survive_storage(predict):
    process = process_with(predict=predict)
    indicator = indicator_for(process)
    assert indicator.describe()
    assert indicator.hidden <= indicator.columns <= {"level", "when"}
    assert Process.model_validate_json(process.model_dump_json(exclude_defaults=True)).predict in {
        process.predict
    }


@every_indicator
def test_an_empty_history_is_ordinary(predict):
    process = process_with(predict=predict)
    outcomes, labels, features, snapshots = everything(
        indicator_for(process), History.of(events_of(), day(1), process.complete)
    )
    assert not any(map(len, [*outcomes.values(), *labels.values(), *features.values(), snapshots]))


@every_indicator
@settings(max_examples=30)
@given(logs, completions, days)
def test_later_events_change_nothing_that_was_known(predict, log, complete, cut):
    process = process_with(predict=predict, complete=complete)
    indicator, events = indicator_for(process), events_of(*log)
    then = History.of(events[events["time"] <= day(cut)], day(cut), process.complete)
    np.testing.assert_equal(
        everything(indicator, History.of(events, day(cut), process.complete)), everything(indicator, then)
    )

    later = History.of(events, day(30), process.complete)
    before = moments_of(then)
    after = found_in(later, named(then, before))
    assert_array_equal(indicator.labels(later, after).certain, indicator.labels(then, before).certain)
    np.testing.assert_equal(indicator.features(later, after), indicator.features(then, before))
    if complete:
        snapshots = indicator.snapshots(later, np.arange(len(later.case_ids)))
        assert named(later, snapshots[snapshots.at < then.now]) == everything(indicator, then)[-1]


@every_indicator
@settings(max_examples=20)
@given(logs, completions, st.integers(1, 13))
def test_an_event_is_judged_without_those_that_tie_with_it(predict, log, complete, count):
    process = process_with(predict=predict, complete=complete)
    indicator = indicator_for(process)
    whole = History.of(events_of(*log), day(30), process.complete)
    part = History.of(whole.events[:count], day(30), process.complete)
    prefixes = part.at_events(np.arange(len(part.events)))
    labels, earlier = indicator.labels(whole, prefixes), indicator.labels(part, prefixes)
    assert_array_equal(labels.certain, earlier.certain)
    assert_array_equal(labels.value[labels.certain], earlier.value[labels.certain])
    np.testing.assert_equal(indicator.features(whole, prefixes), indicator.features(part, prefixes))


@every_indicator
@settings(max_examples=30)
@given(logs, completions, days)
def test_outcomes_and_labels_agree(predict, log, complete, cut):
    process = process_with(predict=predict, complete=complete)
    indicator, history = indicator_for(process), History.of(events_of(*log), day(cut), process.complete)
    outcomes, moments = indicator.outcomes(history), moments_of(history)
    labels, decided = indicator.labels(history, moments), ~np.isnan(outcomes.decided_at)
    cases = history.case_of_row[moments.rows]

    assert decided[~np.isnan(history.completed_at)].all()
    assert (outcomes.decided_at[decided] >= history.started_at[decided]).all()
    assert (outcomes.decided_at[decided] <= history.now).all()
    assert pd.notna(labels.value[decided[cases] | labels.certain]).all()
    if complete:
        assert labels.certain[moments.at > outcomes.decided_at[cases]].all()
        assert_array_equal(labels.certain[len(history.events) :], decided)
    if indicator.task == "binary":
        assert_array_equal(np.isnan(outcomes.value), ~decided)
        assert_array_equal(labels.value[~labels.certain], outcomes.value[cases][~labels.certain])
    if indicator.horizon:
        assert decided[history.now - history.started_at > indicator.horizon.total_seconds()].all()

    snapshots = indicator.snapshots(history, np.arange(len(history.case_ids)))
    following = np.append(history.times[1:], np.inf)
    following[history.last_row] = np.inf
    assert not indicator.labels(history, snapshots).certain.any()
    assert (
        (history.times[snapshots.rows] <= snapshots.at) & (snapshots.at < following[snapshots.rows])
    ).all()
