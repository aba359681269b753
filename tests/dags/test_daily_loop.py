import io
import json
import os
import subprocess
import sys
import zipfile
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from caseward.apps.demo.airflow_client import RunFailed
from caseward.db.connection import Store
from caseward.engine.day import run_day
from caseward.events.sources import ingest
from caseward.process import load_process
from tests.builders import day
from tests.desk import contents, query, tickets

pytestmark = pytest.mark.slow
THIN = {"2016-10-10", "2016-12-05", "2017-01-30"}
"""Runs that find a handful of events, like those before and after them. Airflow would do nothing new."""


def run_without_airflow(site, name, as_of):
    process = load_process(site.folder / f"{name}.yaml")
    with Store(site.url) as store:
        ingest(store, process, as_of)
        run_day(store, process, as_of)


def test_a_broken_process_file_is_an_import_error_and_the_others_load(site):
    site.client.wait_for_dag("caseward_tickets_daily")
    [(file, message)] = site.client.wait_until(site.client.import_errors, "an import error").items()
    assert file == "caseward_process_files.py"
    assert "broken.yaml, line" in message and "unknown key 'updat'; did you mean 'update'?" in message


def test_a_deployment_a_held_batch_and_a_failed_task_each_reach_slack(site):
    site.deliver("tickets", "log.csv", tickets(days=30).to_csv(index=False))
    site.deliver("tickets", "bad.csv", "case,activity,time\nA,New,never\n")
    assert site.run_day("tickets", day(20))["run_type"] == "asset_triggered"

    before = contents(site.url, "tickets")
    assert site.run_day("tickets", day(20)) is None
    assert contents(site.url, "tickets") == before

    # Of the two daily runs and the deployment, only the last stored predictions.
    [asset] = site.client.request(
        "GET", "/assets?name_pattern=caseward_tickets_predictions&only_active=false"
    )["assets"]
    events = site.client.request("GET", f"/assets/events?asset_id={asset['id']}")["asset_events"]
    assert [each["extra"] for each in events] == [{"as_of": day(20).isoformat(), "models": {"default": 1}}]

    site.run("tickets", "retrain", strategy="non_cumulative", window="100")
    made = query(site.url, "SELECT strategy, cases, reason FROM report_models WHERE process = 'tickets'")
    assert ("non_cumulative", 100, "by hand: admin") in made

    with pytest.raises(RunFailed, match=r"(?s)task select.*\.py:\d+ in .*'soon' is not a span"):
        site.run("tickets", "retrain", window="soon")
    site.client.wait_until(lambda: len(site.titles("tickets")) == 4, "the failure's alert", timeout=30)
    assert site.titles("tickets") == [
        "tickets: bad.csv was held, and none of it was stored",
        "tickets: version 1 is live",
        "tickets: version 2 is live",
        "tickets: the task select failed",
    ]
    logs = [path for path in (site.airflow.folder / "logs").rglob("*") if path.is_file()]
    assert logs and not any("secret-token" in path.read_text() for path in logs)
    written = "".join(path.read_text() for path in logs)
    assert f"Of its 1 rows: 0 good, 1 bad. See {site.airflow.address}/caseward/tickets/quality" in written
    assert "it made version 2, which is live" in written and "Returned value was" not in written
    assert query(site.url, "SELECT DISTINCT timezone FROM schedules") == [("Europe/Madrid",)]


def test_the_incident_log_in_pieces_gives_the_store_of_a_replay(site, public_logs, database_url, tmp_path):
    archive, every = public_logs / "real/incident_event_log.zip", timedelta(days=56)
    text = zipfile.ZipFile(archive).read("incident_event_log.csv")
    log = pd.read_csv(io.BytesIO(text), dtype=str, keep_default_na=False)
    log = log[log["number"].str[-1].isin(["0", "5"])]  # tests/events loads all of it.
    times = pd.to_datetime(log["sys_updated_at"], format="%d/%m/%Y %H:%M", utc=True)

    as_of = datetime(2016, 2, 29, tzinfo=UTC)
    while as_of < times.max():
        before, as_of = as_of, min(as_of + every, times.max().ceil("D").to_pydatetime())
        # Each piece overlaps the one before by a day, as exports do.
        piece = log[times.between(before - timedelta(days=1), as_of)]
        site.deliver("incidents", f"{as_of:%Y-%m-%d}.csv", piece.to_csv(index=False))
        if f"{as_of:%Y-%m-%d}" in THIN:
            run_without_airflow(site, "incidents", as_of)
        else:
            site.run_day("incidents", as_of)

    stored = contents(site.url, "incidents")
    assert (len(stored["events"]), len(stored["cases"])) == (len(log), log["number"].nunique())
    # The export all but ends in June, and what little follows is not learned from.
    assert len(stored["models"]) >= 2
    assert any("events are missing" in title for title in site.titles("incidents"))
    assert all(
        f"version {version} is " in json.dumps(site.slack.messages) for version, *_ in stored["models"]
    )

    log.to_csv(whole := tmp_path / "log.csv", index=False)
    replay = ["replay", site.folder / "incidents.yaml", whole, "--every", "56d"]
    command = [sys.executable, "-c", "from caseward.apps.cli import main; main()", *replay]
    subprocess.run(command, env=os.environ | {"CASEWARD_DATABASE_URL": database_url}, check=True)
    replayed = contents(database_url, "incidents")
    assert [part for part in stored if replayed[part] != stored[part]] == []
