"""Keeping a model in service when the live one cannot be loaded."""

from caseward.alerts.alert import Alert
from caseward.learning.fit import UnreadableFit
from caseward.learning.model import Model
from caseward.process import Process
from caseward.steps.models import load_model
from caseward.store import outbox, registry, retrainings
from caseward.store.connection import Transaction
from caseward.store.registry import Version


def serving_model(tx: Transaction, process: Process) -> tuple[Version, Model] | None:
    """The live version, after putting the latest one that loads in the place of one that does not."""
    live = registry.live_version(tx)
    if live is None:
        return None
    try:
        return live, load_model(tx, live)
    except UnreadableFit as error:
        found = _latest_that_loads(tx)
        _replace(tx, process, live, found[0] if found else None, str(error).partition(";")[0])
        return found


def _latest_that_loads(tx: Transaction) -> tuple[Version, Model] | None:
    """Of those that have been live, since the others did not pass the gate."""
    for number in registry.versions_that_were_live(tx):
        if version := registry.find_version(tx, number):
            try:
                return version, load_model(tx, version)
            except UnreadableFit:
                continue
    return None


def _replace(tx: Transaction, process: Process, live: Version, other: Version | None, problem: str) -> None:
    reason = f"version {live.version} cannot be loaded"
    deployment = registry.live_deployment(tx)
    assert deployment is not None
    # A pin would keep the retrained model out.
    if other or deployment.pinned:
        registry.add_deployment(tx, (other or live).version, reason, actor="caseward")
    request = f"unreadable {live.version} {tx.clock.isoformat()}"
    if not retrainings.open_retraining_id(tx) and not retrainings.requested_as(tx, request):
        changes = {"strategy": "non_cumulative"} if process.update.strategy == "baseline" else {}
        retrainings.add_retraining(tx, request, reason, changes)

    title = f"{reason}; " + (f"version {other.version} is live" if other else "no other can take its place")
    details = [f"The cause: {problem}.", "A retraining has been asked for."]
    details += [] if other else ["Until it is done, the last predictions stay as they are."]
    details += ["The pin has been lifted."] if deployment.pinned else []
    outbox.raise_alert(tx, Alert(f"unreadable {live.version}", tx.clock, "model", "critical", title, details))
