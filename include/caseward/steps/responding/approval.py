"""Asking for a response's approval, and recording the answer."""

from datetime import datetime, timedelta

from caseward.errors import UserError
from caseward.process import Process
from caseward.process.spans import format_span
from caseward.steps.responding.holding import update_hold
from caseward.steps.responding.proposal import close, drop_outdated
from caseward.store import responses
from caseward.store.connection import Store, Transaction
from caseward.store.responses import Response

GRACE = timedelta(days=1)
"""Airflow times its own approvals out. The daily run steps in only where that run was lost."""


def ask(store: Store, process: Process, run: str) -> Response | None:
    """The response that waits for approval, noting which run of the respond DAG asks for it."""
    with store.changing(process.name) as tx:
        drop_outdated(tx, process)
        update_hold(tx, process)
        for response in responses.in_state(tx, "waiting"):
            response.runs = [*dict.fromkeys([*response.runs, run])]
            responses.save_response(tx, response)
            return response
        return None


def asked_in(store: Store, process: Process, run: str) -> int:
    with store.reading(process.name) as tx:
        if response := responses.asked_by(tx, run):
            return response.id
    raise UserError(f"the run {run} has asked for no response in this database; clear the task")


def answer(
    store: Store, process: Process, response_id: int, approved: bool, actor: str, at: datetime
) -> Response:
    """The first answer counts. An approved response is checked again, and run, by `carry_out`."""
    with store.changing(process.name) as tx:
        response = get_response(tx, response_id)
        if response.state == "waiting" or (response.state == "approved" and not approved):
            response.answered_by, response.answered_at = actor, at
            if approved:
                response.state = "approved"
                responses.save_response(tx, response)
            else:
                close(tx, process, response, "rejected", f"rejected by {actor}")
            update_hold(tx, process)
        return response


def time_out(store: Store, process: Process, response_id: int) -> Response:
    with store.changing(process.name) as tx:
        response = get_response(tx, response_id)
        if response.state == "waiting":
            _expire(tx, process, response)
            update_hold(tx, process)
        return response


def expire_overdue(tx: Transaction, process: Process) -> None:
    for response in responses.in_state(tx, "waiting"):
        if tx.clock > response.as_of + response.timeout + GRACE * bool(response.runs):
            _expire(tx, process, response)


def get_response(tx: Transaction, response_id: int) -> Response:
    if response := responses.find_response(tx, response_id):
        return response
    raise UserError(f"{tx.state.name} has no response {response_id}; `caseward responses list` shows them")


def _expire(tx: Transaction, process: Process, response: Response) -> None:
    close(tx, process, response, "expired", f"nobody answered within {format_span(response.timeout)}")
