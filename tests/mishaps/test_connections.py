"""An Airflow connection means what its provider says, and a failed lookup is not an absent connection.

Airflow takes over the logging of a Python that imports it, so it runs in one of its own.
"""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg2.extensions import parse_dsn

from tests.deployment.homes import run

pytestmark = pytest.mark.slow

VAULT = """
import json
from airflow.sdk.bases.secrets_backend import BaseSecretsBackend

secrets, down = {}, set()

class Vault(BaseSecretsBackend):
    def get_conn_value(self, conn_id, team_name=None):
        if conn_id in down:
            raise TimeoutError("s3cret")
        return json.dumps(secrets[conn_id]) if conn_id in secrets else None
"""
TASKS = '''
import json, os, types
import airflow, vault
from airflow.sdk.exceptions import ErrorType
from airflow.sdk.execution_time import comms, task_runner
from caseward.apps.airflow import tasks as orchestration
from caseward.alerts.sending import send_alerts

DATABASE, SLACK = json.loads(os.environ["CONNECTIONS"])
[process] = orchestration.sound_processes()
api = types.SimpleNamespace(error=ErrorType.CONNECTION_NOT_FOUND)
api.send = lambda message: comms.ErrorResponse(error=api.error)
task_runner.SUPERVISOR_COMMS = api

def task(name):
    """Prints how it ends. After a failure, it calls back as Airflow does."""
    try:
        with orchestration.task_store() as store:
            send_alerts(store, process, *orchestration.slack_settings())
        print("ENDED well")
    except Exception as error:
        print("ENDED", type(error).__name__, error)
        instance = types.SimpleNamespace(dag_id="dag", task_id=name, run_id="run", try_number=3)
        orchestration.report_failure(process, {"ti": instance, "exception": error})
'''


def fields_of(url, **extra):
    dsn = parse_dsn(url)
    fields = {"host": dsn["host"], "port": int(dsn["port"]), "login": dsn["user"], "schema": dsn["dbname"]}
    return {"conn_type": "postgres", **fields, "extra": extra}


@pytest.fixture
def worker(desk, slack, tmp_path):
    """Runs a script on a LocalExecutor whose secrets are in a vault. Returns how its tasks ended."""
    (tmp_path / "vault.py").write_text(VAULT)
    connections = [fields_of(desk.url), {"conn_type": "slackwebhook", "password": slack.url}]
    settings = {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__SECRETS__BACKEND": "vault.Vault",
        "CASEWARD_PROCESSES": str(desk.folder),
        "CONNECTIONS": json.dumps(connections),
    }

    def work(*lines, **variables):
        script = "\n".join([TASKS, *lines])
        printed = run(sys.executable, "-c", script, cwd=tmp_path, **settings | variables)
        assert not (tmp_path / ".caseward").exists()
        assert "s3cret" not in printed
        return [line.removeprefix("ENDED ") for line in printed.splitlines() if line.startswith("ENDED")]

    return work


def test_a_failed_lookup_of_the_store_is_retried_and_reported(worker, slack):
    vault_down, api_down, found, hidden = worker(
        "vault.secrets['caseward_slack'] = SLACK",
        "vault.down = {'caseward_db'}; task('a'); vault.down = set()",
        "api.error = ErrorType.API_SERVER_ERROR; task('b'); api.error = ErrorType.CONNECTION_NOT_FOUND",
        "vault.secrets['caseward_db'] = DATABASE; task('c')",
        "del vault.secrets['caseward_db']; task('d')",  # As when the API server's own lookup fails.
    )
    assert vault_down.startswith("Unreachable the lookup of the connection caseward_db failed (TimeoutError)")
    assert api_down.startswith("Unreachable the lookup of the connection caseward_db failed (API_SERVER")
    assert found == "well"
    assert hidden.startswith("Unreachable Airflow no longer finds the connection caseward_db")
    assert slack.titles == [f"tickets: the task {name} failed" for name in "abd"]


def test_an_alert_outlasts_a_vault_that_holds_the_webhook_too(worker, slack):
    ended = worker(
        "vault.secrets = {'caseward_db': DATABASE, 'caseward_slack': SLACK}",
        "vault.down = set(vault.secrets); task('a')",
        "vault.down = {'caseward_slack'}; task('b')",
        "vault.down = set(); task('c'); task('d')",
    )
    assert ended[1:] == ["well"] * 3
    assert slack.titles == ["tickets: the task a failed"]


def test_an_alert_takes_the_webhook_that_can_be_found(worker, desk, slack):
    desk.configure(alerts={"critical": {"connection": "on_call"}})
    down = "vault.down = {'caseward_db', 'caseward_slack', 'on_call'}"
    worker(down, "task('a')", CASEWARD_SLACK_WEBHOOK_URL=slack.url)
    assert slack.titles == ["tickets: the task a failed"]


def test_with_no_such_connection_the_environment_decides(worker, desk):
    assert worker("task('a')", CASEWARD_DATABASE_URL=desk.url) == ["well"]
    assert worker("print('ENDED', orchestration.database_url())") == ["None"]


def test_the_store_s_connection_keeps_its_extras(worker):
    given, misspelt = worker(
        "from airflow.providers.postgres.hooks.postgres import PostgresHook",
        "PostgresHook.get_aws_iam_token = lambda hook, connection: (connection.login, 'a token', 5433)",
        "extra = {'iam': True, 'aws_conn_id': 'aws', 'sslcrl': '/crl.pem', 'keepalives_idle': 60}",
        "vault.secrets['caseward_db'] = DATABASE | {'extra': extra}",
        "print('ENDED', orchestration.database_url())",
        "extra['sslmod'] = 'require'; task('a')",
    )
    wanted = {"password": "a token", "port": "5433", "sslcrl": "/crl.pem", "keepalives_idle": "60"}
    assert parse_dsn(given).items() >= wanted.items()
    assert "PostgreSQL has no option sslmod" in misspelt


def caseward_run(desk, tmp_path, connection, first="pass"):
    desk.configure(source={"sql": {"connection": "pais", "table": "log"}})
    variables = {"AIRFLOW_CONN_PAIS": json.dumps(connection), "CASEWARD_DATABASE_URL": desk.url}
    script = f"import sys; {first}; from caseward.apps.cli import main; main()"
    command = [sys.executable, "-c", script, "run", desk.file, "--json"]
    return run(*command, AIRFLOW_HOME=str(tmp_path), **variables)


def test_oracle_is_asked_for_its_service(desk, tmp_path):
    def first_packet(listener):
        with listener, listener.accept()[0] as client:
            received = b""
            while b"CONNECT_DATA" not in received:
                received += client.recv(4096)
            return received

    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(60)
    address = {"host": "127.0.0.1", "port": listener.getsockname()[1], "login": "u", "password": "s3@cr/et"}
    with ThreadPoolExecutor() as pool:
        packet = pool.submit(first_packet, listener)
        with pytest.raises(AssertionError, match="cannot be reached") as raised:
            caseward_run(
                desk, tmp_path, {"conn_type": "oracle", **address, "extra": {"service_name": "pais"}}
            )
    assert b"(SERVICE_NAME=pais)" in packet.result()
    assert "cr/et" not in str(raised.value)


@pytest.mark.parametrize("first", ["pass", "sys.modules['airflow'] = None"])
def test_without_the_provider_or_airflow_no_extra_is_dropped(desk, tmp_path, first):
    connection = {"conn_type": "snowflake", "login": "u", "extra": {"account": "acme"}}
    with pytest.raises(AssertionError, match=r"provider for 'snowflake' can apply \(account\)"):
        caseward_run(desk, tmp_path, connection, first)


def test_a_hook_leaves_standard_output_to_the_json(desk, tmp_path):
    desk.query("""CREATE TABLE public.log AS SELECT 'A' AS "case", 'New' AS activity, now() AS time""")
    printed = caseward_run(desk, tmp_path, fields_of(desk.url, cursor="dictcursor"))
    assert json.loads(printed)["stored"] == 1
