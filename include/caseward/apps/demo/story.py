"""What the demo shows: months of history, then today's runs under Airflow."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd

from caseward.alerts import outbox
from caseward.alerts.sending import send_alerts
from caseward.alerts.summary import SUMMARY
from caseward.apps.demo import churn, service_desk
from caseward.apps.demo.airflow_client import AirflowClient
from caseward.db.connection import Store
from caseward.engine.day import run_day
from caseward.engine.decision import pending
from caseward.events.sources import ingest
from caseward.process import Process
from caseward.scenarios.responses.store import in_state

PRELOAD = (
    "caseward.alerts.sending",
    "caseward.apps.airflow.reports",
    "caseward.db.airflow_connection",
    "caseward.db.ownership",
    "caseward.engine.day",
    "caseward.events.sources",
)
"""Tasks are forked from the scheduler, so what it has imported costs them nothing."""
DAY = timedelta(days=1)
Say = Callable[[str], None]


@dataclass(frozen=True)
class Example:
    """Days are counted from today. The log runs on for two months, so later runs find new events."""

    simulate: Callable[[Callable[[int], datetime]], pd.DataFrame]
    past_runs: range


EXAMPLES = {
    # The network team slowed down three weeks ago, and the model is still catching up.
    "service_desk": Example(
        lambda day: service_desk.simulate(day(-130), day(60), change=day(-24)), range(-98, -7, 2)
    ),
    # The shop's own campaign is past. Today's run is the first to see the competitor's.
    "churn": Example(
        lambda day: churn.simulate((day(-140), day(60)), [(day(-84), day(-70))], [(day(-10), day(20))]),
        range(-100, -9, 3),
    ),
}


def prepare(store: Store, process: Process, now: datetime) -> bool:
    """Gives an example its past, and leaves the rest in the inbox. Returns whether its data is simulated."""
    if process.name not in EXAMPLES or not process.source.files:
        return False
    example, inbox = EXAMPLES[process.name], process.folder / Path(process.source.files).parent
    with store.reading(process.name) as tx:
        clock = tx.state.clock
    begun = list(inbox.glob("simulated-history-*.csv"))
    # Simulated cases must never mix with a log that the user has put in their place.
    if (clock and not begun) or any(not path.name.startswith("simulated") for path in inbox.glob("*")):
        return False
    if clock and (inbox / "simulated-latest.csv").exists():
        return True

    # A start that was interrupted goes on with the log of its own day.
    date = begun[0].stem.removeprefix("simulated-history-") if clock else f"{now:%Y-%m-%d}"
    today = datetime.fromisoformat(date).replace(tzinfo=UTC)
    log = example.simulate(lambda days: today + days * DAY)
    times = [today + n * DAY for n in example.past_runs]
    past = log[process.columns.time] <= times[-1]
    if not clock:
        for path in inbox.glob("simulated*"):
            path.unlink()
        inbox.mkdir(parents=True, exist_ok=True)
        log[past].to_csv(inbox / f"simulated-history-{date}.csv", index=False)
        ingest(store, process, times[0])
    for time in times:
        if not clock or time >= clock:
            run_day(store, process, time)
            send_alerts(store, process, webhook_url=None)
    log[~past].to_csv(inbox / "simulated-latest.csv", index=False)
    return True


class Today:
    """One process's runs under Airflow. They start at once, so that several processes run side by side."""

    def __init__(self, client: AirflowClient, store: Store, process: Process) -> None:
        self._client, self._store, self._process, self._name = client, store, process, process.name
        self._daily, self._retrain, self._respond = (
            f"caseward_{process.name}_{kind}" for kind in ("daily", "retrain", "respond")
        )
        for dag in (self._daily, self._retrain, self._respond):
            client.wait_for_dag(dag)
        with store.reading(process.name) as tx:
            self._earlier_alerts = len(outbox.list_alerts(tx))
        self._earlier_retrains = len(client.runs(self._retrain))
        self._run = client.trigger(self._daily)
        client.unpause(self._daily)

    def follow(self, say: Say) -> None:
        self._client.wait_for_run(self._daily, self._run)
        say(f"{self._daily} is green.")
        self._follow_retraining(say)
        with self._store.reading(self._name) as tx:
            alerts = outbox.list_alerts(tx)
            waiting = any(in_state(tx.on(name), "waiting") for name in self._process.targets)
        for alert in alerts[self._earlier_alerts :]:
            say(f"Alert for {self._name}: {alert['title']}")
            for section in alert["sections"]:
                told = section["facts"] if alert["kind"] == SUMMARY else [section["heading"]]
                say("\n".join(f"    {line}" for line in told))
        if waiting:
            request = self._client.wait_until(self._approval, f"{self._respond} to ask")
            say(f"An approval waits: {request['subject']}")
            say(f"    Answer it at {self._client.http.base_url.join('/required_actions')}")

    def _follow_retraining(self, say: Say) -> None:
        def started() -> list[dict[str, str]]:
            return self._client.runs(self._retrain)[self._earlier_retrains :]

        if pending(self._store, self._process) or started():
            first = self._client.wait_until(started, f"{self._retrain} to start")[0]
            self._client.wait_for_run(self._retrain, first["dag_run_id"])
            say(f"{self._retrain} is green.")

    def _approval(self) -> dict[str, str] | None:
        path = f"/dags/{self._respond}/dagRuns/~/hitlDetails"
        requests = self._client.request("GET", path)["hitl_details"]
        return requests[-1] if requests else None
