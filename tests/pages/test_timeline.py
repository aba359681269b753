"""After each action, every page says what is so."""

import html
import re
from datetime import UTC, datetime, timedelta

from caseward.alerts.outbox import list_alerts
from caseward.engine.day import retrain
from caseward.engine.decision import request_by_hand
from caseward.events.sources import ingest
from caseward.models.predictions import list_open_cases
from caseward.scenarios.responses import approval, undoing
from caseward.scenarios.responses.actions import carry_out
from caseward.scenarios.responses.store import find_responses
from tests.builders import day
from tests.desk import LEARNING, tickets
from tests.pages.conftest import BAD, MARKUP, RUSH
from tests.pages.test_pages import listed
from tests.shop import BEGINS, FOUND, open_shop, shop_log, shop_scenarios


def is_now(time):
    return abs(datetime.now(UTC) - time) < timedelta(minutes=5)


def seen(visitor):
    return re.search(r'name="seen" value="(\d+)"', visitor.get("tickets/models").text)[1]


def told(desk):
    return [fact["what"] for fact in desk.status["timeline"]]


def test_health_follows_a_rollback_and_a_retraining_by_hand(desk, visitor):
    desk.configure(**LEARNING, schedule=None).deliver("log.csv", tickets(75, flipped_from=40))
    assert [desk.run(on).deployed for on in (28, 35, 39, 46, 62)][-1] == (newest := desk.status["model"])
    operator = visitor(desk)
    before = operator.text("tickets")
    assert f"It made version {newest}, which is live" in before

    operator.submit("tickets/rollback", version=1)
    after = operator.text("tickets")
    assert f"It made version {newest}, which has since given way to version 1" in after
    estimates = [re.search(r"\(estimated\) (\S+) version (\d+)", text).groups() for text in (before, after)]
    assert [version for _, version in estimates] == [str(newest), "1"] and estimates[0][0] != estimates[1][0]
    assert re.search(r"\(measured\) \S+ cases up to [^,]* under versions? 1\b", after)
    assert "How version 1 came about" in operator.text("tickets/models")

    by_hand = retrain(desk.store, desk.process, request_by_hand(desk.store, desk.process, "now", "lee"))
    assert f"It made version {newest}, which has since" in operator.text("tickets")
    assert {f"version {by_hand.version} was trained", "a retraining was asked for by lee"} < set(told(desk))
    times = [fact["at"] for fact in desk.status["timeline"][:3]]
    assert all(map(is_now, [*times, *(alert["as_of"] for alert in desk.read(list_alerts, 2))]))
    assert desk.status["as_of"] == day(62) and desk.run(63).as_of == day(63)


def test_a_comparison_has_one_brier_score(busy_desk, visitor):
    text = visitor(busy_desk).text("tickets/models?version=2")
    judged = re.search(r"Brier score (\S+) against (\S+) for", text).groups()
    listed = re.search(r"Brier score \(lower is better\) (\S+) (\S+)", text).groups()
    assert listed == tuple(f"{float(each):.3f}" for each in judged)
    [(scores,)] = busy_desk.query("SELECT scores FROM versions WHERE version = 2")
    assert f"{scores['brier']:.4g}" == judged[0]


def test_pins_and_deployments_go_by_their_names_and_a_stale_page_changes_nothing(busy_desk, visitor, slack):
    operator, live = visitor(busy_desk), busy_desk.status["model"]
    stale = seen(operator)
    visitor(busy_desk, "operator2").submit("tickets/rollback", version=1)
    refusal = operator.submit("tickets/pin", version=live, seen=stale)
    assert refusal.status_code == 409 and "rolled back to version 1 by operator2" in refusal.text

    operator.submit("tickets/pin", version=1, seen=seen(operator))
    assert f"The pin moves from version 1 to version {live}" in operator.text(
        f"tickets/models?version={live}"
    )
    assert "The pin was moved" in operator.submit("tickets/rollback", version=live, seen=seen(operator)).text
    assert "the pin was moved" in str(slack.messages[-1]) and "rolled back" not in slack.titles[-1]
    operator.submit("tickets/unpin")
    assert told(busy_desk) == [
        f"version {live} was unpinned by operator",
        f"the pin was moved from version 1 to version {live} by operator",
        f"version {live} was put in the place of version 1 by operator",
        "version 1 was pinned by operator",
        f"version {live} was rolled back to version 1 by operator2",
    ]


def test_a_double_click_succeeds_and_an_address_cannot_claim_a_success(busy_desk, visitor):
    operator = visitor(busy_desk)
    for done in ("undo", "999999", "9" * 30):
        assert 'role="status"' not in operator.get(f"tickets/incidents/1?done={done}").raise_for_status().text
    [(batch,)] = busy_desk.query("SELECT id FROM batches WHERE status = 'held'")
    for _ in range(2):
        assert (
            f"batch {batch} were released by operator"
            in operator.submit(f"tickets/batches/{batch}/release").text
        )
    assert operator.submit(f"tickets/batches/{batch}/dismiss").status_code == 409


def test_a_held_batch_adds_up_links_only_to_rows_that_are_there_and_is_dismissed(busy_desk, visitor):
    operator = visitor(busy_desk)
    busy_desk.deliver("again.csv", BAD.replace("late", "later"))
    ingest(busy_desk.store, busy_desk.process, day(70))
    text = operator.text("tickets/quality")
    assert text.count("See its bad rows") == 1 and "again.csv held 3 0 0 0 1 2" in text

    # One of the two files is no longer in the inbox.
    for (batch,) in busy_desk.query("SELECT id FROM batches WHERE status = 'held'"):
        assert "dismissed by operator" in operator.submit(f"tickets/batches/{batch}/dismiss").text
    assert ingest(busy_desk.store, busy_desk.process, day(71)) == []
    assert "held" not in operator.text("") and busy_desk.status["quarantined"] == 0


def test_one_scenario_is_confirmed_and_a_verdict_is_withdrawn(busy_desk, visitor):
    operator = visitor(busy_desk)
    for name in (RUSH, "lull"):
        operator.submit("tickets/incidents/1/confirm", scenario=name)
    assert busy_desk.query("SELECT scenario FROM occurrences") == [("lull",)]
    for _ in range(2):
        assert "lull was withdrawn" in operator.submit("tickets/incidents/1/withdraw", scenario="lull").text
    assert busy_desk.query("SELECT scenario FROM occurrences") == []


def test_a_closed_incident_offers_no_undo_and_claims_no_hold(busy_desk, visitor):
    busy_desk.query("UPDATE incidents SET closed_at = found_at, excuse = 'it is harmless'")
    operator = visitor(busy_desk)
    assert not re.search("Undo|starts no retraining", operator.text("tickets/incidents/1"))
    assert operator.submit("tickets/responses/1/undo").status_code == 409


def test_a_lapsed_login_leads_back_to_the_page(busy_desk, visitor):
    stranger = visitor(busy_desk, user=None)
    answer = stranger.post("tickets/unpin", headers={"Referer": "http://testserver/caseward/tickets/models"})
    assert 'href="/caseward/tickets/models">Log in and go back' in answer.text
    assert "go back" not in stranger.post("tickets/unpin", headers={"Referer": "http://testserver/dags"}).text


def courted(desk, visitor):
    open_shop(desk, shop_log(competitor=[(BEGINS, 80)]), shop_scenarios(), name="tickets", schedule=None)
    desk.run(FOUND)
    return visitor(desk), approval.ask(desk.store, desk.process, "a run")[1]


def test_an_approval_is_followed_to_its_undoing_and_the_weeks_after(desk, visitor):
    operator, response = courted(desk, visitor)
    incident = f"tickets/incidents/{response.incident_id}"
    expiry = desk.read(approval.expires_at, response)
    assert is_now(expiry - timedelta(days=1))
    assert all(f"{expiry:%H:%M} UTC" in operator.text(path) for path in ("", incident))

    approval.answer(desk.store, desk.process, response.id, True, "kim", datetime.now(UTC))
    assert not any("awaits approval" in operator.text(path).lower() for path in ("", "tickets", incident))
    assert "approved by kim" in desk.status["decision"]
    retraining = carry_out(desk.store, desk.process).retraining_id
    assert "Under way:" in operator.text(incident) and "Done:" not in operator.text(incident)
    retrain(desk.store, desk.process, retraining)
    assert "Done:" in operator.text(incident) and is_now(desk.status["timeline"][0]["at"])

    assert "Act now" in operator.text("")
    operator.submit(f"{incident}/acknowledge")
    assert "Worth knowing" in operator.text("")

    undoing.undo(desk.store, desk.process, response.id, "lee", datetime.now(UTC))
    assert [desk.run(on).deployed for on in (55, 62, 69)] == [None] * 3
    assert [each.state for each in desk.read(find_responses)] == ["undone"]
    for path in ("tickets", incident):
        assert "Version 2 was rolled back to version 1 by lee" in operator.text(path)
        assert "the retraining for competitor_campaign was undone" in operator.text(path)


def test_a_rejection_says_that_it_lifts_the_hold(desk, visitor):
    operator, response = courted(desk, visitor)
    incident = f"tickets/incidents/{response.incident_id}"
    assert operator.text(incident).count("That lifts the hold on retraining") == 1
    answer = operator.submit(f"{incident}/reject", scenario=response.scenario)
    assert "rejected by operator; the drift may start a retraining again" in answer.text
    assert desk.run(FOUND + 1).deployed == 2


def test_cases_are_found_by_their_attributes_and_the_tile_opens_its_own_list(busy_desk, visitor):
    operator, known = visitor(busy_desk), busy_desk.read(list_open_cases)
    sql = "SELECT case_id FROM events WHERE attributes ->> 'kind' = 'easy'"
    easy = {case for (case,) in busy_desk.query(sql)} & {row["case"] for row in known}
    assert set(listed(operator, "group=all&is.kind=easy")) == easy != set()
    assert easy <= set(listed(operator, "group=all&text=EASY"))
    assert f">hard {html.escape(MARKUP)}</option>" in operator.get("tickets/cases").text
    link, count = re.search(r'href="/caseward/(tickets/cases\?[^"]*)">(\d+)<', operator.get("").text).groups()
    assert len(operator.get(link.replace("cases", "cases.csv")).text.splitlines()) == int(count) + 1


def test_an_overdue_case_is_told_from_one_whose_clock_has_stopped(desk, visitor):
    desk.configure(predict={"duration": {"over": "5d", "until": ["resolved"]}})
    steps = [
        "overdue,New,01",
        "late,New,01",
        "late,Resolved,08",
        "late,Survey,09",
        "quick,New,07",
        "quick,Resolved,09",
    ]
    desk.deliver("log.csv", "\n".join(["case,activity,time", *(f"{s[:-2]}2024-01-{s[-2:]}" for s in steps)]))
    desk.run(9)
    groups = [listed(visitor(desk), f"group={group}") for group in ("overdue", "settled")]
    assert groups == [["overdue"], ["late", "quick"]]
