"""The plugin in a real API server with FAB, served under a path, with no scheduler beside it."""

import re
import socket
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import pytest
import yaml
from psycopg2.extensions import parse_dsn

from caseward.apps.demo.airflow_client import AirflowClient
from caseward.apps.demo.airflow_settings import airflow_variables, inherited_environment
from caseward.apps.demo.services import Services
from tests.builders import settings_with

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent
ROLES = ("admin", "operator", "viewer")


@pytest.fixture
def clients(tmp_path, busy_desk):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"http://127.0.0.1:{port}/flow"
    settings = {
        "API__PORT": str(port),
        "API__BASE_URL": address,
        "CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager",
        "CORE__PLUGINS_FOLDER": str(HERE.parents[1] / "plugins"),
    }
    ours = {"CASEWARD_PROCESSES": str(busy_desk.folder), "CASEWARD_HOME": str(tmp_path / "home")}
    variables = inherited_environment() | airflow_variables(tmp_path, settings) | ours
    services = Services(tmp_path, variables)
    with ExitStack() as cleanup:
        cleanup.callback(services.stop)
        services.run("migration", [sys.executable, "-P", str(HERE / "fab_users.py")])
        services.start("api-server", [sys.executable, "-P", "-m", "airflow", "api-server", "--apps", "core"])
        found = {name: AirflowClient(address, name, "password", services.check) for name in (*ROLES, None)}

        def answers():
            with suppress(httpx.TransportError):
                return found[None].request("GET", "/version")

        found[None].wait_until(answers, "the API server")
        for name, client in found.items():
            cleanup.enter_context(closing(client.http))
            if name:
                client.log_in()
        yield found


def test_airflow_s_login_roles_and_connections_govern_the_pages(clients, busy_desk, slack, tmp_path):
    (busy_desk.folder / "payroll.yaml").write_text(yaml.safe_dump(settings_with(name="payroll")))
    dsn = parse_dsn(busy_desk.url)
    database = {"host": dsn["host"], "port": int(dsn["port"]), "login": dsn["user"], "schema": dsn["dbname"]}
    for connection in (
        {"connection_id": "caseward_db", "conn_type": "postgres", **database},
        {"connection_id": "caseward_slack", "conn_type": "slackwebhook", "password": slack.url},
    ):
        clients["admin"].request("POST", "/connections", json=connection)
    admin, user, viewer, stranger = (client.http for client in clients.values())

    for headers in ({}, {"Cookie": "_token=outdated"}):
        login = stranger.get("/caseward/tickets/incidents/1", headers=headers, follow_redirects=True).url
        assert (login.path.rstrip("/"), login.params["next"]) == (
            "/flow/auth/login",
            "/flow/caseward/tickets/incidents/1",
        )

    token = re.search(r'name="csrf_token"[^>]* value="([^"]+)"', stranger.get(login).text)[1]
    form = {"username": "viewer", "password": "password", "csrf_token": token}
    page = stranger.post(login, data=form, follow_redirects=True)
    assert (page.status_code, page.url.path) == (200, "/flow/caseward/tickets/incidents/1")
    assert "Which scenario" in page.text and 'method="post"' not in page.text

    assert "payroll" in admin.get("/caseward/").text
    assert admin.get("/caseward", follow_redirects=True).url.path == "/flow/caseward/"
    assert [admin.get(path).status_code for path in ("/casewards", "/dags/caseward")] == [200, 200]
    overview = viewer.get("/caseward/").text
    assert ("payroll" in overview, 'href="/flow/caseward/tickets"' in overview) == (False, True)
    assert [each.get("/caseward/payroll/cases").status_code for each in (admin, viewer)] == [200, 404]
    assert "Roll back" not in viewer.get("/caseward/tickets/models").raise_for_status().text

    token = re.search(r'name="token" value="(\w+)"', user.get("/caseward/tickets/models").text)[1]
    form = {"token": token, "version": 1}
    assert viewer.post("/caseward/tickets/rollback", data=form).status_code == 403
    assert (
        "Version 1 is live" in user.post("/caseward/tickets/rollback", data=form, follow_redirects=True).text
    )
    clients["admin"].wait_until(
        lambda: [t for t in slack.titles if t.endswith("by operator")], "the alert", 60
    )
    assert not (tmp_path / "home").exists()
