"""How long each page takes to answer, through Airflow's API server and its login, on a large store.

    .venv/bin/python benchmarks/pages.py FOLDER

FOLDER keeps the store, which takes 3.5 GB, so that a second measurement need not fill it again.
"""

import re
import socket
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import yaml

from caseward.apps.demo.local_airflow import LocalAirflow
from caseward.apps.demo.service_desk import simulate
from caseward.db.connection import Store
from caseward.db.embedded import Cluster
from caseward.engine.day import run_day
from caseward.events.sources import ingest
from caseward.process import load_process

ROOT = Path(__file__).parents[1]
NOW, DAY = datetime(2026, 6, 30, tzinfo=UTC), timedelta(days=1)
SIZES = {"cases": 500_000, "open": 50_000, "events_each": 10, "days": 730, "scorings": 30, "bad": 100_000}
REPEATS = 9
PAGES = {
    "Overview": "",
    "Process": "large",
    "Incident": "large/incidents/1",
    "Models": "large/models",
    "Cases at risk": "large/cases",
    "Cases, searched": "large/cases?text=network&group=all",
    "Cases, page 500": "large/cases?page=500",
    "One case": "large/case?id=L20000",
    "Data quality": "large/quality",
    "CSV of all open cases": "large/cases.csv?group=all",
}
# The latest cases are the open ones.
FILL = """
INSERT INTO cases
SELECT %(target)s, 'L' || n, began, began + interval '1 hour', 'In Progress', %(events_each)s, ended, ended,
    CASE WHEN ended IS NOT NULL THEN random() < 0.3 END
FROM generate_series(%(cases)s, 1, -1) n,
    LATERAL (SELECT %(now)s - interval '1 hour' - n * interval '1 day' * %(days)s / %(cases)s) b (began),
    LATERAL (SELECT CASE WHEN n > %(open)s THEN began + interval '1 hour' END) e (ended);

INSERT INTO events (time, batch_id, line, process_id, key, case_id, activity, attributes)
SELECT started_at + step * interval '6 minutes', 1, step, %(process)s,
    lpad(substr(case_id, 2) || lpad(step::text, 2, '0'), 32, '0')::uuid, case_id, 'In Progress',
    '{"team": "network", "priority": "low"}'
FROM cases, generate_series(1, %(events_each)s) step WHERE case_id LIKE 'L%%';

WITH made AS (
    INSERT INTO scorings (target_id, as_of, revision, fingerprint, version)
    SELECT id, clock - back * interval '1 day', 0, fingerprint, (SELECT max(version) FROM deployments)
    FROM targets, generate_series(%(scorings)s - 1, 0, -1) back ORDER BY back DESC RETURNING id
)
INSERT INTO predictions (scoring_id, value, position, certain, case_id, predicted, reasons)
SELECT id, value, 9, false, 'L' || n, to_jsonb(value > 0.7), jsonb_build_array(
    'team is ' || (ARRAY['network', 'accounts', 'applications'])[1 + n %% 3],
    'no event for ' || n %% 40 || 'h', 'priority is low')
FROM (SELECT id, n, random() AS value FROM made, generate_series(1, %(open)s) n) drawn;

INSERT INTO case_details (process_id, case_id, attributes)
SELECT %(process)s, 'L' || n, jsonb_build_object(
    'team', (ARRAY['network', 'accounts', 'applications'])[1 + n %% 3], 'priority', 'low', 'category', n %% 9)
FROM generate_series(1, %(open)s) n;

INSERT INTO quarantine (process_id, batch_id, key, line, reason, content)
SELECT %(process)s, 1, md5(n::text), n, 'the time is empty', json_build_object('ticket', n, 'state', 'New')
FROM generate_series(1, %(bad)s) n;

ANALYZE
"""


def fill(store: Store, folder: Path) -> None:
    """Models and an incident come from real runs on a small log, and the bulk from SQL."""
    (folder / "inbox").mkdir(parents=True)
    settings = {
        "name": "large",
        "columns": {"case": "ticket", "activity": "state", "time": "updated_at"},
        "complete": {"activities": ["Closed"]},
        "predict": {"duration": {"over": "3d", "until": ["Resolved"]}},
        "features": {"case": ["category"], "event": ["priority", "team"]},
    }
    (folder / "large.yaml").write_text(yaml.safe_dump(settings))
    process = load_process(folder / "large.yaml")
    simulate(NOW - 120 * DAY, NOW, NOW - 20 * DAY).to_csv(folder / "inbox/log.csv", index=False)
    ingest(store, process, NOW - 120 * DAY)
    for weeks in range(10, -1, -1):
        run_day(store, process, NOW - 7 * weeks * DAY)
    with store.changing(process.name, process.target) as tx:
        tx.execute(FILL, now=NOW, **SIZES)


def measure(airflow: LocalAirflow, postgres: psutil.Process) -> None:
    """CPU time is the API server's and PostgreSQL's together. Other work on the machine hardly changes it."""
    servers = [each for each in airflow.services.processes() if re.search("api.server", str(each.cmdline()))]

    def cpu_seconds() -> float:
        time.sleep(0.3)  # until the last request's database process has ended
        return sum(sum(each.cpu_times()[:4]) for each in (*servers, postgres))

    def milliseconds(path: str) -> float:
        start = time.perf_counter()
        airflow.client.http.get(f"/caseward/{path}").raise_for_status()
        return 1000 * (time.perf_counter() - start)

    print(f"The first request, which loads the pages: {milliseconds(''):,.0f} ms")
    print("| Page | Median, ms | Slowest, ms | Mean CPU, ms |\n|---|---|---|---|")
    for name, path in PAGES.items():
        before = cpu_seconds()
        times = [milliseconds(path) for _ in range(REPEATS)]
        cpu = 1000 * (cpu_seconds() - before) / REPEATS
        print(f"| {name} | {statistics.median(times):,.0f} | {max(times):,.0f} | {cpu:,.0f} |")


def main(home: Path) -> None:
    folder, cluster = home / "processes", Cluster(home)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    try:
        variables = {"CASEWARD_PROCESSES": str(folder), "CASEWARD_DATABASE_URL": cluster.url()}
        with Store(cluster.url()) as store:
            if not folder.exists():
                fill(store, folder)
            with store.reading("large") as tx:
                postgres = psutil.Process(tx.value("SELECT pg_backend_pid()")).parent()
        with LocalAirflow(home, port, home / "no dags", ROOT / "plugins", variables) as airflow:
            measure(airflow, postgres)
    finally:
        cluster.stop()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
