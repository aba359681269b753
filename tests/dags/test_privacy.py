"""The local Airflow is for its owner alone."""

import json

import httpx
import pytest

from caseward.apps.demo.local_airflow import LocalAirflow
from caseward.errors import UserError
from tests.service.conftest import free_port
from tests.sockets import sockets_of

pytestmark = pytest.mark.slow
DAG = "caseward_tickets_daily"


def test_it_has_one_port_and_speaks_to_no_other_host(site):
    def all_healthy():
        return site.client.request("GET", "/monitor/health")["triggerer"]["status"] == "healthy"

    site.client.wait_until(all_healthy, "the triggerer")
    sockets = sockets_of(site.airflow.services.processes(), site.listening_before)
    listeners = {tuple(each.laddr) for each in sockets if each.status == "LISTEN"}
    assert listeners == {("127.0.0.1", site.client.http.base_url.port)}
    assert {each.raddr.ip for each in sockets if each.raddr} <= {"127.0.0.1"}


def test_a_stranger_gets_nothing_and_a_viewer_only_reads(site):
    assert httpx.get(f"{site.airflow.address}/api/v2/dags", trust_env=False).status_code == 401
    guest = site.airflow.client_for("guest")
    guest.wait_for_dag(DAG)
    assert len(guest.runs(DAG)) == len(site.client.runs(DAG))
    with pytest.raises(httpx.HTTPStatusError, match="403"):
        guest.trigger(DAG)


def test_its_secrets_are_in_private_files_and_in_no_log(site):
    files = list(site.airflow.folder.glob("*.json"))
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    logs = "".join(log.read_text() for log in site.airflow.folder.glob("logs/*.log"))
    secrets = [secret for file in files for secret in json.loads(file.read_text()).values()]
    assert [secret for secret in secrets if secret in logs] == []


def test_a_second_airflow_in_its_home_is_refused(site):
    with pytest.raises(UserError, match="already running"):
        LocalAirflow(site.airflow.home, free_port(), site.folder, site.folder, {}).__enter__()
