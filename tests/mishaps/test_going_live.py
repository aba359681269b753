"""A version goes live on evidence or on a person's word, and what serves obeys the process file."""

import numpy as np
import pytest

from tests.builders import day
from tests.tickets import Feed, simulate


def live(caseward):
    return next(model for model in caseward("models") if model["deployed"])


@pytest.mark.parametrize("by_hand", [True, False])
def test_a_column_that_is_taken_out_of_the_features_is_gone_at_once(caseward, desk, by_hand):
    log = simulate(80)
    feed = Feed(caseward, desk, log.assign(code=log["late"]), features={"case": ["kind", "code"]})
    feed.run(30)
    feed.run(50)
    assert live(caseward)["members"] == 2
    feed.configure(features={"case": ["kind"]})
    assert (caseward("retrain") if by_hand else feed.run(51))["deployed"] == 3
    assert live(caseward)["members"] == 1
    caseward("rollback")
    assert "code" not in str([case["reasons"] for case in caseward("cases")])
    assert feed.brier(since=feed.today) > 0.03


@pytest.mark.parametrize("days_later", [0, 5])
def test_a_model_of_two_cases_does_not_go_live(caseward, desk, days_later):
    feed = Feed(caseward, desk, simulate(60))
    feed.run(40)
    feed.run(40 + days_later)
    assert caseward("retrain", "--strategy", "non_cumulative", "--window", 2)["deployed"] is None
    assert caseward("models")[-1]["scores"]["cases"] >= 30
    assert caseward("promote") == {"model": 2} and live(caseward)["version"] == 2


def test_a_retraining_soon_after_another_finds_evidence(caseward, desk):
    Feed(caseward, desk, simulate(60)).run(40)
    assert caseward("retrain")["deployed"] == 2
    assert live(caseward)["scores"]["cases"] >= 30 and live(caseward)["verdict"] == "passed"


def test_a_candidate_goes_live_once_there_is_evidence(caseward, desk):
    update = {"window": 400, "min_cases": 40, "triggers": {"periodic": {"every": "90d"}}}
    feed = Feed(caseward, desk, simulate(80, per_day=5), update=update)
    assert feed.run(15)["deployed"] == 1
    assert "candidate" in caseward("retrain")["result"]
    assert "caseward promote tickets 2" in caseward("alerts")[-1]["action"]
    assert [run["deployed"] for run in (feed.run(16), feed.run(40))] == [None, 2]
    assert live(caseward)["scores"]["cases"] > 80


def test_a_first_model_that_loses_to_the_age_baseline_leaves_the_baseline_live(caseward, desk):
    log = simulate(45)
    # The amount gives the outcome away, except in the latest cohort, where it says the opposite.
    log["amount"] = 100 + (log["late"] != (log["start"] > 30))
    assert Feed(caseward, desk, log, features={"case": ["amount"]}).run(40)["deployed"] == 2
    first, second = caseward("models")
    assert first["verdict"] == "worse" and "baseline" in first["verdict_reason"]
    assert "knows only a case's age" in second["verdict_reason"]


def test_a_live_model_whose_level_is_out_of_date_loses(caseward, desk):
    feed = Feed(caseward, desk, simulate(90), features={})
    feed.run(40)
    feed.log = feed.log[(feed.log["start"] < 40) | feed.log["late"] | (feed.log["kind"] == "hard")]
    feed.run(70)
    judged = caseward("models")[-1]
    assert judged["deployed"] and judged["scores"]["brier"] < 0.8 * judged["live_scores"]["brier"]


def test_a_feature_that_no_event_has_is_refused(caseward, desk):
    feed = Feed(caseward, desk, simulate(60), features={"case": ["kind", "Amuont"]})
    assert "no event has the column 'Amuont'; did you mean 'amount'?" in feed.run(40, status=2)
    assert "'Amuont'" in caseward("retrain", status=2)
    assert caseward("models") == [] and "Amuont" in feed.alerts("warning")[0]["details"][0]
    feed.configure()
    assert feed.run(41)["deployed"] == 1


def test_a_misspelt_end_is_refused_before_it_changes_an_outcome(caseward, desk):
    feed = Feed(caseward, desk, simulate(60))
    feed.run(40)
    feed.configure(complete={"activities": ["Closd"]})
    assert "no event has the activity 'Closd'; did you mean 'Closed'?" in feed.run(41, status=2)
    assert feed.wrong_outcomes() == [] and caseward("status")["model"] == 1


@pytest.mark.parametrize(
    "edit",
    [
        {"complete": {"activities": ["Closed"], "idle": "120d"}},
        {"complete": {"activities": ["Cancelled", "closed"], "idle": "90d"}},
        {"predict": {"duration": {"over": "120h", "until": ["Closed"]}}},
    ],
)
def test_an_edit_that_asks_the_same_keeps_the_pin_the_versions_and_the_accuracy(caseward, desk, edit):
    feed = Feed(caseward, desk, simulate(70), complete={"activities": ["Closed"], "idle": "90d"})
    feed.run(30)
    feed.run_until(50, every=4)
    caseward("pin")
    measured = desk.query("SELECT * FROM report_accuracy WHERE measured IS NOT NULL")
    feed.configure(**edit)
    assert feed.run(51)["deployed"] is None
    assert [caseward("status")[key] for key in ("model", "pinned")] == [2, True]
    assert measured and set(measured) <= set(desk.query("SELECT * FROM report_accuracy"))
    assert caseward("rollback") == {"model": 1}


def test_another_question_gets_other_models_and_the_way_back_finds_the_old_ones(caseward, desk):
    feed = Feed(caseward, desk, simulate(60))
    feed.run(40)
    caseward("pin")
    feed.configure(predict={"duration": {"over": "3d"}})
    assert feed.run(41)["deployed"] == 2
    feed.configure()
    feed.run(42)
    assert [caseward("status")[key] for key in ("model", "pinned")] == [1, True]
    assert live(caseward)["version"] == 1 and {case["model"] for case in caseward("cases")} == {1}


def test_a_pin_starts_no_cooldown(caseward, desk):
    log = simulate(70)
    log.loc[log["start"] > 40, "amount"] *= 2
    feed = Feed(caseward, desk, log, update={"window": 400, "triggers": {"drift": {}}})
    feed.run(40)
    caseward("pin")
    assert feed.run(60)["triggers"] == ["drift"]
    caseward("unpin")
    assert feed.run(61)["retraining"]
    assert [each["kind"] for each in caseward("alerts")].count("pin") == 2


def test_warm_up_judges_the_live_version(caseward, desk):
    feed = Feed(caseward, desk, simulate(70), update={"window": 400, "triggers": {"accuracy": {}}})
    feed.run(40)
    caseward("retrain", "--strategy", "non_cumulative", "--window", 60)
    caseward("rollback", "--to", 1)
    assert feed.run(60)["triggers"] == []


def test_the_model_of_a_rare_outcome_is_found_to_have_become_useless(caseward, desk):
    log = simulate(75, per_day=200)
    number = log["case"].str[1:].astype(int)
    log["late"] = number % 100 == 0
    log["kind"] = np.where((number + (log["start"] > 45)) % 100 == 0, "hard", "easy")
    ends = log["activity"] == "Closed"
    log["at"] = log["sent"] = log["start"] + np.where(ends, np.where(log["late"], 7, 4.9), 0)
    log["time"] = [day(at) for at in log["at"]]
    feed = Feed(caseward, desk, log, update={"window": 3000, "triggers": {"accuracy": {}}})
    feed.run(25)
    feed.run_until(75, every=5)
    assert "accuracy" in [each["kind"] for each in caseward("alerts")]
