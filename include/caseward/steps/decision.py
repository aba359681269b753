"""Deciding, from the triggers' verdicts, whether to retrain."""

from datetime import datetime

from caseward.alerts.alert import Alert
from caseward.monitoring import policy
from caseward.monitoring.incidents import Incident
from caseward.monitoring.verdict import Verdict
from caseward.process import Process
from caseward.steps.names import unknown_activity, unknown_column
from caseward.steps.retraining.candidate import reconsider_candidate
from caseward.steps.retraining.selection import choose_cases
from caseward.store import cases, checks, incidents, outbox, registry, responses, retrainings
from caseward.store.checks import Check
from caseward.store.connection import Store, Transaction
from caseward.store.registry import Deployment, Version
from caseward.strategies import Wait


def decide(store: Store, process: Process) -> int | None:
    """Returns the retraining that is to run: a new one, or one that an earlier run left open."""
    with store.changing(process.name) as tx:
        check = checks.latest_check(tx)
        if check and check.decision is None:
            reconsider_candidate(tx, process)
            checks.record_decision(tx, check.id, _act_on(tx, process, check))
        return retrainings.open_retraining_id(tx)


def _act_on(tx: Transaction, process: Process, check: Check) -> str:
    open_incidents = incidents.open_incidents(tx)
    excuses = {kind: incident.excuse for kind, incident in open_incidents.items() if incident.excuse}
    asking = policy.due(process.update, [each for each in check.verdicts if each.trigger not in excuses])
    if not asking:
        return _why_not(process, check, excuses)
    if obstacle := _obstacle(tx, process, asking, open_incidents):
        return f"a retraining is due, and waits: {obstacle}"
    reason = "; ".join(f"{verdict.trigger}: {verdict.summary}" for verdict in asking)
    retrainings.add_retraining(tx, f"check {check.id}", reason, _changes(process, asking))
    return "retrain"


def _why_not(process: Process, check: Check, excuses: dict[str, str]) -> str:
    listed = process.update.triggers.listed
    fired = [verdict.trigger for verdict in check.verdicts if verdict.fired and verdict.trigger in listed]
    if excused := [f"{name} fired, but {excuses[name]}" for name in fired if name in excuses]:
        return "; ".join(excused)
    return f"only {' and '.join(fired)} fired, and all triggers must" if fired else "no trigger fired"


def _obstacle(
    tx: Transaction, process: Process, asking: list[Verdict], open_incidents: dict[str, Incident]
) -> str | None:
    if retrainings.open_retraining_id(tx):
        return "another is under way"
    live, latest = registry.live_deployment(tx), registry.latest_version(tx)
    if live and live.pinned:
        return f"version {live.version} is pinned"
    for response in responses.in_state(tx, "serving"):
        if response.action == "fallback":
            return f"version {response.version} stands in until {response.until:%Y-%m-%d}"
    if live and latest:
        changes = {kind: incident.since for kind, incident in open_incidents.items()}
        if wait := policy.waits_for(process.update, asking, changes, _last(tx, live, latest), tx.clock):
            return wait
    chosen = choose_cases(tx, process.updated_by(**_changes(process, asking)))
    if isinstance(chosen, Wait):
        return chosen.reason
    if problem := unknown_column(tx, process) or unknown_activity(tx, process):
        alert = Alert(
            f"refused {problem}", tx.clock, "training", "warning", "no model can be trained", [problem]
        )
        outbox.raise_alert(tx, alert)
    return problem


def _changes(process: Process, asking: list[Verdict]) -> dict[str, str]:
    """Even the strategy that never retrains must follow the process file."""
    edited = any(verdict.trigger == "settings" for verdict in asking)
    return {"strategy": "non_cumulative"} if edited and process.update.strategy == "baseline" else {}


def _last(tx: Transaction, live: Deployment, latest: Version) -> policy.LastRetraining:
    def new_cases(after: datetime | None) -> int:
        newest = latest.newest_case_at
        return cases.count_decided(tx, max(newest, after or newest), latest.horizon)

    # A rollback starts a cooldown too, or the next run would undo it.
    at = max(latest.as_of, live.as_of)
    return policy.LastRetraining(at, latest.cases, checks.count_rejections(tx, live.as_of), new_cases)
