"""What the demo shows: months of history, then today's runs under Airflow."""

from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from caseward.demo import service_desk
from caseward.demo.airflow_client import AirflowClient
from caseward.process import Process
from caseward.steps.ingest import ingest
from caseward.steps.run import run_day
from caseward.store import outbox, retrainings
from caseward.store.connection import Store

EXAMPLE = "service_desk"
PRELOAD = ("caseward.steps.run", "caseward.steps.ingest", "great_expectations")
"""Tasks are forked from the scheduler, so what it has imported costs them nothing."""
DAY = timedelta(days=1)
HISTORY, CHANGE, LAST_RUN, FUTURE = -120 * DAY, -20 * DAY, -28 * DAY, 60 * DAY


def prepare(store: Store, process: Process, now: datetime) -> None:
    """Gives the example a past, and leaves its latest weeks in the inbox for Airflow to find."""
    inbox = process.folder / Path(process.source.files).parent
    with store.reading(process.name) as tx:
        # Simulated tickets must never mix with a log that the user has put in their place.
        if tx.state.clock or any(not path.name.startswith("simulated") for path in inbox.glob("*")):
            return
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    log = service_desk.simulate(today + HISTORY, today + FUTURE, today + CHANGE)
    past = log["updated_at"] <= today + LAST_RUN
    inbox.mkdir(parents=True, exist_ok=True)
    (inbox / "simulated-latest.csv").unlink(missing_ok=True)
    log[past].to_csv(inbox / "simulated-history.csv", index=False)
    ingest(store, process, today + HISTORY)
    for weeks_before in range(8, -1, -1):
        run_day(store, process, today + LAST_RUN - weeks_before * 7 * DAY, webhook_url=None)
    log[~past].to_csv(inbox / "simulated-latest.csv", index=False)


def run_today(client: AirflowClient, store: Store, process: Process, say: Callable[[str], None]) -> None:
    daily, retrain = f"caseward_{process.name}_daily", f"caseward_{process.name}_retrain"
    client.wait_for_dag(daily)
    client.wait_for_dag(retrain)
    with store.reading(process.name) as tx:
        earlier_alerts = len(outbox.list_alerts(tx))
    earlier_retrains = len(client.runs(retrain))

    run = client.trigger(daily)
    client.unpause(daily)
    client.wait_for_run(daily, run)
    say(f"{daily} is green.")
    with store.reading(process.name) as tx:
        due = retrainings.open_retraining_id(tx)
    if due or client.runs(retrain)[earlier_retrains:]:
        started = client.wait_until(lambda: client.runs(retrain)[earlier_retrains:], f"{retrain} to start")
        client.wait_for_run(retrain, started[0]["dag_run_id"])
        say(f"{retrain} is green.")
    with store.reading(process.name) as tx:
        for alert in outbox.list_alerts(tx)[earlier_alerts:]:
            say(f"Alert for {process.name}: {alert['title']}")
