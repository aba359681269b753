"""Checking the triggers."""

from caseward.monitoring.situation import Situation
from caseward.monitoring.triggers import check_all, warm_up
from caseward.monitoring.verdict import Verdict
from caseward.process import Process
from caseward.steps.retraining.selection import choose_cases, count_new_cases
from caseward.store import checks, registry
from caseward.store.connection import Store, Transaction
from caseward.strategies import Wait


def check_triggers(store: Store, process: Process) -> list[str]:
    """Stores every trigger's verdict, and returns the names of those that fired."""
    with store.changing(process.name) as tx:
        latest = checks.latest_check(tx)
        if tx.state.clock is None or (
            latest and (latest.as_of, latest.revision) == (tx.clock, tx.state.revision)
        ):
            return []
        verdicts = _verdicts(tx, process)
        checks.add_check(tx, verdicts)
        return [verdict.trigger for verdict in verdicts if verdict.fired]


def _verdicts(tx: Transaction, process: Process) -> list[Verdict]:
    latest = registry.latest_version(tx)
    if latest is None or registry.live_deployment(tx) is None:
        if isinstance(chosen := choose_cases(tx, process), Wait):
            return [Verdict("first_model", "too_little_data", f"the first model waits: {chosen.reason}")]
        return [Verdict("first_model", "fired", "there is no model yet")]

    verdicts = check_all(process.update.triggers, Situation(tx.clock, latest.as_of))
    if process.update.triggers.periodic is None:
        span = latest.newest_case_at - latest.oldest_case_at
        if growing := warm_up.check(process.update.window, latest.cases, span, count_new_cases(tx, latest)):
            verdicts.append(growing)
    return verdicts
