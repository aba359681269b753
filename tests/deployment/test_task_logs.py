"""What tasks say, and where their links lead when Airflow is served under a path. Airflow is not started."""

import shutil
import sys

import yaml

from tests.deployment.conftest import ROOT
from tests.deployment.homes import add_process, run

SCRIPT = """
from contextlib import nullcontext, suppress
from datetime import timedelta
from unittest.mock import Mock, patch

from airflow.sdk import DAG
from airflow.sdk.exceptions import AirflowSkipException
from caseward.apps.airflow import tasks

tasks.log.info = lambda text, *values: print(text % values)
tasks.task_store = nullcontext
import caseward_respond as respond

respond.ApprovalOperator.execute = respond.TriggerDagRunOperator.execute = Mock()
respond.dag = lambda **settings: lambda wire: wire
with DAG("respond") as dag:
    respond.respond_dag(respond.process)

approval = dag.get_task("ask_for_approval")
response = Mock(scenario="outage", plan="retrain", evidence="", incident_id=7, timeout=timedelta(1))
with patch("caseward.scenarios.responses.approval.ask", return_value=(respond.process, response)):
    approval.execute({"run_id": "run"})
print(approval.body)

facts = {"process": "tickets", "target": "default", "scenario": "outage", "incident": 7}
[run] = dag.get_task("dags_to_start").python_callable({"default": {"dag": "repair", "id": 1, "conf": facts}})
respond.ResponseDagRun(task_id="start", **run).execute({})
with suppress(AirflowSkipException):
    dag.get_task("start_retraining").python_callable({})
with patch("caseward.engine.tracking.log_versions", return_value=2), DAG("tracking"):
    tasks.mlflow_task(respond.process).operator.python_callable()
"""


def test_tasks_say_what_they_did_and_link_to_pages_under_airflows_path(tmp_path):
    shutil.copy(ROOT / "dags/caseward_respond.py", tmp_path)
    add_process(tmp_path, "tickets", scenarios="tickets.scenarios.yaml")
    response = {"action": "start_dag", "dag": "repair"}
    scenario = {"name": "outage", "description": "An outage.", "response": response}
    scenario["estimates"] = [{"feature": "amount", "mean": {"low": 0, "high": 1}}]
    (tmp_path / "include/processes/tickets.scenarios.yaml").write_text(yaml.safe_dump([scenario]))
    variables = {"AIRFLOW_HOME": str(tmp_path), "AIRFLOW__API__BASE_URL": "https://example.org/flow/"}
    variables["PYTHONPATH"] = str(ROOT / "include")
    printed = run(sys.executable, "-c", SCRIPT, cwd=tmp_path, **variables)

    assert "[The incident and its evidence](/flow/caseward/tickets/incidents/7)" in printed
    for sentence, page in {
        "needs approval: retrain": "/incidents/7",
        "ask to start repair": "",
        "repair is started, as the response to outage": ".default/incidents/7",
        "skipped, as the response asks for no retraining now": "",
        "logged to MLflow, as it lacked them: 2": "/models",
    }.items():
        assert f"{sentence}. See https://example.org/flow/caseward/tickets{page}\n" in printed
