"""Against the real Prometheus, with the manual's configuration, and the real MLflow."""

import os
import shutil
import subprocess
from contextlib import ExitStack, suppress
from threading import Thread

import httpx
import pytest
import uvicorn

from caseward.db.embedded.binaries import from_conda_forge
from caseward.engine.day import retrain
from caseward.engine.decision import request_by_hand
from caseward.engine.tracking import DEFAULTS, log_versions
from caseward.errors import Unreachable, UserError
from caseward.models.deployments import promote
from tests.docs.manual import ROOT, blocks
from tests.service.conftest import SETTINGS, TOKEN, TRAINED, free_port, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def prometheus(tmp_path):
    try:
        return (
            from_conda_forge("Prometheus", ["prometheus >=2.34"], tmp_path / "conda/env") / "bin/prometheus"
        )
    except UserError as error:
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no Prometheus: {error.__cause__}")


def test_prometheus_scrapes_the_service_and_its_rules_fire(live, client, prometheus, tmp_path):
    live.run(TRAINED + 1)
    client.get("cases/T300")
    port, address = free_port(), f"127.0.0.1:{free_port()}"
    [shown] = blocks(ROOT / "docs/integrations.md", "text")
    often = "global: {scrape_interval: 500ms, evaluation_interval: 200ms}\n"
    (tmp_path / "prometheus.yml").write_text(often + shown.replace("localhost:8000", f"127.0.0.1:{port}"))
    (tmp_path / "token").write_text(TOKEN)
    shutil.copy(ROOT / "docs/prometheus-rules.yml", tmp_path)

    def query(expression):
        with suppress(httpx.HTTPError):
            answer = httpx.get(
                f"http://{address}/api/v1/query", params={"query": expression}, trust_env=False
            )
            return answer.raise_for_status().json()["data"]["result"]

    with ExitStack() as stack:
        server = uvicorn.Server(uvicorn.Config(client.app, port=port, log_config=None))
        Thread(target=server.run, daemon=True).start()
        stack.callback(setattr, server, "should_exit", True)
        command = [prometheus, f"--web.listen-address={address}"]
        stack.callback(stack.enter_context(subprocess.Popen(command, cwd=tmp_path)).kill)

        wait_until(lambda: len(query("ALERTS{alertstate='firing'}") or ()) >= 2)
        firing = {each["metric"]["alertname"] for each in query("ALERTS{alertstate='firing'}")}
        assert firing >= {"CasewardRunsHaveStopped", "CasewardEventsAreStale"}
        for expression, value in {
            "caseward_model_version{target='late'}": 1,
            "caseward_open_cases{target='late', group='all'}": live.status["open_cases"],
            "caseward_model_score{target='late', metric='auc'} > bool 0.5": 1,
            "count(caseward_accuracy{target='late', kind='estimated'})": 1,
            "caseward_request_duration_seconds_count{route='predict_case', status='200'}": 1,
        }.items():
            assert [float(each["value"][1]) for each in query(expression)] == [value], expression


def test_each_version_is_one_run_in_mlflow_even_after_an_outage(live, tmp_path, monkeypatch):
    for name, value in (DEFAULTS | {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    late = live.configure(**SETTINGS, mlflow=True).process.with_target("late")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://user:secret@127.0.0.1:{free_port()}")
    with pytest.raises(Unreachable, match=r"^MLflow failed \(\w+\); the next run"):
        log_versions(live.store, late)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    assert log_versions(live.store, late) == 3
    retrain(live.store, late, request_by_hand(live.store, late, "again", "test"))
    promote(live.store, late, "test")
    assert [log_versions(live.store, late) for _ in range(2)] == [1, 0]

    from mlflow import MlflowClient

    mlflow = MlflowClient()
    experiment = mlflow.get_experiment_by_name("caseward/tickets").experiment_id
    runs = {run.info.run_name: run.data for run in mlflow.search_runs([experiment])}
    assert [runs[f"tickets.late version {n}"].tags["caseward.live"] for n in (1, 2)] == ["false", "true"]
    [(scores,)] = live.query("SELECT scores FROM report_models WHERE target = 'eta'")
    assert runs["tickets.eta version 1"].metrics == pytest.approx(scores)
    assert runs["tickets.eta version 1"].params["update.window"] == "100"
