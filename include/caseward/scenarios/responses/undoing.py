"""Taking a response back."""

from datetime import datetime

from caseward.db.connection import Store, Transaction
from caseward.errors import UserError
from caseward.models import registry
from caseward.models.retrainings import end_retraining, open_retraining
from caseward.monitoring.store import INCIDENTS
from caseward.process import Process
from caseward.scenarios.responses.actions import go_live
from caseward.scenarios.responses.approval import get_response
from caseward.scenarios.responses.holding import update_hold
from caseward.scenarios.responses.proposal import close
from caseward.scenarios.responses.store import PENDING, Response
from caseward.timeline import facts
from caseward.timeline.facts import Kind


def undo(store: Store, process: Process, response_id: int, actor: str, at: datetime) -> Response:
    """Puts back the version that it replaced, or stops it if it has not yet run. It does not run again."""
    with store.acting(process.name, process.target, at) as tx:
        response = get_response(tx, response_id)
        if response.state == "undone":
            return response
        if not can_undo(tx, response):
            raise UserError(
                f"nothing of response {response.id} is in effect ({response.result or response.state}); "
                "`caseward rollback` changes the live version"
            )
        response.undone_by, response.undone_at = actor, at
        facts.record(tx, Kind.UNDONE, actor, **response.about)
        close(tx, process, response, "undone", f"undone by {actor}; {_revert(tx, process, response, actor)}")
        update_hold(tx, process)
        return response


def can_undo(tx: Transaction, response: Response) -> bool:
    if response.state not in ("done", "serving"):
        return response.state in PENDING
    if response.action == "none":
        # All that it does is to hold back the retraining for an open drift.
        return tx.first(INCIDENTS, id=response.incident_id, closed_at=None) is not None
    live = registry.live_deployment(tx)
    return bool(live and live.version == response.version) or _is_training(tx, response)


def _revert(tx: Transaction, process: Process, response: Response, actor: str) -> str:
    if response.action == "none":
        return "the drift may start a retraining again"
    if response.state in PENDING:
        return "it had not yet run"
    if response.retraining_id and _is_training(tx, response):
        end_retraining(tx, f"stopped by {actor}")
        return "its retraining was stopped"
    live = registry.live_deployment(tx)
    if live and live.pinned:
        raise UserError(f"version {live.version} is pinned; run `caseward unpin {process.in_commands}` first")
    reason = f"the response to {response.scenario} was undone"
    if problem := go_live(tx, process, response.replaced, reason, actor):
        raise UserError(f"{problem}; `caseward rollback --to` puts another version live")
    return f"version {response.replaced} is live again"


def _is_training(tx: Transaction, response: Response) -> bool:
    retraining = open_retraining(tx)
    return retraining is not None and retraining.id == response.retraining_id
