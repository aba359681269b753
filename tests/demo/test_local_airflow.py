import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil
import pytest

from caseward.apps.demo.airflow_client import RunFailed
from caseward.apps.demo.local_airflow import LocalAirflow
from caseward.apps.demo.services import Services
from caseward.db.embedded import Cluster
from caseward.errors import UserError
from tests.builders import long_test
from tests.sockets import listening, sockets_of

DAGS = """
import os
from datetime import datetime
from airflow.sdk import Asset, dag, task
from airflow.sdk.exceptions import AirflowSkipException

wanted = Asset("wanted")

@dag(schedule="@daily", catchup=False, start_date=datetime(2025, 1, 1))
def first():
    @task(outlets=[wanted])
    def ask(dag_run, outlet_events):
        if "fail" in dag_run.conf:
            raise ValueError(os.environ["COMPLAINT"])
        if "reason" not in dag_run.conf:
            raise AirflowSkipException
        outlet_events[wanted].extra = dag_run.conf
    ask()

@dag(schedule=[wanted])
def second():
    @task
    def answer(triggering_asset_events):
        assert triggering_asset_events[wanted][0].extra == {"reason": "drift"}
    answer()

first(), second()
"""
SERVE = """
import pathlib, sys
from caseward.apps.demo.local_airflow import LocalAirflow
home = pathlib.Path(sys.argv[1])
with LocalAirflow(home, int(sys.argv[2]), home / "dags", home / "plugins", {}) as airflow:
    print(airflow.password, flush=True)
    airflow.serve()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(UserError, match=f"Port {port} is taken"):
            LocalAirflow(tmp_path, port, tmp_path, tmp_path, {}).__enter__()
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_dead_service_is_reported_and_its_orphans_are_stopped(tmp_path):
    services = Services(tmp_path, {})
    try:
        with pytest.raises(UserError, match=r"(?s)scheduler stopped with status 3.*last words"):
            services.run("scheduler", ["/bin/sh", "-c", "sleep 60 & echo last words; exit 3"])
        with pytest.raises(UserError, match="scheduler stopped"):
            services.check()
        orphans = services.processes()
    finally:
        services.stop()
    assert orphans
    assert not alive(orphans)


def test_services_end_when_their_starter_is_killed(tmp_path):
    script = """
import pathlib, sys
from caseward.apps.demo.services import Services
services = Services(pathlib.Path(sys.argv[1]), {})
services.start("sleeper", ["/bin/sleep", "600"])
print(services.processes()[0].pid, flush=True)
input()
"""
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as starter:
        sleeper = psutil.Process(int(starter.stdout.readline()))
        starter.kill()
    for _ in range(600):
        if alive([sleeper]):
            time.sleep(0.05)
    assert not alive([sleeper])


@pytest.mark.slow
@long_test
def test_runs_dags_privately_then_restarts_and_ends_on_sigterm(tmp_path):
    home, port = tmp_path / "a home", free_port()
    dags = home / "dags"
    dags.mkdir(parents=True)
    (dags / "pair.py").write_text(DAGS)
    (dags / "broken.py").write_text("from airflow.sdk import dag\nraise ValueError('a mistake')")
    listening_before = listening()
    environment, users = {"COMPLAINT": "no luck"}, {"guest": "viewer"}
    with LocalAirflow(home, port, dags, home / "plugins", environment, users=users) as airflow:
        check_dags(airflow.client)
        check_privacy(airflow, port, listening_before)
        with pytest.raises(UserError, match="already running"):
            LocalAirflow(home, free_port(), dags, dags, {}).__enter__()
        started = airflow.services.processes()
    assert not alive(started)
    assert not Cluster(home).is_running()

    with subprocess.Popen([sys.executable, "-c", SERVE, home, str(port)], stdout=subprocess.PIPE) as demo:
        password = demo.stdout.readline().decode().strip()
        started = psutil.Process(demo.pid).children(recursive=True)
        demo.terminate()
    assert password == airflow.password
    assert not alive(started)
    assert not Cluster(home).is_running()


def check_dags(client):
    for dag_id in ("second", "first"):
        client.wait_for_dag(dag_id)
        client.unpause(dag_id)
    [scheduled] = client.wait_until(lambda: client.runs("first"), "the run that unpausing starts")
    client.wait_for_run("first", scheduled["dag_run_id"])
    with pytest.raises(RunFailed, match=r"(?s)task ask.*pair\.py.*ValueError: no luck"):
        client.wait_for_run("first", client.trigger("first", {"fail": True}))
    assert client.runs("second") == []

    client.wait_for_run("first", client.trigger("first", {"reason": "drift"}))
    [triggered] = client.wait_until(lambda: client.runs("second"), "the asset's run")
    assert client.wait_for_run("second", triggered["dag_run_id"])["run_type"] == "asset_triggered"
    assert "a mistake" in client.wait_until(client.import_errors, "the import error")["broken.py"]
    assert client.request("GET", "/dags")["total_entries"] == 2


def check_privacy(airflow, port, listening_before):
    def all_healthy():
        return airflow.client.request("GET", "/monitor/health")["triggerer"]["status"] == "healthy"

    airflow.client.wait_until(all_healthy, "the triggerer")
    sockets = sockets_of(airflow.services.processes(), listening_before)
    assert {tuple(each.laddr) for each in sockets if each.status == "LISTEN"} == {("127.0.0.1", port)}
    assert {each.raddr.ip for each in sockets if each.raddr} <= {"127.0.0.1"}

    assert httpx.get(f"{airflow.address}/api/v2/dags", trust_env=False).status_code == 401
    guest = airflow.client_for("guest")
    assert guest.runs("first")
    with pytest.raises(httpx.HTTPStatusError, match="403"):
        guest.trigger("first")
    files = list(airflow.folder.glob("*.json"))
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    logs = "".join(log.read_text() for log in airflow.folder.glob("logs/*.log"))
    assert not [
        secret for file in files for secret in json.loads(file.read_text()).values() if secret in logs
    ]
