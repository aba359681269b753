"""What a person can do. Each calls the step that the command of the same name calls."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse
from starlette.background import BackgroundTask

from caseward.pages.visit import Editor, ProcessVisit
from caseward.steps import delivery, deployments
from caseward.store import incidents

# A form names its version, so that sending it twice does not go back two.
Version = Annotated[int, Form()]
router = APIRouter()


@router.post("/{name}/rollback")
def rollback(visit: Editor, version: Version) -> Response:
    with visit.host.open_store() as store:
        deployments.roll_back(store, visit.process, visit.user.get_name(), version)
    return _back(visit, "models", "rollback")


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


@router.post("/{name}/incidents/{number}/acknowledge")
def acknowledge(visit: Editor, number: int) -> Response:
    with visit.host.open_store() as store, store.beside(visit.process.name) as tx:
        incidents.acknowledge(tx, number, visit.user.get_name(), datetime.now(UTC))
    return _back(visit, f"incidents/{number}", "acknowledge")


def _back(visit: ProcessVisit, page: str, done: str) -> Response:
    """The person does not wait for Slack."""
    alerts = BackgroundTask(visit.host.send_alerts, visit.process)
    return RedirectResponse(f"{visit.home}/{page}?done={done}", 303, background=alerts)
