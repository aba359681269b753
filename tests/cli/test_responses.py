"""The commands that write scenarios and answer them."""

import getpass
import json
import sys

import pytest
import yaml

from caseward.apps.cli import main
from caseward.process.scenarios import SCENARIOS
from tests.shop import BEGINS, FOUND, describe, open_shop, shop_log, shop_scenarios


@pytest.fixture
def caseward(desk, monkeypatch, capsys):
    """Runs a command on the desk's process, and returns what it printed."""
    monkeypatch.setenv("CASEWARD_DATABASE_URL", desk.url)
    monkeypatch.setenv("CASEWARD_SLACK_WEBHOOK_URL", desk.webhook_url)

    def run(command, *arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["caseward", *command.split(), *map(str, (desk.file, *arguments))])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.out + (printed.err if status else "")

    return run


def saved(desk, log):
    log.to_csv(path := desk.folder / "past.csv", index=False)
    return path


def test_a_waiting_response_is_approved_confirmed_and_undone(caseward, desk, slack):
    open_shop(desk, shop_log(competitor=[(BEGINS, 80)]), shop_scenarios())
    assert "no response yet" in caseward("responses approve", status=2)
    assert "page_visits where age is at most 25 goes from" in caseward("scenarios check")
    assert "awaits approval" in desk.run(FOUND).response
    assert all(drop["since"] > "2024-02" for drop in json.loads(caseward("scenarios suggest", "--json")))

    done = json.loads(caseward("responses approve", "--json"))
    assert (done["state"], done["version"], done["answered_by"]) == ("done", 2, getpass.getuser())
    assert slack.titles[-1].startswith("churn: version 2 is live")
    assert "awaits no answer" in caseward("responses reject", done["id"], status=2)

    said = caseward("scenarios confirm", "competitor_campaign")
    assert "Version 2 is tied" in said and "becomes" in said and "- name: competitor_campaign" in said
    assert "is rejected" in caseward("scenarios reject", "own_campaign")
    assert "version 1 is live again" in caseward("responses undo")
    assert "undone" in caseward("responses list") and desk.status["model"] == 1


def test_check_names_mistakes_and_scenarios_that_look_the_same(caseward, desk):
    own, *others = shop_scenarios()
    mean = {"mean": {"low": 1, "high": 2}}
    typos = [
        own | {"name": name, "estimates": [{"feature": feature, **mean}]}
        for name, feature in (("column", "agee"), ("activity", "count of Canceled"))
    ]
    describe(desk, [own, own | {"name": "twin"}, *others, *typos])
    said = caseward("scenarios check", saved(desk, shop_log(days=30)), status=2)
    assert "could not tell 'own_campaign' from 'twin'" in said and said.count("could not tell") == 1
    assert "did you mean 'age'" in said and "'Canceled' does not occur" in said


def test_suggest_drafts_the_event_that_hurt_and_not_the_harmless_one(caseward, desk):
    describe(desk, [])
    log = saved(desk, shop_log(own=[(40, 54)], competitor=[(80, 98)], days=130))
    [drop] = json.loads(caseward("scenarios suggest", log, "--json"))
    assert "2024-03-18" < drop["since"] < "2024-03-25" and drop["after"] > drop["before"]
    [scenario] = SCENARIOS.validate_python(yaml.safe_load(caseward("scenarios suggest", log)))
    assert "page_visits" in [estimate.feature for estimate in scenario.estimates]
    assert "give a longer log" in caseward("scenarios suggest", saved(desk, shop_log(days=10)), status=2)
