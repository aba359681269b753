"""Silence is not evidence."""

import numpy as np
import pytest

from tests.builders import day
from tests.tickets import Feed, simulate


def test_a_feed_that_stops_decides_nothing_and_its_backlog_is_no_lateness(caseward, desk):
    log = simulate(170)
    log.loc[log["at"].between(40, 140), "sent"] = 140
    feed = Feed(caseward, desk, log)
    feed.run(40)
    risks = {case["case"]: case["prediction"] for case in caseward("cases")}
    assert [run["deployed"] for run in feed.run_until(130, every=10)] == [None] * 9
    assert {case["case"]: case["prediction"] for case in caseward("cases")} == pytest.approx(risks, abs=0.1)
    assert feed.wrong_outcomes() == feed.wrong_certainties() == []
    assert [alert["kind"] for alert in feed.alerts("warning", "critical")] == ["silence"]

    assert feed.run(140)["deployed"] == 2
    assert caseward("status")["complete_until"] > day(139).isoformat()
    assert feed.wrong_outcomes() == caseward("breaks") == []


def test_events_that_never_come_make_no_case_late(caseward, desk):
    log = simulate(100)
    lost = log["at"].between(40, 60) & (np.random.default_rng(0).random(len(log)) >= 0.01)
    log.loc[lost, "sent"] = np.inf
    feed = Feed(caseward, desk, log)
    feed.run(40)
    feed.run_until(100, every=4)
    # A case whose first event was lost seems younger than it is. Nothing could tell.
    whole = set(log["case"][(log["activity"] == "Open") & ~lost])
    assert whole.isdisjoint(feed.wrong_outcomes())
    assert feed.learned_from().drop_duplicates().between(36, 60).sum() < 5 and feed.learned_from().max() > 70
    [gap] = caseward("breaks")
    assert (gap["kind"], gap["since"], gap["until"]) == ("events", "2024-02-10", "2024-03-01")


def test_a_third_of_the_cases_report_six_days_late(caseward, desk):
    log = simulate(90, per_day=30)
    log["sent"] += 6 * (log["case"].str[1:].astype(int) % 3 == 0)
    feed = Feed(caseward, desk, log, update={"window": 400, "triggers": {"accuracy": {}, "drift": {}}})
    feed.run(3)
    runs = feed.run_until(85, every=2)
    assert feed.wrong_outcomes() == feed.wrong_certainties() == feed.alerts("warning", "critical") == []
    assert {name for run in runs for name in run["triggers"]} <= {"first_model", "warm_up"}
    assert day(77).isoformat() < caseward("status")["complete_until"] < day(79).isoformat()


def test_a_file_that_comes_a_week_late_is_counted_and_not_waited_for_again(caseward, desk):
    log = simulate(60)
    log.loc[log["at"].between(45, 46), "sent"] = 53
    feed = Feed(caseward, desk, log)
    feed.run(30)
    feed.run_until(57)
    assert feed.wrong_outcomes() == caseward("breaks") == []
    assert caseward("status")["complete_until"] > day(56).isoformat()


def test_two_rows_that_are_dated_far_back_are_no_lateness(caseward, desk):
    log = simulate(80)
    log.loc[[100, 200], "sent"] = [55, 61]
    feed = Feed(caseward, desk, log)
    feed.run(50)
    feed.run_until(64)
    assert caseward("status")["complete_until"] > day(63).isoformat()
