from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from caseward.cases.history import History
from caseward.models.metrics import metrics
from caseward.monitoring.accuracy.falls import falls
from caseward.monitoring.accuracy.record import Record, Trial
from caseward.monitoring.accuracy.sums import Figure, case_sums, even_looks, named
from caseward.process.monitoring import Accuracy
from tests.builders import day, process_with
from tests.desk import tickets

FIRST_DAY = 1000


def day_of_cases(random, error_rate, cases=40):
    """Sums for a model that names the wrong activity this often."""
    wrong = (random.random(cases) < error_rate).astype(float)
    return np.array([[cases, a.sum(), cases, a @ a, a.sum(), cases] for a in (wrong, 1 - wrong, 1 - wrong)])


def strongest(error_rates, seed=0, **settings):
    random = np.random.default_rng(seed)
    days = np.array([day_of_cases(random, rate) for rate in error_rates])
    trial = Trial(1, FIRST_DAY, {"": day_of_cases(random, 0.2, cases=250)})
    record = Record("multiclass", FIRST_DAY + len(days), {"": days}, [trial])
    return max((fall.z for fall in falls(Accuracy(**settings), record)), default=None)


def test_a_fall_since_deployment_is_found_and_chance_is_not():
    assert max(strongest([0.2] * 60, seed) for seed in range(30)) < 3.5
    assert strongest([0.2] * 53 + [0.4] * 7) > 5
    assert strongest([0.55] * 7) > 5
    assert strongest([0.9] * 6) is None


def test_days_that_differ_anyway_make_the_test_more_cautious():
    bad_week = [0.45] * 7
    assert strongest([0.0, 0.5, 0.1] * 18 + bad_week) < 0.6 * strongest([0.2] * 54 + bad_week)


def test_a_limit_replaces_the_comparison_with_deployment():
    assert strongest([0.2] * 53 + [0.4] * 7, below=0.5) == 0
    assert strongest([0.2] * 60, below=0.9) > 5


def test_falling_needs_an_unbroken_period():
    assert strongest(np.repeat([0.1, 0.25, 0.4, 0.55], 7), falling_for="21d") > 5
    assert strongest(np.repeat([0.1, 0.45, 0.25, 0.55], 7), falling_for="21d") == 0


def test_a_limit_of_the_wrong_kind_is_refused():
    with pytest.raises(ValidationError, match="is 'above', not 'below'"):
        process_with(predict={"remaining_time": {}}, update={"triggers": {"accuracy": {"below": 0.5}}})


def test_sums_give_the_usual_measures_and_an_interval_over_cases():
    process, log = process_with(), tickets(days=40).astype({"time": "datetime64[us, UTC]"})
    history = History.of(log, day(60), process.complete)
    looks = even_looks(history, timedelta(days=5).total_seconds())
    owners = history.case_of_row[looks.rows]
    chance = np.random.default_rng(0).random(len(history.case_ids))[owners]
    made = pd.DataFrame({"value": chance, "predicted": chance > 0.5})
    sums = named(case_sums(process, history, looks, made))

    usual = metrics("binary", (history.events["kind"].to_numpy()[looks.rows] == "hard") * 1.0, made)
    assert Figure.of(sums.score).value == pytest.approx(usual["f1"])
    assert Figure.of(sums.loss).value == pytest.approx(usual["brier"])
    assert Figure.of(sums.estimate).value == pytest.approx(0.75, abs=0.05)
    # Asking twice about each case adds no evidence.
    twice = np.repeat(np.arange(len(looks)), 2)
    again = named(case_sums(process, history, looks[twice], made.iloc[twice]))
    assert Figure.of(again.score) == pytest.approx(Figure.of(sums.score))
