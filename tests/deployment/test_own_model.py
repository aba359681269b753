"""docs/own-model.md, followed in a second environment and an empty folder, with a DAG on the new asset."""

import json
import os
import re
import subprocess
from contextlib import closing

import pytest

from caseward.apps.demo.airflow_client import AirflowClient
from caseward.apps.demo.service_desk import simulate
from tests.builders import day
from tests.deployment.homes import run
from tests.deployment.test_installing import Elsewhere
from tests.docs.manual import ROOT, blocks, script
from tests.service.conftest import free_port

pytestmark = pytest.mark.slow
PAGE = ROOT / "docs/own-model.md"
CONSUMER = """
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset

with DAG("consumer", schedule=[Asset("caseward_tickets_predictions")], is_paused_upon_creation=False):
    EmptyOperator(task_id="read")
"""


def test_one_page_leads_from_a_notebook_to_a_live_model(tmp_path):
    elsewhere, project = Elsewhere(tmp_path), tmp_path / "project"
    elsewhere.install(f"{elsewhere.wheel}[airflow]")
    (processes := project / "include/processes").mkdir(parents=True)
    simulate(day(0), day(30), change=day(99)).to_csv(project / "tickets.csv", index=False)
    (module, notebook), [settings] = blocks(PAGE, "python"), blocks(PAGE, "yaml")
    (processes / "desk.py").write_text(module)
    (processes / "tickets.yaml").write_text(settings)
    assert "desk:handovers" in run(elsewhere.python, "-c", notebook, cwd=project)

    *steps, demo = script(PAGE)
    path = f"{elsewhere.venv / 'bin'}:{os.environ['PATH']}"
    run("sh", "-ec", "\n".join(steps), cwd=project, PATH=path)
    (project / "dags/consumer.py").write_text(CONSUMER)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("CASEWARD_")}
    command, variables = [*demo.split(), "--port", str(free_port())], variables | {"PATH": path}
    with subprocess.Popen(command, cwd=project, env=variables, stdout=subprocess.PIPE, text=True) as program:
        try:
            said = ""
            while "Serving until Ctrl-C" not in said:
                said += (line := program.stdout.readline())
                assert line, said
            [version] = json.loads(run(elsewhere.caseward, "models", "tickets", "--json", cwd=project))
            assert version["deployed"] and version["settings"]["model"]["estimator"] == "desk:linear_model"
            login = re.search(r"Airflow: (\S+) +user: (\S+) +password: (\S+)", said).groups()
            with closing((client := AirflowClient(*login, lambda: None)).http):
                client.log_in()
                assert client.wait_until(lambda: client.runs("consumer"), "the DAG on the asset")
                header, url = re.search(r'curl -H "Authorization: (.+)" (\S+)', said).groups()
                assert (
                    client.http.get(url, headers={"Authorization": header}).json()["predictions"][0]["model"]
                    == 1
                )
        finally:
            program.terminate()
