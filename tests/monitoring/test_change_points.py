import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caseward.apps.cli.drift import Detector
from caseward.cases.history import History
from caseward.errors import UserError
from caseward.monitoring.change_points import DETECTORS, find_change_points
from caseward.monitoring.change_points.differences import differences, in_words
from caseward.monitoring.change_points.traits import Trait, control_flow
from tests.builders import START, day, events_of

USUAL = ["abcz", "abz", "adcz"]


def log_of(traces, days_per_step=1.0, per_day=10, seed=0):
    """A case per trace, at a steady rate. `days_per_step` is one number, or one per case."""
    lengths = np.array([len(trace) for trace in traces])
    case = np.repeat(np.arange(len(traces)), lengths)
    waits = np.random.default_rng(seed).exponential(np.broadcast_to(days_per_step, len(traces))[case])
    waits[np.cumsum(lengths) - lengths] = 0
    days = case / per_day + pd.Series(waits).groupby(case).cumsum()
    times = (START + pd.to_timedelta(days, unit="D")).dt.as_unit("us")
    return pd.DataFrame({"case": case.astype(str), "activity": list("".join(traces)), "time": times})


def drawn(variants, count, seed=0):
    return np.random.default_rng(seed).choice(variants, count).tolist()


def points_in(events, detector="scan"):
    return find_change_points(History.of(events, events["time"].max(), None), detector)


def test_the_command_offers_every_detector():
    assert set(Detector) == set(DETECTORS)


@pytest.mark.parametrize("detector", DETECTORS)
def test_every_detector_finds_a_new_activity_and_says_so(detector):
    events = log_of(drawn(USUAL, 600) + drawn(["abnz", "adncz"], 600))
    points = points_in(events, detector)
    nearest = min(points, key=lambda point: abs(point.case_index - 600))
    assert nearest.case_index == pytest.approx(600, abs=200)
    assert nearest.time == pytest.approx(day(nearest.case_index / 10), abs=pd.Timedelta(seconds=1))
    assert "'n'" in nearest.describe()
    assert points == points_in(events, detector)


@pytest.mark.parametrize(
    ("later", "change"),
    [
        (["abz", "adz"], ("activity", ("c",), "vanished")),
        (["acbz", "abz", "adcz"], ("order", ("c", "b"), "appeared")),
        (["abcbcz", "abz", "adcz"], ("repeat", ("b",), "appeared")),
        (["adcz", "adcz", "adcz", "abz", "abcz"], ("activity", ("d",), "became more common")),
    ],
)
def test_a_change_of_control_flow_is_found_and_named(later, change):
    [point] = points_in(log_of(drawn(USUAL, 1_000) + drawn(later, 1_000)))
    assert point.case_index == pytest.approx(1_000, abs=40)
    assert change in [(found.kind, found.activities, found.change) for found in point.differences]


def test_a_slow_down_is_found_and_measured():
    [point] = points_in(log_of(drawn(USUAL, 3_000), np.repeat([1, 1.5], 1_500)))
    [duration] = [found for found in point.differences if found.kind == "duration"]
    assert point.case_index == pytest.approx(1_500, abs=100)
    assert duration.after / duration.before == pytest.approx(1.5, abs=0.1)
    assert {found.kind for found in point.differences} == {"duration", "wait"}


def test_frequent_changes_are_each_found():
    traces = [trace for at in range(10) for trace in drawn([USUAL, ["acbz", "adcz"]][at % 2], 250, at)]
    found = [point.case_index for point in points_in(log_of(traces, per_day=5))]
    assert found == pytest.approx(range(250, 2_500, 250), abs=25)


@pytest.mark.parametrize("seed", range(5))
def test_the_edges_of_a_log_are_no_change(seed):
    events = log_of(drawn(USUAL, 4_000, seed), days_per_step=10, seed=seed)
    ends = events.groupby("case")["time"].transform("max")
    assert points_in(events[events["time"] < day(400)]) == []
    assert points_in(events[events["time"].between(day(100), day(400))]) == []
    assert points_in(events[ends < day(400)]) == []
    assert points_in(events[ends.between(day(100), day(400))]) == []


def test_weekends_are_no_change():
    weekday = np.arange(20_000) // 100 % 7
    traces = np.where(weekday < 5, drawn(USUAL, 20_000), "awz").tolist()
    assert points_in(log_of(traces, np.where(weekday < 4, 0.2, 1), per_day=100)) == []


def test_a_backlog_that_comes_and_goes_is_no_change():
    pace = np.exp(0.5 * np.sin(np.arange(8_000) / 80))
    assert points_in(log_of(drawn(USUAL, 8_000), pace)) == []


def test_a_change_too_small_to_matter_is_left_out_however_sure():
    traces = drawn(["abz"] * 50 + ["acz"] * 50, 30_000) + drawn(["abz"] * 54 + ["acz"] * 46, 30_000, 1)
    assert points_in(log_of(traces, per_day=100)) == []


@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "ab", "abb", "c"]), st.integers(1, 150)), min_size=1, max_size=4
    ),
    st.sampled_from([0, 1, 100]),
    st.sampled_from([1, 1e15]),
)
def test_any_log_gives_points_in_order(runs, days_per_step, per_day):
    traces = [trace for trace, count in runs for _ in range(count)]
    indexes = [point.case_index for point in points_in(log_of(traces, days_per_step, per_day))]
    assert indexes == sorted(set(indexes))
    assert all(0 < index < len(traces) for index in indexes)


def test_an_empty_history_has_none():
    assert find_change_points(History.of(events_of(), day(0), None)) == []


def test_bose_says_when_a_log_is_too_short_for_it():
    with pytest.raises(UserError, match="needs 800 cases"):
        points_in(log_of(drawn(USUAL, 700)), "bose")


def test_traits_of_prefixes_compare_any_two_groups():
    history = History.of(log_of(["abz"] * 50 + ["acz"] * 50), day(99), None)
    traits = control_flow(history, seen=history.position < 2)
    old = history.case_ids.astype(int) < 50
    assert Trait("activity", ("z",)) not in traits.names
    assert in_words(differences(traits, np.flatnonzero(old), np.flatnonzero(~old), limit=20), 2) == [
        "'b' vanished (100% of cases, then 0%)",
        "'a' directly followed by 'b' vanished (100% of cases, then 0%)",
        "and 2 more",
    ]
