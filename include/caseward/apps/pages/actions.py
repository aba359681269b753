"""What a person can do. Each is one step, with the name of the user who asked for it."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse
from starlette.background import BackgroundTask

from caseward.apps.pages.visit import Editor, ProcessVisit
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
    with visit.host.open_store() as store:
        deployments.roll_back(store, visit.process, visit.user.get_name(), version)
    return _back(visit, "models", "rollback")


@router.post("/{name}/promote")
def promote(visit: Editor, version: Version) -> Response:
    with visit.host.open_store() as store:
        deployments.promote(store, visit.process, visit.user.get_name(), version)
    return _back(visit, "models", "promote")


@router.post("/{name}/pin")
def pin(visit: Editor, version: Version) -> Response:
    with visit.host.open_store() as store:
        deployments.set_pin(store, visit.process, visit.user.get_name(), True, version)
    return _back(visit, "models", "pin")


@router.post("/{name}/unpin")
def unpin(visit: Editor) -> Response:
    with visit.host.open_store() as store:
        deployments.set_pin(store, visit.process, visit.user.get_name(), False)
    return _back(visit, "models", "unpin")


@router.post("/{name}/batches/{number}/release")
def release(visit: Editor, number: int) -> Response:
    with visit.host.open_store() as store:
        delivery.release(store, visit.process, number, visit.user.get_name())
    return _back(visit, "quality", "release")


@router.post("/{name}/breaks/{number}/accept")
def accept(visit: Editor, number: int) -> Response:
    with visit.host.open_store() as store:
        accept_break(store, visit.process, number, visit.user.get_name(), datetime.now(UTC))
    return _back(visit, "quality", "accept")


@router.post("/{name}/incidents/{number}/acknowledge")
def acknowledge(visit: Editor, number: int) -> Response:
    with visit.host.open_store() as store:
        acknowledge_incident(store, visit.process, number, visit.user.get_name(), datetime.now(UTC))
    return _back(visit, f"incidents/{number}", "acknowledge")


@router.post("/{name}/incidents/{number}/confirm")
def confirm(visit: Editor, number: int, scenario: Scenario) -> Response:
    with visit.host.open_store() as store:
        verdicts.confirm(store, visit.process, scenario, visit.user.get_name(), datetime.now(UTC), number)
    return _back(visit, f"incidents/{number}", "confirm")


@router.post("/{name}/incidents/{number}/reject")
def reject(visit: Editor, number: int, scenario: Scenario) -> Response:
    with visit.host.open_store() as store:
        verdicts.reject(store, visit.process, scenario, visit.user.get_name(), datetime.now(UTC), number)
    return _back(visit, f"incidents/{number}", "reject")


@router.post("/{name}/responses/{number}/undo")
def undo(visit: Editor, number: int) -> Response:
    with visit.host.open_store() as store:
        response = undoing.undo(store, visit.process, number, visit.user.get_name(), datetime.now(UTC))
    return _back(visit, f"incidents/{response.incident_id}", "undo")


def _back(visit: ProcessVisit, page: str, done: str) -> Response:
    """The person does not wait for Slack."""
    alerts = BackgroundTask(visit.host.send_alerts, visit.process)
    return RedirectResponse(f"{visit.home}/{page}?done={done}", 303, background=alerts)
