"""The on-call verdict: was it this scenario?"""

from datetime import datetime

from caseward.db.connection import Store, Transaction
from caseward.errors import UserError
from caseward.monitoring.store import INCIDENTS
from caseward.process import Process
from caseward.process.settings import nearest
from caseward.scenarios.responses.holding import update_hold
from caseward.scenarios.responses.proposal import drop_outdated
from caseward.scenarios.responses.store import (
    OCCURRENCES,
    RANKINGS,
    Occurrence,
    Ranking,
    latest_ranking,
    tie_versions,
)
from caseward.timeline import facts
from caseward.timeline.facts import Kind


def confirm(
    store: Store, process: Process, scenario: str, actor: str, at: datetime, incident_id: int | None = None
) -> Occurrence:
    """Proposes new estimates, and ties the version trained for the event to it. It approves nothing.

    A drift has one cause, so this withdraws the confirmation of any other scenario.
    """
    with store.acting(process.name, process.target, at) as tx:
        number, name = _find(tx, process, scenario, incident_id)
        for other in tx.find(OCCURRENCES, incident_id=number, confirmed=True):
            if other.scenario != name:
                _withdraw(tx, process, other, actor)
        ranking = _best_view_of(tx, number, name)
        entry = ranking.entry(name) if ranking else None
        revision = entry["revision"] if entry else {"changes": []}
        revised = revision["yaml"] if revision["changes"] else None
        return _record(tx, process, Occurrence(number, name, True, actor, at, revision["changes"], revised))


def reject(
    store: Store, process: Process, scenario: str, actor: str, at: datetime, incident_id: int | None = None
) -> Occurrence:
    """Takes it out of the incident's rankings, and stops its response unless that has run."""
    with store.acting(process.name, process.target, at) as tx:
        return _record(tx, process, Occurrence(*_find(tx, process, scenario, incident_id), False, actor, at))


def withdraw(
    store: Store, process: Process, scenario: str, actor: str, at: datetime, incident_id: int | None = None
) -> Occurrence:
    """Takes back a confirmation or a rejection, and returns it."""
    with store.acting(process.name, process.target, at) as tx:
        number, name = _find(tx, process, scenario, incident_id)
        if not (verdict := tx.first(OCCURRENCES, incident_id=number, scenario=name)):
            raise UserError(f"{name} is neither confirmed nor rejected in incident {number}")
        _withdraw(tx, process, verdict, actor)
        return verdict


def _find(tx: Transaction, process: Process, scenario: str, incident_id: int | None) -> tuple[int, str]:
    """Without an incident, the latest one in which scenarios were ranked."""
    if not (ranking := tx.first(RANKINGS) if incident_id is None else latest_ranking(tx, incident_id)):
        where = "any drift yet" if incident_id is None else f"an incident {incident_id}"
        raise UserError(f"{process.name}: no scenarios have been ranked for {where}")
    known = [*(each.name for each in process.described), *(each["name"] for each in ranking.ranking)]
    if not (name := {name.casefold(): name for name in known}.get(scenario.strip().casefold())):
        raise UserError(f"{process.name} has no scenario '{scenario}'; {nearest(scenario, set(known))}")
    return ranking.incident_id, name


def _best_view_of(tx: Transaction, incident_id: int, scenario: str) -> Ranking | None:
    """The ranking that shows a scenario best: on most cases, and before any model had learned of it."""
    rankings = [each for each in tx.find(RANKINGS, incident_id=incident_id) if each.entry(scenario)]
    return max(
        rankings,
        key=lambda each: (each.scenario == scenario and not each.fading, each.ongoing, -each.version),
        default=None,
    )


def _record(tx: Transaction, process: Process, verdict: Occurrence) -> Occurrence:
    key = OCCURRENCES.key_of(verdict)
    if not tx.first(OCCURRENCES, confirmed=verdict.confirmed, **key):
        tx.save(OCCURRENCES, verdict)
        _follow_up(
            tx, process, Kind.CONFIRMED if verdict.confirmed else Kind.REJECTED, verdict, verdict.actor
        )
    tie_versions(tx)
    return tx.find(OCCURRENCES, **key)[0]


def _withdraw(tx: Transaction, process: Process, verdict: Occurrence, actor: str) -> None:
    tx.delete(OCCURRENCES, **OCCURRENCES.key_of(verdict))
    _follow_up(tx, process, Kind.WITHDRAWN, verdict, actor)


def _follow_up(tx: Transaction, process: Process, kind: Kind, verdict: Occurrence, actor: str) -> None:
    """Brings the response and the hold on retraining into line, and says if that lifts the hold."""

    def holds() -> bool:
        return any(each.excuse for each in tx.find(INCIDENTS, id=verdict.incident_id, closed_at=None))

    held = holds()
    drop_outdated(tx, process)
    update_hold(tx, process)
    note = "the drift may start a retraining again" if held and not holds() else None
    facts.record(tx, kind, actor, note=note, **OCCURRENCES.key_of(verdict))
