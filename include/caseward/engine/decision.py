"""Deciding, from the triggers' verdicts, whether to retrain."""

from datetime import datetime
from typing import Any

from pydantic import ValidationError

from caseward.alerts import outbox
from caseward.alerts.alert import Alert
from caseward.cases.store import INSTANT, count_decided
from caseward.db.connection import Store, Transaction
from caseward.db.tables import Between
from caseward.errors import UserError
from caseward.feed.clock import advance
from caseward.models import registry
from caseward.models.names import refuse, unknown_name
from caseward.models.registry import LINES, Deployment, Version
from caseward.models.retrainings import (
    RETRAININGS,
    add_retraining,
    end_retraining,
    even_under_baseline,
    open_retraining,
)
from caseward.models.selection import choose_cases
from caseward.models.strategies import Wait
from caseward.monitoring import policy
from caseward.monitoring.incidents import Incident
from caseward.monitoring.store import CHECKS, Check, open_incidents
from caseward.monitoring.verdict import Verdict
from caseward.process import Process
from caseward.retraining.candidate import reconsider_candidate
from caseward.scenarios.responses.store import in_state
from caseward.timeline import facts
from caseward.timeline.facts import Kind


def decide(store: Store, process: Process) -> dict[str, int]:
    """Returns, by target, the retraining that is to run: a new one, or one that an earlier run left open."""
    with store.changing(process.name) as tx:
        for target in process.each_target():
            own = tx.on(target.target)
            if (check := own.first(CHECKS)) and check.decision is None:
                reconsider_candidate(own, target)
                own.update(CHECKS, check, decision=_act_on(own, target, check))
                facts.record(own, Kind.DECIDED)
    return pending(store, process)


def pending(store: Store, process: Process) -> dict[str, int]:
    with store.reading(process.name) as tx:
        return {name: found.id for name in process.targets if (found := open_retraining(tx.on(name)))}


def request_by_hand(store: Store, process: Process, request: str, actor: str, **settings: Any) -> int:
    """`request` names the asking, so that it can be repeated. `settings` replace those of `update`."""
    changes = {name: value for name, value in settings.items() if value not in (None, "")}
    try:
        process.updated_by(**changes)
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"{first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}") from None
    with store.acting(process.name, process.target) as tx:
        if earlier := tx.first(RETRAININGS, request=request):
            return earlier.id
        advance(tx, process, tx.clock)
        refuse(process, unknown_name(tx, process))
        end_retraining(tx, "replaced by a retraining by hand")
        return add_retraining(tx, request, f"by hand: {actor}", changes, actor)


def _act_on(tx: Transaction, process: Process, check: Check) -> str:
    incidents = open_incidents(tx)
    excuses = {kind: incident.excuse for kind, incident in incidents.items() if incident.excuse}
    asking = policy.due(process.update, [each for each in check.verdicts if each.trigger not in excuses])
    if not asking:
        return _why_not(process, check, excuses)
    if obstacle := _obstacle(tx, process, asking, incidents):
        return f"a retraining is due, and waits: {obstacle}"
    reason = "; ".join(f"{verdict.trigger}: {verdict.summary}" for verdict in asking)
    add_retraining(tx, check.request, reason, _changes(process, asking), is_by_trigger=True)
    return "retrain"


def _why_not(process: Process, check: Check, excuses: dict[str, str]) -> str:
    listed = process.update.triggers.listed
    fired = [verdict.trigger for verdict in check.verdicts if verdict.fired and verdict.trigger in listed]
    if excused := [f"{name} fired, but {excuses[name]}" for name in fired if name in excuses]:
        return "; ".join(excused)
    return f"only {' and '.join(fired)} fired, and all triggers must" if fired else "no trigger fired"


def _obstacle(
    tx: Transaction, process: Process, asking: list[Verdict], incidents: dict[str, Incident]
) -> str | None:
    if open_retraining(tx):
        return "another is under way"
    live, latest = registry.live_deployment(tx), registry.latest_version(tx)
    if live and live.pinned:
        return f"version {live.version} is pinned"
    for response in in_state(tx, "serving"):
        # A version that a response has reactivated may well be a small one.
        if response.action == "fallback" or [each.trigger for each in asking] == ["warm_up"]:
            return f"version {response.version} stands in until {response.until:%Y-%m-%d}"
    if live and latest:
        changes = {kind: incident.since for kind, incident in incidents.items()}
        if wait := policy.waits_for(process.update, asking, changes, _last(tx, live, latest), tx.clock):
            return wait
    chosen = choose_cases(tx, process.updated_by(**_changes(process, asking)))
    if isinstance(chosen, Wait):
        return chosen.reason
    if problem := unknown_name(tx, process):
        alert = Alert(
            f"refused {problem}", tx.clock, "training", "warning", "no model can be trained", [problem]
        )
        outbox.raise_alert(tx, alert)
    return problem


def _changes(process: Process, asking: list[Verdict]) -> dict[str, str]:
    """Even the strategy that never retrains must follow the process file."""
    return even_under_baseline(process) if any(verdict.trigger == "settings" for verdict in asking) else {}


def _last(tx: Transaction, live: Deployment, latest: Version) -> policy.LastRetraining:
    def new_cases(after: datetime | None) -> int:
        newest = latest.newest_case_at
        return count_decided(tx, max(newest, after or newest), latest.horizon)

    # A rollback starts a cooldown too, or the next run would undo it.
    rejections = len(tx.find(LINES, as_of=Between(live.as_of + INSTANT), verdict="worse"))
    at = max(latest.as_of, live.as_of)
    return policy.LastRetraining(at, latest.cases, rejections, new_cases)
