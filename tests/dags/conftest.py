import socket
from pathlib import Path

import pytest
import yaml

from caseward.apps.demo.local_airflow import LocalAirflow
from caseward.apps.demo.story import PRELOAD
from tests.builders import PROCESS_FILES, settings_with
from tests.desk import LEARNING
from tests.shop import shop_scenarios, shop_settings
from tests.slack_stand_in import SlackStandIn
from tests.sockets import listening

ROOT = Path(__file__).parents[2]
REACTIVATE = {"action": "reactivate", "version": 1}
SHOPS = {
    "harmless": {},
    "asked": {"action": "retrain", "mode": "ask"},
    "automatic": {"action": "fallback", "mode": "auto"},
    "notified": {"action": "fallback", "mode": "notify"},
    "handed_over": {"action": "start_dag", "dag": "caseward_incidents_respond", "mode": "auto"},
    "acknowledged": {"action": "fallback", "mode": "notify"},
    "approved": REACTIVATE,
    "rejected": REACTIVATE,
    "unanswered": REACTIVATE | {"timeout": "1s"},
}
"""Copies of the churn example, each with its response to the competitor's campaign."""


class Site:
    """The real DAG files under a real scheduler, with the store and Slack given as connections."""

    def __init__(self, airflow, folder, url, slack, listening_before):
        self.airflow, self.client, self.folder = airflow, airflow.client, folder
        self.url, self.slack, self.listening_before = url, slack, listening_before

    def deliver(self, process, name, text):
        (self.folder / process / name).write_text(text)

    def run(self, process, kind, **conf):
        dag = f"caseward_{process}_{kind}"
        self.client.wait_for_dag(dag)
        self.client.unpause(dag)
        return self.client.wait_for_run(dag, self.client.trigger(dag, conf))

    def run_day(self, process, as_of):
        """The daily run, and the retraining that it starts, if it starts one."""
        retrain = f"caseward_{process}_retrain"
        self.client.wait_for_dag(retrain)
        earlier = len(self.client.runs(retrain))
        run = self.run(process, "daily", as_of=as_of.isoformat())
        path = f"/dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances/start_retraining"
        if self.client.request("GET", path)["state"] == "skipped":
            return None
        [started] = self.client.wait_until(lambda: self.client.runs(retrain)[earlier:], "a retraining")
        return self.client.wait_for_run(retrain, started["dag_run_id"])

    def titles(self, process):
        return [title for title in self.slack.titles if title.startswith(f"{process}:")]


def process_files():
    incidents = yaml.safe_load((PROCESS_FILES / "incidents.yaml").read_text())
    return [incidents, settings_with(**LEARNING), *(shop_settings(name=name) for name in SHOPS)]


@pytest.fixture(scope="package")
def site(tmp_path_factory, cluster):
    from psycopg2.extensions import parse_dsn

    folder = tmp_path_factory.mktemp("processes")
    for settings in process_files():
        name = settings["name"]
        (folder / name).mkdir()
        by_hand = settings | {"schedule": None, "source": {"files": f"{name}/*"}}
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(by_hand))
    for name, response in SHOPS.items():
        (folder / f"{name}.scenarios.yaml").write_text(yaml.safe_dump(shop_scenarios(**response)))
    (folder / "broken.yaml").write_text(yaml.safe_dump(settings_with(name="broken", updat={})))

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = cluster.url("site")
    with SlackStandIn() as slack:
        variables = {
            "CASEWARD_PROCESSES": str(folder),
            "AIRFLOW__CORE__DEFAULT_TIMEZONE": "Europe/Madrid",
            # No process file changes, so they are parsed once.
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
        }
        home, dags, plugins = tmp_path_factory.mktemp("home"), ROOT / "dags", ROOT / "plugins"
        users, listening_before = {"guest": "viewer"}, listening()
        with LocalAirflow(home, port, dags, plugins, variables, users=users, preload=PRELOAD) as airflow:
            dsn = parse_dsn(url)
            database = {"host": dsn["host"], "port": int(dsn["port"]), "login": dsn["user"], "schema": "site"}
            for connection in (
                {"connection_id": "caseward_db", "conn_type": "postgres", **database},
                {"connection_id": "caseward_slack", "conn_type": "slackwebhook", "password": slack.url},
            ):
                airflow.client.request("POST", "/connections", json=connection)
            yield Site(airflow, folder, url, slack, listening_before)
