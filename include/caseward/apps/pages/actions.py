"""What a person can do. Each is one step, with the name of the user who asked for it."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Form, Response

from caseward.apps.pages.visit import Editor
from caseward.events import delivery
from caseward.feed.clock import accept_break
from caseward.models import deployments
from caseward.monitoring.store import acknowledge_incident
from caseward.scenarios.responses import undoing, verdicts

# A form names its version, so that sending it twice does not go back two.
Version = Annotated[int, Form()]
Scenario = Annotated[str, Form()]
router = APIRouter()


@router.post("/{name}/rollback")
def rollback(visit: Editor, version: Version) -> Response:
    deployments.roll_back(visit.store, visit.process, visit.actor, version)
    return visit.back_to("models", "rollback")


@router.post("/{name}/promote")
def promote(visit: Editor, version: Version) -> Response:
    deployments.promote(visit.store, visit.process, visit.actor, version)
    return visit.back_to("models", "promote")


@router.post("/{name}/pin")
def pin(visit: Editor, version: Version) -> Response:
    deployments.set_pin(visit.store, visit.process, visit.actor, True, version)
    return visit.back_to("models", "pin")


@router.post("/{name}/unpin")
def unpin(visit: Editor) -> Response:
    deployments.set_pin(visit.store, visit.process, visit.actor, False)
    return visit.back_to("models", "unpin")


@router.post("/{name}/batches/{number}/release")
def release(visit: Editor, number: int) -> Response:
    delivery.release(visit.store, visit.process, number, visit.actor)
    return visit.back_to("quality", "release")


@router.post("/{name}/breaks/{number}/accept")
def accept(visit: Editor, number: int) -> Response:
    accept_break(visit.store, visit.process, number, visit.actor, datetime.now(UTC))
    return visit.back_to("quality", "accept")


@router.post("/{name}/incidents/{number}/acknowledge")
def acknowledge(visit: Editor, number: int) -> Response:
    acknowledge_incident(visit.store, visit.process, number, visit.actor, datetime.now(UTC))
    return visit.back_to(f"incidents/{number}", "acknowledge")


@router.post("/{name}/incidents/{number}/confirm")
def confirm(visit: Editor, number: int, scenario: Scenario) -> Response:
    verdicts.confirm(visit.store, visit.process, scenario, visit.actor, datetime.now(UTC), number)
    return visit.back_to(f"incidents/{number}", "confirm")


@router.post("/{name}/incidents/{number}/reject")
def reject(visit: Editor, number: int, scenario: Scenario) -> Response:
    verdicts.reject(visit.store, visit.process, scenario, visit.actor, datetime.now(UTC), number)
    return visit.back_to(f"incidents/{number}", "reject")


@router.post("/{name}/responses/{number}/undo")
def undo(visit: Editor, number: int) -> Response:
    response = undoing.undo(visit.store, visit.process, number, visit.actor, datetime.now(UTC))
    return visit.back_to(f"incidents/{response.incident_id}", "undo")
