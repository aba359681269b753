"""Asking for a response's approval, and recording the answer."""

from datetime import datetime, timedelta

from caseward.db.connection import Store, Transaction
from caseward.errors import UserError
from caseward.process import Process
from caseward.process.spans import format_span
from caseward.scenarios.responses.holding import update_hold
from caseward.scenarios.responses.proposal import close, drop_outdated
from caseward.scenarios.responses.store import RESPONSES, Response, find_responses, in_state
from caseward.timeline import facts
from caseward.timeline.facts import Kind

GRACE = timedelta(days=1)
"""Airflow times its own approvals out. The daily run steps in only where that run was lost."""


def ask(store: Store, process: Process, run: str) -> tuple[Process, Response] | None:
    """A response that waits for approval, with its target. It notes which run of the respond DAG asks."""
    with store.acting(process.name) as tx:
        waiting = []
        for target in process.each_target():
            drop_outdated(own := tx.on(target.target), target)
            update_hold(own, target)
            waiting += [(target, response) for response in in_state(own, "waiting")]
        for target, response in sorted(
            waiting, key=lambda each: (run not in each[1].runs, len(each[1].runs))
        ):
            if run not in response.runs:
                response.runs.append(run)
                tx.on(target.target).update(RESPONSES, response)
                facts.record(tx.on(target.target), Kind.APPROVAL_ASKED, **response.about)
            return target, response
        return None


def asked_in(store: Store, process: Process, run: str) -> tuple[Process, int]:
    with store.reading(process.name) as tx:
        for target in process.each_target():
            for response in find_responses(tx.on(target.target)):
                if run in response.runs:
                    return target, response.id
    raise UserError(f"the run {run} has asked for no response in this database; clear the task")


def answer(
    store: Store, process: Process, response_id: int, approved: bool, actor: str, at: datetime
) -> Response:
    """The first answer counts. An approved response is checked again, and run, by `carry_out`."""
    with store.acting(process.name, process.target, at) as tx:
        response = get_response(tx, response_id)
        if response.state == "waiting" or (response.state == "approved" and not approved):
            response.answered_by, response.answered_at = actor, at
            facts.record(tx, Kind.APPROVED if approved else Kind.REFUSED, actor, **response.about)
            if approved:
                response.state = "approved"
                tx.update(RESPONSES, response)
            else:
                close(tx, process, response, "rejected", f"rejected by {actor}")
            update_hold(tx, process)
        return response


def time_out(store: Store, process: Process, response_id: int) -> Response:
    with store.acting(process.name, process.target) as tx:
        response = get_response(tx, response_id)
        if response.state == "waiting":
            _expire(tx, process, response)
            update_hold(tx, process)
        return response


def expire_overdue(tx: Transaction, process: Process) -> None:
    for response in in_state(tx, "waiting"):
        if tx.clock > response.as_of + response.timeout + GRACE * bool(response.runs):
            _expire(tx, process, response)


def expires_at(tx: Transaction, response: Response) -> datetime:
    """Airflow counts the time-out from when it first asked."""
    asked = facts.find(tx, kind=Kind.APPROVAL_ASKED, response_id=response.id)
    return (asked[-1].at if asked else response.as_of) + response.timeout


def get_response(tx: Transaction, response_id: int) -> Response:
    for response in find_responses(tx, id=response_id):
        return response
    raise UserError(f"{tx.state.name} has no response {response_id}; `caseward responses list` shows them")


def _expire(tx: Transaction, process: Process, response: Response) -> None:
    facts.record(tx, Kind.EXPIRED, **response.about)
    close(tx, process, response, "expired", f"nobody answered within {format_span(response.timeout)}")
