from contextlib import closing
from urllib.parse import quote

import psutil
import psycopg2
import pytest
import redis

from tests.builders import day
from tests.deployment.stack import Stack
from tests.desk import LEARNING, contents, query, tickets

pytestmark = pytest.mark.slow

DAILY, RETRAIN = "caseward_tickets_daily", "caseward_tickets_retrain"
BLOCKED = "SELECT pid FROM pg_locks WHERE NOT granted AND relation = 'deployments'::regclass"


def tasks_of(client, run):
    path = f"/dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'], safe='')}/taskInstances"
    return {task["task_id"]: task for task in client.request("GET", path)["task_instances"]}


def test_a_retraining_survives_the_loss_of_its_worker(project, desk, slack, tmp_path):
    log = tickets(days=30).to_csv(index=False)
    desk.configure(**LEARNING, schedule=None).deliver("log.csv", log)
    (project.folder / "include/processes/tickets.yaml").write_text(desk.file.read_text())
    (project.folder / "include/processes/inbox/log.csv").write_text(log)
    (tmp_path / "stack").mkdir()
    variables = {"TRAINERS": "2", "WORKER_SLOTS": "1", "CASEWARD_SLACK_WEBHOOK_URL": slack.url}
    variables["AIRFLOW_URL"] = "http://localhost:8080/flow"

    with Stack(project, tmp_path / "stack", **variables) as stack:
        stack.up()
        client, containers = stack.client, stack.containers
        url = containers["worker-1"].environment["CASEWARD_DATABASE_URL"]
        client.wait_for_dag(DAILY)
        client.wait_for_dag(RETRAIN)

        # The lock stops `deploy` after it has replaced the fit, and before it commits.
        with closing(psycopg2.connect(url)) as blocker:
            blocker.cursor().execute("LOCK caseward.deployments IN SHARE MODE")
            client.unpause(DAILY)
            daily = client.trigger(DAILY, {"as_of": day(20).isoformat()})
            client.wait_until(lambda: query(url, BLOCKED), "the deployment to begin")
            [victim] = [each for each in containers.values() if any(each.folder.glob("logs/*/*/*=deploy"))]
            assert victim.name.startswith("trainer")
            stack.lose(victim)
        assert query(url, "SELECT count(*) FROM deployments") == [(0,)]

        stack.wait_until_healthy(*(each for each in containers.values() if "healthcheck" in each.service))
        [started] = client.runs(RETRAIN)
        retraining = tasks_of(client, client.wait_for_run(RETRAIN, started["dag_run_id"]))
        assert retraining["deploy"]["try_number"] >= 2
        assert {task["queue"] for task in retraining.values()} == {"retraining"}
        assert {task["queue"] for task in tasks_of(client, client.wait_for_run(DAILY, daily)).values()} == {
            "default"
        }
        assert slack.titles == ["tickets: version 1 is live"]

        desk.run(20)
        assert contents(url, "tickets") == desk.contents()
        assert desk.contents()["predictions"]
        for table in ("fits", "deployments"):
            assert query(url, f"SELECT count(*) FROM {table}") == [(1,)]
        assert client.import_errors() == {}
        assert client.request("GET", "/plugins/importErrors")["import_errors"] == []

        sockets = [each for container in containers.values() for each in container.connections()]
        listening = {tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}
        assert listening == {("127.0.0.1", port) for port in stack.ports.values()}
        assert client.http.get("/api/v2/dags", headers={"Authorization": ""}).status_code == 401
        with pytest.raises(redis.AuthenticationError):
            redis.Redis("127.0.0.1", stack.ports[6379], retry=None).ping()
        with pytest.raises(psycopg2.OperationalError, match="permission denied"):
            psycopg2.connect(url, dbname="airflow")
