import re

import pytest
import yaml
from fastapi.testclient import TestClient

from caseward.events.sources import ingest
from tests.builders import day
from tests.conftest import copy_of
from tests.desk import Desk, tickets
from tests.pages.stand_in import StandInHost, server_with

MARKUP = "<img src=x onerror=alert(1)>"
FORMULA = "=SUM(A1:A9)"
RUSH = f"rush {MARKUP}"
BAD = f"case,activity,time,kind\nlate,New,2024-03-01,easy\nB1,New,{MARKUP},easy\nB2,New,,easy\n"
SCENARIOS = [
    {
        "name": name,
        "description": f"The mix of tickets changes. {MARKUP}",
        "estimates": [
            {"feature": "kind", "share": {"value": f"hard {MARKUP}", "location": share, "spread": 0.05}}
        ],
        "response": {"action": "none"},
    }
    for name, share in ((RUSH, 0.9), ("lull", 0.2))
]
SETTINGS = {
    "scenarios": "tickets.scenarios.yaml",
    "schedule": None,
    "features": {"case": ["kind"]},
    "update": {"window": 200, "triggers": {"periodic": {"every": "20d"}, "drift": {}}},
}


class Visitor(TestClient):
    def text(self, path, status=200):
        """What a page says, without its tags."""
        answer = self.get(path)
        assert answer.status_code == status, answer.text
        return " ".join(re.sub(r"<[^>]*>", " ", answer.text).split())

    def token(self):
        return re.search(r'name="token" value="(\w+)"', self.get("tickets/models").text)[1]

    def submit(self, path, **fields):
        return self.post(path, data={"token": self.token(), **fields})


def changing_log():
    """From day 55 nearly all tickets are hard, and pass a new step. Some of its text is hostile."""
    log = tickets(70, per_day=14)
    started = log.groupby("case")["time"].transform("min")
    log = log[(started < day(55)) | (log["kind"] == "hard") | log["case"].str.endswith("7")].copy()
    log.loc[(started >= day(55)) & (log["activity"] == "Working"), "activity"] = f"Review {MARKUP}"
    log["kind"] = log["kind"].replace("hard", f"hard {MARKUP}")
    latest = log.loc[log["kind"] != "easy", "case"][log["activity"] == "New"].iloc[-2:]
    log["case"] = log["case"].replace(dict(zip(latest, [FORMULA, f"a/b?{MARKUP}"], strict=True)))
    return log


def with_scenarios(desk):
    (desk.folder / SETTINGS["scenarios"]).write_text(yaml.safe_dump(SCENARIOS))
    return desk.configure(**SETTINGS)


@pytest.fixture(scope="package")
def past(tmp_path_factory, cluster):
    """The name of a database with several versions, an open drift and a held batch."""
    desk = with_scenarios(Desk(tmp_path_factory.mktemp("past") / "desk", cluster.url("pages_past")))
    with desk.store:
        desk.deliver("log.csv", changing_log())
        for on in (28, 35, 42, 49, 56, 68, 70):
            desk.run(on)
        desk.deliver("bad.csv", BAD)
        ingest(desk.store, desk.process, day(70))
    return "pages_past"


@pytest.fixture
def busy_desk(tmp_path, cluster, past, slack):
    """A desk with its own copy of that past."""
    with copy_of(cluster, past) as url:
        desk = with_scenarios(Desk(tmp_path / "desk", url, slack.url))
        with desk.store:
            yield desk


@pytest.fixture
def visitor(monkeypatch):
    def to(desk, user="operator"):
        monkeypatch.setenv("CASEWARD_PROCESSES", str(desk.folder))
        server = server_with(StandInHost(desk.url, desk.webhook_url))
        return Visitor(server, "http://testserver/caseward/", cookies={"user": user} if user else None)

    return to
