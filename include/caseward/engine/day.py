"""The day's steps, in their order. Each is one transaction under the process's lock, and safe to repeat.

A task of the DAGs calls one step, and `run_day` calls them all. Time enters through `update_cases`,
which moves the process's clock; the other steps work at that time.
"""

from dataclasses import dataclass, field
from datetime import datetime

from caseward.cases.store import count_open
from caseward.db.connection import Store
from caseward.engine.case_details import update_details
from caseward.engine.decision import decide, pending
from caseward.engine.retention import prune
from caseward.feed.clock import update_cases
from caseward.models import registry
from caseward.models.names import refuse, unknown_column
from caseward.models.retrainings import Retraining
from caseward.models.scoring import score_cases
from caseward.monitoring.checks import check_triggers
from caseward.process import Process
from caseward.retraining import stages
from caseward.scenarios.responses.actions import carry_out
from caseward.scenarios.responses.identification import identify_scenarios

STAGES = (stages.select, stages.train, stages.evaluate, stages.deploy)


@dataclass
class TargetDay:
    scored: int = 0
    triggers: list[str] = field(default_factory=list)
    deployed: int | None = None
    retraining: str | None = None
    scenario: str | None = None
    response: str | None = None


@dataclass(kw_only=True)
class Day(TargetDay):
    """What it has of a `TargetDay` is that of the first target that has something to tell."""

    as_of: datetime
    ingested: int
    targets: dict[str, TargetDay]


def run_day(store: Store, process: Process, as_of: datetime) -> Day:
    """Everything between ingestion and the sending of alerts."""
    ingested, before = update_cases(store, process, as_of), live_versions(store, process)
    scored, fired = score_open_cases(store, process), check_triggers(store, process)
    days = {name: TargetDay(scored.get(name, 0), fired.get(name, [])) for name in process.targets}
    identified = {each.target: identify_scenarios(store, each) for each in process.each_target()}
    decide(store, process)
    for target in process.each_target():
        day = days[target.target]
        day.scenario = identified[target.target].scenario
        if identified[target.target].response_due:
            response = carry_out(store, target)
            waits = f"awaits approval; see `caseward responses list {target.in_commands}`"
            day.response = f"{response.plan}: {response.result}" if response else waits
    for name, retraining_id in pending(store, process).items():
        days[name].retraining = retrain(store, process.with_target(name), retraining_id).result
    prune(store, process)

    after = live_versions(store, process)
    with store.reading(process.name) as tx:
        for name, day in days.items():
            if after[name] != before[name]:
                day.deployed, day.scored = after[name], count_open(tx.on(name))
            if day.triggers and not day.retraining:
                refuse(process.with_target(name), unknown_column(tx.on(name), process.with_target(name)))
        told = {key: value for day in reversed(days.values()) for key, value in vars(day).items() if value}
        told["triggers"] = list(dict.fromkeys(name for day in days.values() for name in day.triggers))
        return Day(**told, as_of=tx.state.clock or as_of, ingested=ingested, targets=days)


def score_open_cases(store: Store, process: Process) -> dict[str, int]:
    """Returns the number of predictions that it added, by target."""
    with store.changing(process.name) as tx:
        update_details(tx, process)
        return score_cases(tx, *process.each_target())


def retrain(store: Store, process: Process, retraining_id: int) -> Retraining:
    return [stage(store, process, retraining_id) for stage in STAGES][-1]


def live_versions(store: Store, process: Process) -> dict[str, int | None]:
    with store.reading(process.name) as tx:
        return {
            name: live.version if (live := registry.live_deployment(tx.on(name))) else None
            for name in process.targets
        }
