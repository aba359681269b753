"""How a scenario's response stands now, for its incident's page."""

from dataclasses import dataclass
from datetime import datetime

from caseward.db.connection import Transaction
from caseward.engine.outcomes import outcome_of
from caseward.models import registry
from caseward.models.retrainings import RETRAININGS, went_live
from caseward.monitoring.incidents import Incident
from caseward.scenarios.responses.approval import expires_at
from caseward.scenarios.responses.store import Response
from caseward.scenarios.responses.undoing import can_undo

HEADINGS = {
    "waiting": ("warning", "Awaits approval"),
    "approved": ("info", "Approved"),
    "serving": ("info", "In effect"),
    "notified": ("info", "Advised, and left to you"),
    "done": ("healthy", "Done"),
    "expired": ("warning", "Not approved in time"),
}
# Their stored result is a reason, which stays true. That of the others names the version that was live.
WITH_A_REASON = ("approved", "expired", "cancelled", "withdrawn")


@dataclass(frozen=True)
class Standing:
    response: Response
    tone: str
    heading: str
    detail: str | None
    in_effect: bool
    may_undo: bool
    expires_at: datetime | None


def standing_of(tx: Transaction, response: Response, incident: Incident) -> Standing:
    tone, heading = HEADINGS.get(response.state, ("waiting", response.state.capitalize()))
    lasts = response.state in WITH_A_REASON or response.action in ("call", "start_dag")
    detail = response.result if lasts else None
    live = registry.live_deployment(tx)
    in_effect = bool(response.state == "serving" and live and live.version == response.version)
    if response.state == "serving" and not in_effect:
        tone, heading, detail = "waiting", "Over", "another version has taken its place"
    if response.state == "done" and (retraining := tx.first(RETRAININGS, id=response.retraining_id or 0)):
        detail = outcome_of(tx, retraining)
        if retraining.stage != "finished":
            tone, heading = "info", "Under way"
        elif not went_live(tx, retraining):
            tone, heading = "warning", "Ended without a new model"
    # Once the incident is over, going back to an earlier version is a matter for the page of models.
    may_undo = can_undo(tx, response) and (in_effect or not incident.closed_at)
    expiry = expires_at(tx, response) if response.state == "waiting" else None
    return Standing(response, tone, heading, detail, in_effect, may_undo, expiry)
