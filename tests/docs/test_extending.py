"""The examples of the team's own code, in a module beside the process file."""

import sys

import pytest
import yaml

from caseward.scenarios.responses.actions import carry_out
from caseward.scenarios.responses.store import find_responses
from tests.builders import day
from tests.desk import tickets
from tests.docs.manual import ROOT, blocks
from tests.shop import BEGINS, FOUND, describe, open_shop, shop_log, shop_scenarios

PAGE = ROOT / "docs/extending.md"
PROCESS, CALL, START_DAG = map(yaml.safe_load, blocks(PAGE, "yaml"))


@pytest.fixture(autouse=True)
def module(desk, own_code):
    own_code(desk.folder, "desk", "\n".join(blocks(PAGE, "python")))


def test_a_process_runs_on_its_own_source_indicator_trigger_and_strategy(desk, monkeypatch):
    monkeypatch.chdir(desk.folder)
    log = tickets(days=36, per_day=20)
    extra = (log["activity"] == "Working") * log["kind"].map({"easy": 2, "hard": 3})  # five events, or six
    log = log.loc[log.index.repeat(1 + extra)]
    desk.configure(**PROCESS, features={"case": ["kind"]})
    assert "desk" not in sys.modules
    days = []
    for on in (24, 35):
        log[log["time"] <= day(on)].to_csv("export.csv", index=False)
        days.append(desk.run(on))

    assert [each.deployed for each in days] == [1, 2]
    assert [each.triggers for each in days] == [["first_model"], ["desk:monthly", "warm_up"]]
    assert desk.batches[0].rows < desk.status["events"] == (log["time"] <= day(35)).sum()
    [(strategy, oldest)] = desk.query("SELECT strategy, oldest_case_at FROM report_models WHERE version = 2")
    assert strategy == "desk:NewerHalf" and oldest > day(10)
    outcomes = dict(desk.query("SELECT case_id, outcome FROM report_cases WHERE events > 3"))
    assert {case for case in outcomes if outcomes[case]} <= set(log["case"][log["kind"] == "hard"])
    assert {True, False} <= set(outcomes.values())


def test_a_response_calls_a_function_or_waits_for_airflow(desk):
    def again(**response):
        describe(desk, shop_scenarios(**response))
        desk.query("UPDATE responses SET state = 'approved', action = %s", response["action"])
        done = carry_out(desk.store, desk.process)
        return done.state, done.result

    open_shop(
        desk, shop_log(competitor=[(BEGINS, 80)]), shop_scenarios(**CALL["response"] | {"mode": "auto"})
    )
    assert "asked the shop to look into competitor_campaign" in desk.run(FOUND).response
    assert desk.read(find_responses)[0].state == "done"
    state, result = again(action="call", function="desk:monthly")
    assert state == "cancelled" and result.startswith("desk:monthly failed with AttributeError in ")
    assert again(**START_DAG["response"]) == ("approved", "it waits for the next daily run in Airflow")
