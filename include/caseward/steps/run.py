"""One day's work without Airflow: the steps of the DAGs, in their order."""

from dataclasses import dataclass
from datetime import datetime

from caseward.process import Process
from caseward.steps import responding, retraining
from caseward.steps.alerts import send_alerts
from caseward.steps.cases import update_cases
from caseward.steps.checks import check_triggers
from caseward.steps.decision import decide
from caseward.steps.digest import raise_digest
from caseward.steps.names import refuse, unknown_column
from caseward.steps.retention import prune
from caseward.steps.scoring import score_open_cases
from caseward.store import cases, registry
from caseward.store.connection import Store


@dataclass
class Day:
    as_of: datetime
    ingested: int
    scored: int
    triggers: list[str]
    deployed: int | None = None
    retraining: str | None = None
    scenario: str | None = None
    response: str | None = None


def run_day(store: Store, process: Process, as_of: datetime, webhook_url: str | None) -> Day:
    """Everything that follows ingestion."""
    try:
        ingested = update_cases(store, process, as_of)
        with store.reading(process.name) as tx:
            before = registry.live_deployment(tx)
        day = Day(as_of, ingested, score_open_cases(store, process), check_triggers(store, process))
        _respond(store, process, day)
        if retraining_id := decide(store, process):
            _, day.retraining = retrain(store, process, retraining_id)
        raise_digest(store, process)
        prune(store, process)
        with store.reading(process.name) as tx:
            if day.triggers and not day.retraining:
                refuse(process, unknown_column(tx, process))
            if (live := registry.live_deployment(tx)) and live.version != (before and before.version):
                day.deployed = live.version
            day.as_of = tx.state.clock or as_of
            day.scored = cases.count_open(tx) if day.deployed else day.scored
        return day
    finally:
        send_alerts(store, process, webhook_url)


def _respond(store: Store, process: Process, day: Day) -> None:
    identified = responding.identify_scenarios(store, process)
    day.scenario = identified.scenario
    if identified.response_due and (response := responding.carry_out(store, process)):
        day.response = f"{response.plan}: {response.result}"
    elif identified.response_due:
        day.response = f"awaits approval; see `caseward responses list {process.name}`"


def retrain(store: Store, process: Process, retraining_id: int) -> tuple[int | None, str | None]:
    """The version that went live, if one did, and the result in words."""
    for stage in (retraining.select, retraining.train, retraining.evaluate, retraining.deploy):
        done = stage(store, process, retraining_id)
    with store.reading(process.name) as tx:
        live = registry.live_deployment(tx)
    return (done.version if live and live.version == done.version else None), done.result
