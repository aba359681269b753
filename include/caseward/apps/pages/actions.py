"""What a person can do. Each is one step, and leads to a page that shows the fact that it recorded."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Form, Response

from caseward.apps.pages.visit import Editor
from caseward.events import delivery
from caseward.feed.clock import accept_break
from caseward.models import deployments
from caseward.monitoring.store import acknowledge_incident
from caseward.scenarios.responses import undoing, verdicts
from caseward.timeline.facts import NEW_LIVE_VERSION, Kind

# A form names its version, so that sending it twice does not go back two.
Version = Annotated[int, Form()]
Scenario = Annotated[str, Form()]
Seen = Annotated[int | None, Form()]
"""The position of the timeline when the page was made."""
router = APIRouter()


@router.post("/{name}/rollback")
def rollback(visit: Editor, version: Version, seen: Seen = None) -> Response:
    deployments.roll_back(visit.store, visit.process, visit.actor, version, seen)
    return visit.back_to("models", kind=NEW_LIVE_VERSION, version=version)


@router.post("/{name}/promote")
def promote(visit: Editor, version: Version, seen: Seen = None) -> Response:
    deployments.promote(visit.store, visit.process, visit.actor, version, seen)
    return visit.back_to("models", kind=NEW_LIVE_VERSION, version=version)


@router.post("/{name}/pin")
def pin(visit: Editor, version: Version, seen: Seen = None) -> Response:
    deployments.set_pin(visit.store, visit.process, visit.actor, True, version, seen)
    return visit.back_to("models", kind=Kind.PINNED, version=version)


@router.post("/{name}/unpin")
def unpin(visit: Editor, seen: Seen = None) -> Response:
    deployments.set_pin(visit.store, visit.process, visit.actor, False, seen=seen)
    return visit.back_to("models", kind=Kind.UNPINNED)


@router.post("/{name}/batches/{number}/release")
def release(visit: Editor, number: int) -> Response:
    with visit.once(kind=Kind.RELEASED, batch_id=number):
        delivery.release(visit.store, visit.process, number, visit.actor)
    return visit.back_to("quality", kind=Kind.RELEASED, batch_id=number)


@router.post("/{name}/batches/{number}/dismiss")
def dismiss(visit: Editor, number: int) -> Response:
    with visit.once(kind=Kind.DISMISSED, batch_id=number):
        delivery.dismiss(visit.store, visit.process, number, visit.actor)
    return visit.back_to("quality", kind=Kind.DISMISSED, batch_id=number)


@router.post("/{name}/breaks/{number}/accept")
def accept(visit: Editor, number: int) -> Response:
    with visit.once(kind=Kind.ACCEPTED, break_id=number):
        accept_break(visit.store, visit.process, number, visit.actor, datetime.now(UTC))
    return visit.back_to("quality", kind=Kind.ACCEPTED, break_id=number)


@router.post("/{name}/incidents/{number}/acknowledge")
def acknowledge(visit: Editor, number: int) -> Response:
    acknowledge_incident(visit.store, visit.process, number, visit.actor, datetime.now(UTC))
    return visit.back_to(f"incidents/{number}", kind=Kind.ACKNOWLEDGED, incident_id=number)


@router.post("/{name}/incidents/{number}/confirm")
def confirm(visit: Editor, number: int, scenario: Scenario) -> Response:
    verdicts.confirm(visit.store, visit.process, scenario, visit.actor, datetime.now(UTC), number)
    return visit.back_to(f"incidents/{number}", kind=Kind.CONFIRMED, incident_id=number, scenario=scenario)


@router.post("/{name}/incidents/{number}/reject")
def reject(visit: Editor, number: int, scenario: Scenario) -> Response:
    verdicts.reject(visit.store, visit.process, scenario, visit.actor, datetime.now(UTC), number)
    return visit.back_to(f"incidents/{number}", kind=Kind.REJECTED, incident_id=number, scenario=scenario)


@router.post("/{name}/incidents/{number}/withdraw")
def withdraw(visit: Editor, number: int, scenario: Scenario) -> Response:
    fact = {"kind": Kind.WITHDRAWN, "incident_id": number, "scenario": scenario}
    with visit.once(**fact):
        verdicts.withdraw(visit.store, visit.process, scenario, visit.actor, datetime.now(UTC), number)
    return visit.back_to(f"incidents/{number}", **fact)


@router.post("/{name}/responses/{number}/undo")
def undo(visit: Editor, number: int) -> Response:
    response = undoing.undo(visit.store, visit.process, number, visit.actor, datetime.now(UTC))
    return visit.back_to(f"incidents/{response.incident_id}", kind=Kind.UNDONE, response_id=number)
