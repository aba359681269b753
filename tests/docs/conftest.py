"""A reader of the manual, with the files and the store that its examples speak of."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from caseward.apps.cli import main
from caseward.apps.demo.service_desk import simulate
from caseward.db.connection import Store
from caseward.db.embedded import Cluster
from caseward.db.embedded.binaries import find_program
from caseward.engine.day import retrain, run_day
from caseward.engine.decision import request_by_hand
from caseward.events.sources import ingest
from caseward.events.sources.files import deliver_by_hand
from caseward.monitoring.store import open_incidents
from caseward.process import load_process
from caseward.scenarios.responses.store import find_responses
from tests.builders import PROCESS_FILES, day
from tests.conftest import copy_of
from tests.shop import BEGINS, EXAMPLES, FOUND, TRAINED, shop_log, shop_settings

PREPARED = "manual"


def as_permits(tickets):
    """As XES, under the names of the public permit logs."""
    steps = {"New": "send confirmation receipt", "Awaiting User": "retrieve missing data"}

    def texts(**values):
        return "".join(f'<string key="{key}" value="{value}"/>' for key, value in values.items())

    def event(row):
        names = {"concept:name": row.state, "org:resource": row.team, "monitoringResource": row.priority}
        time = f'<date key="time:timestamp" value="{row.updated_at.isoformat()}"/>'
        return f"<event>{texts(activityNameEN=steps.get(row.state, row.state), **names)}{time}</event>\n"

    def trace(ticket, rows):
        facts = texts(**{"concept:name": ticket}, Responsible_actor=rows[0].channel, parts=rows[0].category)
        return f"<trace>{facts}{''.join(map(event, rows))}</trace>\n"

    cases = {}
    for row in tickets.itertuples():
        cases.setdefault(row.ticket, []).append(row)
    return gzip.compress(f"<log>{''.join(map(trace, cases, cases.values()))}</log>".encode())


def write_files(folder):
    processes = shutil.copytree(EXAMPLES, folder / "include/processes", ignore=lambda *_: ["inbox"])
    shutil.copytree(PROCESS_FILES, folder / "tests/processes")
    (folder / "airflow/dags").mkdir(parents=True)

    tickets = simulate(day(0), day(50), change=day(25))
    tickets.to_csv(folder / "tickets.csv", index=False)
    (folder / "log.xes.gz").write_bytes(as_permits(tickets))
    permits = tickets[tickets["ticket"] <= "SD00460"].copy()
    permits["updated_at"] = day(-900) + 40 * (permits["updated_at"] - day(0))  # Permits take months.
    (folder / "BPIC15_1.xes.gz").write_bytes(as_permits(permits))
    steady = tickets[tickets["updated_at"] < day(3)].set_axis(
        ["case", "activity", "time", "workgroup", "product", "service_level", "seriousness_2"], axis=1
    )
    steady.assign(resource="desk").to_csv(folder / "slow.csv", index=False)
    settings = yaml.safe_load((processes / "service_desk.yaml").read_text())
    settings |= settings.pop("targets")["late"]
    (processes / "tickets.yaml").write_text(
        yaml.safe_dump(settings | {"name": "tickets", "source": {"files": "../../tickets.csv"}})
    )

    shop = shop_log(competitor=[(BEGINS, 80)], days=60)
    shop.to_csv(folder / "shop.csv", index=False)
    shop_log(competitor=[(80, 98)], days=130).to_csv(folder / "churn.csv", index=False)
    (processes / "churn.yaml").write_text(yaml.safe_dump(shop_settings(source={"files": "../../shop.csv"})))
    offers = shop[shop["step"] == "Offer sent"].set_index("time")[["age", "page_visits", "plan", "channel"]]
    training, week = offers[: day(BEGINS)], offers[day(BEGINS) : day(BEGINS + 14)]
    training.to_csv(folder / "training.csv", index=False)
    week.to_parquet(folder / "week.parquet", index=False)
    shutil.copy(processes / "churn.scenarios.yaml", folder)


def fill(store, folder):
    """`tickets` has a model and a bad row. `churn` has two versions, a held batch and a waiting response."""
    tickets, churn = (
        load_process(folder / f"include/processes/{name}.yaml") for name in ("tickets", "churn")
    )
    with (folder / "tickets.csv").open("a") as log:
        log.write("SD99999,New,never,front desk,access,portal,low\n")
    ingest(store, tickets, day(15))
    for number in (15, 25):
        run_day(store, tickets, day(number))

    ingest(store, churn, day(TRAINED))
    run_day(store, churn, day(TRAINED))
    retrain(store, churn, request_by_hand(store, churn, "again", "test"))
    assert "awaits approval" in run_day(store, churn, day(FOUND)).response
    (held := folder / "held.csv").write_text(
        "offer,step,time\nH1,Offer sent,2024-02-01\nH2,Offer sent,never\nH3,Offer sent,never\n"
    )
    return deliver_by_hand(store, churn, held, day(FOUND))


class Reader:
    def __init__(self, monkeypatch, capsys, placeholders):
        self._monkeypatch, self._capsys, self._placeholders = monkeypatch, capsys, placeholders

    def type(self, command):
        """The exit status, and what was printed."""
        for placeholder, value in self._placeholders.items():
            command = re.sub(rf"(?<!\S){placeholder}(?!\S)", str(value), re.sub(r"[][]", "", command))
        if not command.startswith("caseward ") or re.search(r"[$<>|&]", command):
            done = subprocess.run(["sh", "-ec", command], capture_output=True, text=True)
            return done.returncode, done.stdout + done.stderr
        # In this process, since a new one would spend seconds on imports.
        self._monkeypatch.setattr(sys, "argv", shlex.split(command))
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(self._capsys.readouterr())


@pytest.fixture(scope="package")
def prepared(tmp_path_factory, cluster):
    folder = tmp_path_factory.mktemp("manual")
    write_files(folder)
    with Store(cluster.url(PREPARED)) as store:
        held = fill(store, folder)
        with store.reading("churn", "default") as tx:
            drift, response = open_incidents(tx)["drift"], find_responses(tx)[0]
    placeholders = {
        "PROCESS": "churn",
        "LOG": "churn.csv",
        "--out FILE": "--out new.yaml",
        "CASE": "R00001",
        "SCENARIO": "competitor_campaign",
        "VERSION": 1,
        "BATCH": held.id,
        "INCIDENT": drift.id,
        "NUMBER": response.id,
    }
    return folder, placeholders, find_program("psql").parent


@pytest.fixture
def reader(prepared, cluster, tmp_path, monkeypatch, capsys):
    """In a copy of the prepared folder, with a copy of the prepared store."""
    original, placeholders, postgres = prepared
    folder = shutil.copytree(original, tmp_path / "checkout")
    for name in [name for name in os.environ if name.startswith("CASEWARD_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AIRFLOW_HOME", str(folder / "airflow"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{postgres}", prepend=os.pathsep)
    monkeypatch.chdir(folder)
    with copy_of(cluster, PREPARED) as url:
        monkeypatch.setenv("CASEWARD_DATABASE_URL", url)
        yield Reader(monkeypatch, capsys, placeholders)
    for home in (".caseward", "restored"):
        if (folder / home).exists():
            Cluster(folder / home).stop()
