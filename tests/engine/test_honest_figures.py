"""Production's days in memory: what is said of the open cases, and what is reported of that."""

import numpy as np
import pandas as pd
import pytest

from caseward.backtest.days import Days
from caseward.cases.history import seconds
from caseward.days import DAY
from caseward.models.wording import against_baseline
from caseward.monitoring.accuracy.review import review
from caseward.monitoring.accuracy.store import accuracy_series, latest_figures
from caseward.monitoring.accuracy.sums import interval, named
from tests.builders import day, process_with
from tests.desk import LEARNING, tickets

ONCE = {"triggers": {"periodic": {"every": "900d"}}}


def lived(took, start, kind, runs, **settings):
    """Returns the days, and the predictions of undecided cases with the days that were truly `left`."""
    cases = pd.DataFrame({"case": np.arange(len(took)).astype(str), "kind": kind})
    log = pd.concat(
        cases.assign(activity=name, time=day(0) + pd.to_timedelta(np.round(at * DAY), "s"))
        for name, at in (("New", start), ("Closed", start + took))
    ).astype({"time": "datetime64[us, UTC]"})
    process = process_with(features={"case": ["kind"], "load": False}, update=ONCE, **settings)
    days = Days(process, log.sort_values("time", ignore_index=True), {"only": process})
    days.run(map(day, runs))
    made = days.predictions("only").query("not certain")
    at, case = (seconds(made["as_of"]) - day(0).timestamp()) / DAY, made["case_id"].astype(int)
    return days, made.assign(at=at, left=(start + took)[case] - at, late=took[case] > 5)


def test_risks_follow_a_slow_down_without_a_retraining():
    random = np.random.default_rng(0)
    start = random.uniform(0, 70, 2800)
    took = random.exponential(np.where(start < 30, 3, 10))
    _, made = lived(took, start, "any", range(25, 66, 5))
    last = made[made["at"] > 55]
    assert made["model"].nunique() == 1
    assert (
        abs(last["value"].mean() - last["late"].mean()) < 0.1 < last["late"].mean() - last["raw"].mean() - 0.2
    )


def test_it_says_where_the_model_adds_nothing():
    random = np.random.default_rng(0)
    start, kind = random.uniform(0, 60, 3000), random.choice(["easy", "hard", "critical"], 3000)
    is_late = np.where(kind == "critical", random.random(3000) < 0.5, kind == "hard")
    days, _ = lived(np.where(is_late, 6, 4.99), start, kind, range(20, 56, 5))
    found = review(tx := days.view("only"), days.process)
    assert found.scores["top_precision"] > 0.9 and found.scores["base_rate"] == pytest.approx(0.5, abs=0.05)
    assert found.scores["baseline"] == pytest.approx(2 / 3, abs=0.04) and found.scores["lift"] > 0.08
    assert 2 < found.scores["warning_days"] < 3
    assert "under version 1" in found.in_words()[0]
    assert found.in_words()[-1].startswith("the model adds nothing where kind = critical (AUC 0.")

    context = latest_figures(tx, "measured").context
    assert context["versions"] == [1] and context["saved"] == pytest.approx(2 / 3, abs=0.1)
    assert against_baseline("binary", context | {"saved": 0}).endswith(
        "the model adds nothing to the baseline"
    )


def test_the_reported_error_counts_the_slowest_cases():
    random = np.random.default_rng(0)
    start, took = random.uniform(0, 260, 10_000), random.lognormal(1, 1, 10_000)
    days, made = lived(took, start, "any", range(120, 241, 12), predict={"remaining_time": {}})
    assert 0.76 < made["left"].between(made["low"], made["high"]).mean() < 0.86
    true = (made["left"] - made["value"]).abs().mean()
    reported = pd.DataFrame(accuracy_series(days.view("only")))["measured"].mean()
    assert reported == pytest.approx(true, rel=0.2)


def test_an_f1_of_nothing_has_an_interval_with_a_width():
    three_missed = np.array([[200, 0, 3, 0, 0, 3]] * 3)
    low, high = interval("binary", named(three_missed).score)
    assert low == 0 and 0.4 < high < 0.7


def test_each_open_case_shows_its_deadline_and_its_expected_date(caseward, desk):
    log = tickets(30)
    desk.configure(**LEARNING).deliver("log.csv", log[log["time"] < day(25)])
    desk.run(25)
    for case in caseward("cases"):
        began, deadline, expected = (
            pd.Timestamp(case[key]) for key in ("started_at", "deadline", "expected_at")
        )
        assert deadline - began == pd.Timedelta(days=5) and (expected > deadline) == (
            case["prediction"] > 0.5
        )
    assert "for always saying yes (lift +" in " ".join(caseward("alerts")[0]["details"])
