"""What is told of a change, how loudly, and when it ends."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caseward.alerts.outbox import list_alerts
from caseward.cases.history import History
from caseward.days import day_of
from caseward.feed.days_off import stood_still
from caseward.models.deployments import set_pin
from caseward.monitoring.drift.waits import Waits, untruncated
from caseward.monitoring.process_map import maps_around
from caseward.monitoring.store import list_incidents
from caseward.monitoring.volume import check_volume
from tests.builders import day, process_with
from tests.desk import tickets
from tests.monitoring.test_checks import alarms, run, started


def drifts(desk):
    return [each for each in desk.read(list_incidents) if each.kind == "drift"]


def with_teams(days):
    log = tickets(days=days, per_day=30)
    number = log["case"].str[1:].astype(int)
    return log.assign(team="team " + (number % 20).astype(str)), number


@pytest.mark.parametrize(("every", "named"), [(5, "new values ('night shift')"), (0, "new values ('Team_")])
def test_new_values_are_drift_and_are_named(desk, every, named):
    log, number = with_teams(50)
    later = started(log) >= day(40)
    if every:
        log.loc[later & (number // 20 % every < 2), "team"] = "night shift"
    else:
        log.loc[later, "team"] = log["team"].str.replace("team ", "Team_")
    run(desk, log, [30, 48], features={"case": ["kind", "team"]})
    [episode] = drifts(desk)
    assert named in episode.title and abs(episode.since - day(40)) <= timedelta(2)


def test_a_drift_that_costs_nothing_waits_for_the_weekly_summary_and_ends(desk, slack):
    log = tickets(days=110).assign(region="north")
    log.loc[started(log) >= day(40), "region"] = "south"
    run(desk, log, [30, 44, 45, *range(51, 110, 8)], features={"case": ["kind", "region"]})
    [episode] = drifts(desk)
    assert episode.severity == "info" and "cost no accuracy" in episode.findings["harm"]["words"]
    assert episode.ending in ("absorbed", "harmless") and desk.status["model"] > 1

    first, *summaries = slack.titles
    assert first == "tickets: version 1 is live" and all("needed nobody" in each for each in summaries)
    alerts = desk.read(list_alerts)
    lines = [line for each in alerts for section in each["sections"] for line in section["facts"]]
    routine = [each["title"] for each in alerts if each["delivery"] == "summarised"]
    assert sorted(line.partition(": ")[2] for line in lines) == sorted(routine) and episode.title in routine


def test_a_slow_down_is_a_warning_that_says_its_cost_and_what_to_do(desk):
    log = tickets(days=60, per_day=30)
    # Those who would have been on time now take a step that has so far meant lateness.
    slow = (log["kind"] == "hard") & (log["case"].str[-1] < "5")
    slow |= (started(log) >= day(40)) & (log["case"].str[-1] < "8")
    log.loc[slow & (log["activity"] == "Working"), "activity"] = "Escalated"
    closed = log["activity"] == "Closed"
    log.loc[closed, "time"] = started(log)[closed] + pd.to_timedelta(np.where(slow[closed], 8, 2), "D")
    run(desk, log, [30, 44, 47])
    [episode] = drifts(desk)
    [alert] = [
        each
        for each in desk.read(list_alerts)
        if each["severity"] == "warning" and each["kind"] != "accuracy"
    ]
    assert episode.severity == "warning" and 0.3 < episode.findings["harm"]["bias"] < 0.8
    assert "points too low" in alert["details"][-1] and "trust them less" in alert["action"]


def test_waits_of_a_few_seconds_are_no_change(desk):
    log = tickets(days=55, per_day=20)
    working = log["activity"] == "Working"
    seconds = np.where(started(log) >= day(40), 50, 5)[working]
    log.loc[working, "time"] = started(log)[working] + pd.to_timedelta(seconds, "s")
    run(desk, log, [30, 54])
    assert alarms(desk) == []


def test_a_described_slow_down_is_named_while_most_of_its_cases_are_open(desk):
    log, rng = tickets(days=50, per_day=40), np.random.default_rng(0)
    closed = log["activity"] == "Closed"
    waits = rng.lognormal(0.3, 1, closed.sum()) * np.where(started(log)[closed] >= day(40), 3, 1)
    log.loc[closed, "time"] = (started(log)[closed] + pd.to_timedelta(0.6 + waits, "D")).dt.round("s")
    estimate = "{feature: wait before Closed, mean: {location: %s, spread: 0.2, relative: true}}"
    desk.file.with_suffix(".scenarios.yaml").write_text(
        "".join(
            f"- {{name: {name}, description: x, estimates: [{estimate % factor}]}}\n"
            for name, factor in (("short_staffed", 3), ("automated", 0.4))
        )
    )
    days = run(desk, log, [30, 36, 39, 44, 47], scenarios="tickets.scenarios.yaml")
    assert [each.scenario for each in days[:3]] == [None] * 3 and days[-1].scenario == "short_staffed"
    assert {each["scenario"] for each in desk.read(list_alerts)} == {None, "short_staffed"}
    assert len(drifts(desk)) == 1


@settings(max_examples=10)
@given(st.sampled_from([0.4, 1, 3]), st.integers(0, 1000))
def test_waits_that_are_cut_short_still_give_their_factor(factor, seed):
    rng = np.random.default_rng(seed)

    def sample(times, days):
        lengths, longest = times * rng.lognormal(0, 1, 4000), rng.uniform(0, days, 4000)
        return Waits(*(np.where(lengths <= longest, each, np.nan) for each in (lengths, longest)))

    before, after = untruncated(sample(1, 56), sample(factor, 10))
    assert np.nanmedian(after) / np.nanmedian(before) == pytest.approx(factor, rel=0.25)


@pytest.mark.parametrize("declared", [True, False])
def test_a_shutdown_on_days_off_raises_nothing(desk, declared):
    log = tickets(days=70, per_day=30)
    log = log[~started(log).between(day(44), day(47))]
    log.loc[(started(log) < day(44)) & (log["time"] >= day(44)), "time"] += timedelta(3)
    days_off = [day(number).date() for number in (44, 45, 46)] * declared
    run(desk, log, [30], monitoring={"days_off": days_off})
    set_pin(desk.store, desk.process, "tester", True)
    for on in (43, 47, 49, 52, 58, 65):
        desk.run(on)
    assert (desk.read(list_incidents) == []) == declared


def test_last_years_shutdown_and_thin_weeks_are_expected_again():
    events = pd.Series(100.0, range(day_of(day(0)), day_of(day(70)))).drop([day_of(day(30)), day_of(day(31))])
    assert stood_still(events) == {day_of(day(395)), day_of(day(396))}

    thin, even = np.repeat([30] * 8 + [8], 7), np.full(70, 20)
    assert check_volume(process_with(), day(70), thin, last_year=even).fired
    assert not check_volume(process_with(), day(70), thin, last_year=np.repeat([20] * 8 + [6, 20], 7)).fired


def test_the_process_map_marks_what_appeared_vanished_and_slowed():
    log = tickets(days=40)
    later = started(log) >= day(20)
    log.loc[later & (log["activity"] == "Working") & (log["kind"] == "hard"), "activity"] = "Triage"
    log.loc[later & (log["activity"] != "New"), "time"] += timedelta(1)
    history = History.of(
        log.astype(dict.fromkeys(log, "str") | {"time": "datetime64[us, UTC]"}), day(60), None
    )
    [found] = maps_around(history, [day(20)])
    assert (found.steps[0].name, found.steps[-1].name) == ("New", "Closed")
    changes = {part.name: part.change for part in found.steps + found.arcs if part.change}
    assert changes == {"New → Working": "slowed"} | dict.fromkeys(
        ["Triage", "New → Triage", "Triage → Closed"], "appeared"
    )
    [slowed] = (arc for arc in found.arcs if arc.change == "slowed")
    assert (slowed.before.words, slowed.after.words[-8:]) == ("100%, 12 hours", "36 hours")
