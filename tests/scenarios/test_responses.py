"""The responses, their modes, and what stops or undoes them."""

import pytest
import yaml

from caseward.alerts import outbox
from caseward.engine.day import retrain
from caseward.engine.decision import request_by_hand
from caseward.errors import UserError
from caseward.models import registry
from caseward.models.deployments import set_pin
from caseward.models.serving import load_model
from caseward.process.scenarios import Scenario
from caseward.scenarios.responses import approval, undoing, verdicts
from caseward.scenarios.responses.actions import carry_out
from caseward.scenarios.responses.store import find_responses, tied_versions
from tests.builders import day
from tests.shop import BEGINS, FOUND, describe, open_shop, shop_log, shop_scenarios


def courted(desk, ends=80, **response):
    """Up to the run that finds the competitor's campaign."""
    open_shop(desk, shop_log(competitor=[(BEGINS, ends)]), shop_scenarios(**response))
    today = desk.run(FOUND)
    assert today.scenario == "competitor_campaign"
    return today


def latest(desk):
    return desk.read(find_responses)[0]


def answer(desk, approved=True):
    approval.answer(desk.store, desk.process, latest(desk).id, approved, "kim", day(FOUND))
    return carry_out(desk.store, desk.process)


def undo(desk):
    return undoing.undo(desk.store, desk.process, latest(desk).id, "lee", day(FOUND))


def by_hand(desk):
    return retrain(desk.store, desk.process, request_by_hand(desk.store, desk.process, "r", "lee"))


def test_an_automatic_retraining_learns_from_the_event_runs_once_and_can_be_undone(desk):
    assert courted(desk, action="retrain", mode="auto").deployed == 2
    assert desk.read(registry.live_version).oldest_case_at >= day(BEGINS - 1)
    response = latest(desk)
    assert (response.state, response.version, response.answered_by) == ("done", 2, "caseward")
    assert "% likely" in response.evidence

    assert undo(desk).undone_by == "lee"
    assert undo(desk).state == "undone"
    assert [desk.run(on).deployed for on in (49, 60)] == [None, None]
    assert desk.status["model"] == 1 and len(desk.read(find_responses)) == 1


def test_a_retraining_waits_for_outcomes_from_the_event(desk):
    log = shop_log()
    log.loc[log.groupby("offer")["time"].transform("min") >= day(BEGINS), "page_visits"] = 1
    scenarios = shop_scenarios()
    scenarios[2] |= {"response": {"action": "retrain", "mode": "auto"}}
    open_shop(desk, log, scenarios, update={"window": 800, "min_cases": 300, "triggers": {"drift": {}}})
    assert desk.run(FOUND).deployed is None
    assert "of the 300 cases" in latest(desk).result
    assert desk.run(53).deployed == 2 == latest(desk).version


def test_notify_leaves_it_to_the_triggers(desk):
    assert courted(desk, action="fallback", mode="notify").deployed == 2
    assert latest(desk).state == "notified"
    assert desk.read(registry.live_version).reason.startswith("drift")
    with pytest.raises(UserError, match="nothing of response"):
        undo(desk)


@pytest.mark.parametrize(("action", "deployed"), [("retrain", None), ("fallback", 2)])
def test_after_a_time_out_the_trigger_does_not_do_what_needed_approval(desk, action, deployed):
    assert courted(desk, action=action, mode="ask", timeout="2d").deployed is None
    assert desk.run(FOUND + 1).deployed is None
    assert desk.status["decision"] == "drift fired, but the response to competitor_campaign awaits approval"
    assert desk.run(FOUND + 3).deployed == deployed
    assert answer(desk) is None
    assert (latest(desk).state, latest(desk).version) == ("expired", None)


@pytest.mark.parametrize(
    ("meanwhile", "state", "reason"),
    [
        (lambda desk: set_pin(desk.store, desk.process, "lee", True), "cancelled", "version 1 is pinned"),
        (by_hand, "cancelled", "version 2 has gone live since"),
        (lambda desk: describe(desk, shop_scenarios(action="none")), "withdrawn", "no longer asks"),
    ],
)
def test_a_late_approval_is_checked_again(desk, meanwhile, state, reason):
    courted(desk, action="fallback", mode="ask")
    meanwhile(desk)
    live = desk.status["model"]
    response = answer(desk)
    assert (response.state, response.answered_by) == (state, "kim") and reason in response.result
    assert desk.status["model"] == live


@pytest.mark.parametrize(("ends", "state"), [(52, "withdrawn"), (80, "serving")])
def test_a_late_approval_does_not_act_on_an_event_that_has_just_ended(desk, ends, state):
    courted(desk, ends=ends, action="fallback", mode="ask", timeout="30d")
    assert desk.run(58).scenario == "competitor_campaign"
    answer(desk)
    assert latest(desk).state == state


def test_an_approval_lapses_when_its_drift_is_no_longer_found(desk):
    courted(desk, ends=46, action="fallback", mode="ask", timeout="30d")
    assert desk.run(60).triggers == [] and desk.status["open_incidents"]
    assert (latest(desk).state, latest(desk).result) == ("withdrawn", "the drift is over")


def test_an_event_that_is_over_when_it_is_found_gets_no_response(desk):
    open_shop(desk, shop_log(competitor=[(BEGINS, 66)]), shop_scenarios(action="fallback", mode="auto"))
    assert desk.run(71).scenario == "competitor_campaign"
    assert desk.read(find_responses) == []


def test_the_end_of_one_event_is_not_taken_for_another(desk):
    log = shop_log()
    log.loc[log.groupby("offer")["time"].transform("min").between(day(BEGINS), day(60)), "page_visits"] = 1
    open_shop(desk, log, shop_scenarios())
    set_pin(desk.store, desk.process, "lee", True)
    assert {desk.run(on).scenario for on in (FOUND, 63, 64, 65, 66, 67, 68)} - {None} == {"tracking_outage"}


def test_a_fallback_is_blind_to_the_event_is_left_alone_and_gives_way(desk):
    assert courted(desk, ends=50, action="fallback", mode="auto", duration="9d").deployed == 2
    first, simple = (desk.read(load_model, desk.read(registry.find_version, n)).importance() for n in (1, 2))
    assert first["page_visits"] > 0.3 and "page_visits" not in simple and "plan" in simple

    update = {"window": 800, "triggers": {"drift": {}, "periodic": {"every": "5d"}}}
    assert describe(desk, shop_scenarios(action="fallback"), update=update).run(52).deployed is None
    assert "version 2 stands in until" in desk.status["decision"]

    describe(desk, shop_scenarios(action="fallback"))
    assert [desk.run(on).deployed for on in (57, 58, 65, 72)] == [1, None, None, None]
    assert [each.state for each in desk.read(find_responses)] == ["done"]


def test_a_pinned_fallback_stays_and_no_ensemble_is_built_on_it(desk):
    courted(desk, action="fallback", mode="auto", duration="2d")
    set_pin(desk.store, desk.process, "lee", True)
    assert desk.run(52).deployed is None
    with pytest.raises(UserError, match="pinned"):
        undo(desk)
    set_pin(desk.store, desk.process, "lee", False)
    assert by_hand(desk).version == 3
    assert len(desk.read(registry.live_version).members) == 1
    assert desk.run(53).deployed is None
    assert (desk.status["model"], latest(desk).state) == (3, "done")


def test_a_confirmed_occurrence_revises_the_estimates_and_its_model_is_reactivated_next_time(desk):
    log = shop_log(competitor=[(BEGINS, 52), (150, 170)], days=170)
    open_shop(desk, log, shop_scenarios(action="retrain", mode="auto"), retention={"versions": "1d"})
    assert desk.run(FOUND).deployed == 2
    verdict = verdicts.confirm(desk.store, desk.process, "competitor_campaign", "kim", day(FOUND))
    [revised] = yaml.safe_load(verdict.revised)
    assert Scenario.model_validate(revised).estimates[0].mean.spread < 0.1
    assert verdict.version == 2 and "page_visits" in verdict.changes[0]

    describe(desk, shop_scenarios(action="reactivate", mode="auto"), retention={"versions": "1d"})
    desk.run(80)
    desk.run(120)
    by_hand(desk)
    desk.run(140)
    usual = desk.status["model"]
    assert usual > 3 and desk.read(tied_versions) == {"competitor_campaign": 2}
    assert [desk.run(on).deployed for on in (158, 168)] == [2, None]
    assert undo(desk).replaced == usual == desk.status["model"]


def test_with_nothing_to_reactivate_the_trigger_trains_the_model_for_next_time(desk):
    assert courted(desk, action="reactivate", mode="auto").deployed == 2
    assert latest(desk).state == "cancelled" and "no version is tied" in latest(desk).result
    assert verdicts.confirm(desk.store, desk.process, "competitor_campaign", "kim", day(FOUND)).version == 2


def test_an_approval_that_nobody_answers_holds_the_trigger_for_a_week(desk):
    courted(desk, action="retrain", mode="ask")
    assert [desk.run(on).deployed for on in (50, 55, 57)] == [None, None, 2]
    assert any("may start a retraining again" in each["title"] for each in desk.read(outbox.list_alerts))


def test_a_refusal_holds_and_is_recalled_every_month(desk):
    open_shop(desk, shop_log(competitor=[(BEGINS, 90)], days=90), shop_scenarios(action="retrain"))
    desk.run(55)
    answer(desk, approved=False)
    assert [desk.run(on).deployed for on in (70, 86, 87)] == [None] * 3
    assert sum("still starts no retraining" in each["title"] for each in desk.read(outbox.list_alerts)) == 1
