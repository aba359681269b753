"""Deciding, from the triggers' verdicts, whether to retrain."""

from caseward.process import Process
from caseward.steps.retraining.selection import choose_cases, count_new_cases
from caseward.store import checks, registry, retrainings
from caseward.store.checks import Check
from caseward.store.connection import Store, Transaction
from caseward.strategies import Wait


def decide(store: Store, process: Process) -> int | None:
    """Returns the retraining that is to run: a new one, or one that an earlier run left open."""
    with store.changing(process.name) as tx:
        check = checks.latest_check(tx)
        if check and check.decision is None:
            checks.record_decision(tx, check.id, _act_on(tx, process, check))
        return retrainings.open_retraining_id(tx)


def _act_on(tx: Transaction, process: Process, check: Check) -> str:
    reason = "; ".join(f"{verdict.trigger}: {verdict.summary}" for verdict in check.verdicts if verdict.fired)
    if not reason:
        return "no trigger fired"
    if obstacle := _obstacle(tx, process):
        return f"a retraining is due, and waits: {obstacle}"
    retrainings.add_retraining(tx, f"check {check.id}", reason, {})
    return "retrain"


def _obstacle(tx: Transaction, process: Process) -> str | None:
    if retrainings.open_retraining_id(tx):
        return "another is under way"
    live, latest = registry.live_deployment(tx), registry.latest_version(tx)
    if live and live.pinned:
        return f"version {live.version} is pinned"
    if live and latest and (new := count_new_cases(tx, latest)) < process.update.min_new_cases:
        return f"{new} of the {process.update.min_new_cases} newly labelled cases that it needs"
    chosen = choose_cases(tx, process)
    return chosen.reason if isinstance(chosen, Wait) else None
