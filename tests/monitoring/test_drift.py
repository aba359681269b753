import json
import re
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caseward.cases.history import History
from caseward.days import DAY, day_of
from caseward.models.fit import fit_cases
from caseward.models.model import Member, Model
from caseward.monitoring.drift.finding import Change, findings_of
from caseward.monitoring.drift.monitor import DriftMonitor, reference_days
from caseward.monitoring.drift.shifts import compare
from caseward.monitoring.observations import Observations
from tests.builders import day, process_with
from tests.desk import tickets

PROCESS = process_with(features={"case": ["kind", "amount", "due"]})
COLUMNS = dict.fromkeys(PROCESS.features.case, True)
CHANCE = 1 / 3000


def history_of(days=70, amount=lambda began, noise: noise, seed=0):
    log = tickets(days=days, per_day=20, seed=seed)
    start, number = log.groupby("case")["time"].transform("min"), log["case"].str[1:].astype(int)
    noise = np.random.default_rng(seed).normal(10, 1, number.max() + 1)[number]
    log = log.assign(amount=amount((start - day(0)).dt.days, noise), due=start.dt.strftime("%Y-%m-%d"))
    return History.of(
        log.astype(dict.fromkeys(log, "str") | {"time": "datetime64[us, UTC]"}), day(days), PROCESS.complete
    )


def watched(history, runs):
    training = History.of(
        history.events[history.started_at[history.case_of_row] < day(28).timestamp()],
        day(40),
        PROCESS.complete,
    )
    model = Model((Member(fit_cases(PROCESS, training, np.arange(len(training.case_ids)))),))
    monitor = DriftMonitor.begin(
        PROCESS, model, training, COLUMNS, range(day_of(day(0)), day_of(day(28))), 5 * DAY
    )
    for on in runs:
        monitor.count(PROCESS, model, history, day(on))
        monitor = DriftMonitor.from_bytes(monitor.to_bytes())
    return monitor


@cache
def in_one_run():
    history = history_of()
    return history, watched(history, [70])


@settings(max_examples=5)
@given(st.lists(st.floats(30, 70), max_size=5).map(sorted))
def test_the_counts_do_not_depend_on_when_the_runs_were(runs):
    history, expected = in_one_run()
    for age_slice, other in zip(watched(history, [*runs, 70]).slices, expected.slices, strict=True):
        assert np.array_equal(age_slice.recent, other.recent) and np.allclose(
            age_slice.reference, other.reference
        )


def test_unchanged_cases_and_dates_that_follow_the_calendar_are_no_drift():
    found = compare(in_one_run()[1], CHANCE)
    assert found.tests > 50 and found.passed == []


def test_a_number_that_moves_is_found_with_its_day_and_histogram():
    history = history_of(amount=lambda began, noise: noise + 2 * (began >= 60))
    monitor, cases = watched(history, [70]), np.arange(len(history.case_ids))
    change = Change.of(monitor, compare(monitor, CHANCE).passed)
    both, is_recent = Observations(PROCESS, history, cases, 0), history.started_at >= day(60).timestamp()
    findings = findings_of(monitor, change, {"amount": 0.01}, both, is_recent)
    [move] = findings["moves"]
    assert (move["names"], change.since) == (["amount"], day_of(day(60))) and not move["model_leans_on_it"]
    assert re.fullmatch(r"the typical 'amount' rose from (9\.9\d|10) to 1[12](\.\d)?", move["words"])
    chart = move["chart"]
    assert sum(chart["training"]) == pytest.approx(1, abs=1e-3) and chart["recent"][-1] > 0.5
    assert len(chart["labels"]) == len(chart["recent"]) <= 11
    json.dumps(findings, allow_nan=False)


@pytest.mark.parametrize("value", [0, 2])
def test_a_constant_that_changes_is_found_in_either_direction(value):
    monitor = watched(history_of(amount=lambda began, noise: np.where(began >= 60, value, 1)), [70])
    assert {shift.feature.term for shift in compare(monitor, CHANCE).passed} == {"amount"}


def test_a_feature_that_swings_from_day_to_day_is_no_drift():
    levels = np.random.default_rng(1).normal(0, 1.5, 70)
    monitor = watched(history_of(amount=lambda began, noise: noise + levels[began]), [70])
    assert compare(monitor, CHANCE).passed == []


def test_what_is_kept_does_not_grow_with_history():
    history = history_of(days=300)
    assert max(len(age_slice.recent) for age_slice in watched(history, [300]).slices) < 130


@given(st.integers(0, 400), st.integers(0, 400), st.integers(0, 60))
def test_a_reference_is_whole_weeks_of_usable_days(first, length, earliest):
    days = reference_days(first, first + length, earliest)
    assert len(days) % 7 == 0 and len(days) >= 14 and days.start >= earliest and days.stop > first + length
