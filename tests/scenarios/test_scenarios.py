"""From a drift to its scenario: the ranking, the alert, and what holds a retraining back."""

import json

import pytest

from caseward.alerts.outbox import list_alerts
from caseward.errors import UserError
from caseward.monitoring.store import INCIDENTS
from caseward.scenarios.responses import verdicts
from caseward.scenarios.responses.store import find_responses, latest_ranking
from tests.builders import day
from tests.shop import BEGINS, FOUND, describe, open_shop, shop_log, shop_scenarios


def told(desk):
    kinds = ("drift", "scenario", "response")
    return [(each["kind"], each["title"]) for each in desk.read(list_alerts) if each["kind"] in kinds]


def ranking(desk):
    return desk.read(latest_ranking, desk.read(lambda tx: tx.first(INCIDENTS, kind="drift")).id)


def deployed(desk, days):
    return [version for on in days if (version := desk.run(on).deployed)]


def test_the_own_campaign_is_one_alert_and_no_retraining_even_as_it_fades(desk):
    open_shop(desk, shop_log(own=[(BEGINS, 54)]), shop_scenarios())
    assert desk.run(FOUND).scenario == "own_campaign"
    before = desk.everything()
    desk.run(FOUND)
    assert desk.everything() == before

    [entry, *_] = ranking(desk).ranking
    [age] = entry["expectations"]
    assert age["low"] < age["after"] < age["high"] < age["before"]
    assert len(age["edges"]) == len(age["recent"]) + 1
    assert sum(age["training"]) == pytest.approx(1, abs=0.01) == sum(age["recent"])

    assert deployed(desk, [49, 56]) == []
    assert desk.status["decision"] == "drift fired, but own_campaign explains it, and is harmless"
    assert deployed(desk, [63, 70, 77]) == []
    assert not ranking(desk).ongoing
    assert told(desk) == [("drift", "drift since 2024-02-10, identified as own_campaign, which is harmless")]
    alert = desk.read(list_alerts)[-1]
    assert alert["details"][0].startswith("The typical 'age' fell from")
    assert alert["action"].startswith("Nothing is") and alert["scenario"] == "own_campaign"
    first, second, _, other = alert["sections"]
    assert first["heading"].startswith("1. own_campaign: ") and second["heading"].endswith("under 1% likely")
    assert other["heading"].startswith("Something else, or nothing: ")
    parts = ["younger", "lasts 14d", "harmless"]
    assert all(part in fact for part, fact in zip(parts, first["facts"], strict=True))


def test_a_harmless_event_that_no_longer_wins_still_excuses_its_own_traces(desk):
    open_shop(desk, shop_log(own=[(BEGINS, 50)]), shop_scenarios())
    desk.run(FOUND)
    assert deployed(describe(desk, shop_scenarios(), scenario_threshold=1e30), [56]) == []
    assert (ranking(desk).scenario, ranking(desk).fading) == ("own_campaign", True)
    assert len(told(desk)) == 1


def test_a_harmless_scenario_does_not_hold_back_the_calendar(desk):
    update = {"window": 800, "triggers": {"drift": {}, "periodic": {"every": "15d"}}}
    open_shop(desk, shop_log(own=[(BEGINS, 80)]), shop_scenarios(), update=update)
    today = desk.run(FOUND)
    assert (today.scenario, today.deployed) == ("own_campaign", 2)
    [(reason,)] = desk.query("SELECT reason FROM versions WHERE version = 2")
    assert reason.startswith("periodic") and "drift" not in reason


def test_a_harmless_scenario_excuses_nothing_else_that_moves(desk):
    log = shop_log(own=[(BEGINS, 80)])
    log.loc[log.groupby("offer")["time"].transform("min") >= day(FOUND), "channel"] = "social"
    open_shop(desk, log, shop_scenarios())
    assert deployed(desk, [FOUND, 56]) == [2]
    (_, first), (_, second) = told(desk)
    assert "own_campaign" in first and second.startswith("drift since 2024-02-18: 'channel' is 'social'")
    assert ranking(desk).scenario is None and "channel" in json.dumps(ranking(desk).moved)


def test_a_second_event_is_found_while_the_first_incident_is_open(desk):
    open_shop(desk, shop_log(own=[(BEGINS, 54)], competitor=[(62, 80)]), shop_scenarios())
    assert [desk.run(on).scenario for on in (FOUND, 72)] == ["own_campaign", "competitor_campaign"]
    assert [each.state for each in desk.read(find_responses)] == ["waiting", "done"]
    assert ranking(desk).since >= day(61)


def test_an_unknown_event_is_none_of_these_and_a_broken_scenario_is_named(desk):
    log = shop_log()
    log.loc[log.groupby("offer")["time"].transform("min") >= day(BEGINS), "plan"] = "monthly"
    broken = [
        {"name": name, "description": "x", "estimates": [{"feature": feature, "mean": {"low": 1, "high": 2}}]}
        for name, feature in (("typo", "page_visit"), ("text", "plan"))
    ]
    open_shop(desk, log, shop_scenarios() + broken)
    today = desk.run(FOUND)
    assert (today.scenario, today.deployed) == (None, 2)
    [alert] = [each for each in desk.read(list_alerts) if each["kind"] == "drift"]
    sections = {section["heading"]: " ".join(section["facts"]) for section in alert["sections"]}
    assert alert["details"][-1] == "None of these; here is what moved."
    assert "plan" in sections["What moved"]
    assert "did you mean 'page_visits'" in sections["Could not be judged"]
    assert "scenario 'text'" in sections["Could not be judged"]


def test_a_model_is_not_taken_for_less_sure_because_it_knew_its_training_cases(desk):
    estimate = {"feature": "prediction", "std": {"location": 0.7, "spread": 0.1, "relative": True}}
    unsure = {"name": "unsure", "description": "x", "estimates": [estimate]}
    open_shop(desk, shop_log(own=[(BEGINS, 80)]), [*shop_scenarios(), unsure])
    assert desk.run(FOUND).scenario == "own_campaign"
    assert ranking(desk).problems == ranking(desk).unexplained == []
    [spread] = ranking(desk).entry("unsure")["expectations"]
    assert spread["before"] == pytest.approx(spread["after"], rel=0.15)


def test_a_rejected_scenario_holds_nothing_back_and_is_ranked_no_more(desk):
    open_shop(desk, shop_log(own=[(BEGINS, 80)]), shop_scenarios())
    with pytest.raises(UserError, match="no scenarios have been ranked"):
        verdicts.reject(desk.store, desk.process, "own_campaign", "kim", day(FOUND))
    desk.run(FOUND)
    with pytest.raises(UserError, match="did you mean 'own_campaign'"):
        verdicts.reject(desk.store, desk.process, "own_campain", "kim", day(FOUND))
    verdict = verdicts.reject(desk.store, desk.process, "Own_Campaign", "kim", day(FOUND))
    assert (verdict.scenario, verdict.confirmed, verdict.actor) == ("own_campaign", False, "kim")
    assert deployed(desk, [49]) == [2]
    assert ranking(desk).entry("own_campaign") is None
