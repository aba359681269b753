"""Each response and each mode under the real scheduler. A shop's past is made in-process."""

import json
import re

import pytest

from caseward.alerts.sending import send_alerts
from caseward.db.connection import Store
from caseward.engine.day import retrain, run_day
from caseward.engine.decision import request_by_hand
from caseward.events.sources import ingest
from caseward.models import registry
from caseward.models.deployments import set_pin
from caseward.process import load_process
from caseward.scenarios.responses.store import find_responses
from tests.builders import day
from tests.desk import query
from tests.shop import BEGINS, FOUND, TRAINED, shop_log

pytestmark = pytest.mark.slow


class Shop:
    def __init__(self, site, name, event="competitor", versions=1, found=False, starts=True):
        self.site, self.client, self.name = site, site.client, name
        self.respond = f"caseward_{name}_respond"
        process = load_process(site.folder / f"{name}.yaml")
        site.deliver(name, "log.csv", shop_log(**{event: [(BEGINS, 60)]}, days=FOUND).to_csv(index=False))
        with Store(site.url) as store:
            ingest(store, process, day(TRAINED))
            run_day(store, process, day(TRAINED))
            for number in range(1, versions):
                retrain(store, process, request_by_hand(store, process, str(number), "lee"))
            if found:
                run_day(store, process, day(FOUND))
            send_alerts(store, process, None)
            if not starts:
                run_day(store, process, day(FOUND))
                return
        self.client.wait_for_dag(self.respond)
        if found:
            self.client.trigger(self.respond)
        else:
            site.run(name, "daily", as_of=day(FOUND).isoformat())

    def answer(self, option):
        path = f"/dags/{self.respond}/dagRuns"
        filters = {"state": "awaiting_input"}
        [request] = self.client.wait_until(
            lambda: self.client.request("GET", f"{path}/~/hitlDetails", params=filters)["hitl_details"],
            "the request for approval",
        )
        task = f"{path}/{request['task_instance']['dag_run_id']}/taskInstances/ask_for_approval/-1"
        self.client.request("PATCH", f"{task}/hitlDetails", json={"chosen_options": [option]})
        return request

    def ended(self, kind):
        dag = f"caseward_{self.name}_{kind}"
        [run] = self.client.wait_until(lambda: self.client.runs(dag), f"a run of {dag}")
        self.client.wait_for_run(dag, run["dag_run_id"])

    def outcome(self):
        with Store(self.site.url) as store, store.reading(self.name, "default") as tx:
            [response] = find_responses(tx)
            return response.state, response.answered_by, registry.live_deployment(tx).version

    @property
    def incident(self):
        with Store(self.site.url) as store, store.reading(self.name, "default") as tx:
            return f"/caseward/{self.name}/incidents/{find_responses(tx)[0].incident_id}"

    def page(self, address):
        return self.client.http.get(address).raise_for_status().text

    def acknowledge(self):
        token = re.search(r'name="token" value="(\w+)"', self.page(self.incident))[1]
        assert self.client.http.post(f"{self.incident}/acknowledge", data={"token": token}).is_redirect

    @property
    def messages(self):
        own = [each for each in self.site.slack.messages if each["text"].startswith(f"{self.name}:")]
        return [json.dumps(each) for each in own]


def test_a_harmless_scenario_is_one_message_and_starts_nothing(site):
    shop = Shop(site, "harmless", event="own")
    [message] = shop.messages
    assert "identified as own_campaign, which is harmless" in message and "% likely" in message
    assert f"{site.airflow.address}/caseward/harmless/incidents/" in message
    assert shop.outcome() == ("done", None, 1)
    assert site.client.runs(shop.respond) == site.client.runs("caseward_harmless_retrain") == []


def test_an_approved_retraining_runs_through_all_three_dags(site):
    shop = Shop(site, "asked")
    [message] = shop.messages
    assert "1. competitor_campaign" in message and "Awaiting approval" in message
    assert "retrain on the cases since" in shop.answer("Approve")["subject"]
    shop.ended("respond")
    shop.ended("retrain")
    assert shop.outcome() == ("done", "admin", 2)
    assert len(shop.messages) == 2 and "version 2 is live" in shop.messages[1]


def test_an_automatic_fallback_asks_nobody(site):
    shop = Shop(site, "automatic")
    shop.ended("respond")
    assert shop.outcome() == ("serving", "caseward", 2)
    assert any("Version 1 returns on" in message for message in shop.messages)


def test_notify_only_tells(site):
    shop = Shop(site, "notified")
    assert "The scenario advises" in shop.messages[0]
    assert shop.outcome()[:2] == ("notified", None) and site.client.runs(shop.respond) == []


def test_an_acknowledgement_on_the_page_keeps_the_waiting_alert_out_of_slack(site):
    shop = Shop(site, "acknowledged", starts=False)
    with Store(site.url) as store:
        set_pin(store, load_process(site.folder / "acknowledged.yaml"), "lee", True)
    shop.acknowledge()
    sql = "SELECT kind FROM alerts WHERE delivery = 'acknowledged'"
    assert site.client.wait_until(lambda: query(site.url, sql), "the outbox", 30) == [("drift",)]
    [message] = site.client.wait_until(lambda: shop.messages, "the pin's alert", 30)
    assert "was pinned by lee" in message


def test_only_an_approval_in_time_reactivates_a_version(site):
    names = ("unanswered", "approved", "rejected")
    unanswered, approved, rejected = shops = [Shop(site, name, versions=2, found=True) for name in names]
    approved.answer("Approve")
    rejected.answer("Reject")
    for shop in shops:
        shop.ended("respond")
    assert approved.outcome() == ("serving", "admin", 1) and "Approved by admin" in approved.messages[0]
    assert rejected.outcome() == ("rejected", "admin", 2) and "rejected by admin" in rejected.messages[0]
    assert unanswered.outcome() == ("expired", None, 2) and "nobody answered" in unanswered.messages[0]
    for shop, told in ((rejected, "was rejected by admin"), (unanswered, "was not approved in time")):
        for address in (shop.incident, f"/caseward/{shop.name}"):
            assert told in (page := shop.page(address)) and "awaits approval" not in page.lower()


def test_a_response_that_a_command_left_waiting_starts_another_dag(site):
    other = "caseward_incidents_respond"
    site.client.wait_for_dag(other)
    shop = Shop(site, "handed_over", found=True)
    shop.ended("respond")
    [started] = site.client.runs(other)
    assert (started["conf"]["process"], started["conf"]["scenario"]) == ("handed_over", "competitor_campaign")
    assert shop.outcome() == ("done", "caseward", 1)
