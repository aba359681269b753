from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caseward.models.strategies import STRATEGIES, Pool, Wait, strategy_named
from caseward.process.update import StrategyName, Update

DAY = 86_400
TIMES = np.arange(1000.0) * DAY


def select(name, pool, **settings):
    return strategy_named(name).select(pool, Update(**{"window": 100} | settings))


def test_the_settings_name_every_strategy():
    assert set(get_args(StrategyName)) == set(STRATEGIES)


@pytest.mark.parametrize("name", STRATEGIES)
@given(
    days=st.lists(st.integers(0, 50), max_size=40),
    updates=st.lists(st.integers(0, 50), max_size=3),
    drift=st.none() | st.integers(0, 50),
    window=st.sampled_from([2, 10, "3d", "30d"]),
)
def test_a_selection_is_ordered_bounded_and_repeatable(name, days, updates, drift, window):
    pool = Pool(np.sort(days) * float(DAY), np.sort(updates) * DAY, drift and drift * DAY)
    chosen, again = (select(name, pool, window=window, min_cases=2, max_cases=8) for _ in range(2))
    if isinstance(chosen, Wait):
        assert chosen.reason == again.reason != ""
    else:
        assert chosen.tolist() == again.tolist() == sorted(set(chosen) & set(range(len(days))))
        assert 2 <= len(chosen) <= 8


@pytest.mark.parametrize(
    ("name", "window", "expected"),
    [
        ("baseline", 100, range(100)),
        ("baseline", "60d", range(61)),
        ("cumulative", 100, range(1000)),
        ("non_cumulative", 100, range(900, 1000)),
        ("ensemble", "60d", range(939, 1000)),
        ("drift", 100, range(900, 1000)),
    ],
)
def test_windows(name, window, expected):
    assert select(name, Pool(TIMES), window=window).tolist() == list(expected)


def test_baseline_waits_for_its_whole_window_and_never_retrains():
    assert "99 of its 100" in select("baseline", Pool(TIMES[:99])).reason
    assert "never retrains" in select("baseline", Pool(TIMES, [TIMES[99]])).reason


def test_sampling_favours_recent_intervals_by_the_decay():
    times = np.arange(40_000.0)
    chosen = select("sampling", Pool(times, [9_999, 19_999, 29_999]), window=2000, decay=2)
    weights = np.exp(-np.arange(4)[::-1] / 2)
    assert np.bincount(chosen // 10_000) / 2000 == pytest.approx(weights / weights.sum(), abs=0.03)


def test_drift_uses_the_cases_since_after_the_wait_and_once_there_are_enough():
    pool = Pool(TIMES, [TIMES[500]], drift_at=TIMES[930])
    assert select("drift", pool).tolist() == list(range(930, 1000))
    assert "90d past the drift" in select("drift", pool, drift_wait="90d").reason
    assert "70 of the 80" in select("drift", pool, min_cases=80).reason
