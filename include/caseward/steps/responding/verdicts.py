"""The on-call verdict: was it this scenario?"""

from datetime import datetime

from caseward.errors import UserError
from caseward.process import Process
from caseward.process.settings import nearest
from caseward.steps.responding.holding import update_hold
from caseward.steps.responding.proposal import drop_outdated
from caseward.store import identifications, occurrences
from caseward.store.connection import Store, Transaction
from caseward.store.occurrences import Occurrence


def confirm(
    store: Store, process: Process, scenario: str, actor: str, at: datetime, incident_id: int | None = None
) -> Occurrence:
    """Proposes new estimates, and ties the version trained for the event to it. It approves nothing."""
    with store.changing(process.name) as tx:
        number, name = _find(tx, process, scenario, incident_id)
        ranking = identifications.best_view_of(tx, number, name)
        entry = ranking.entry(name) if ranking else None
        revision = entry["revision"] if entry else {"changes": []}
        revised = revision["yaml"] if revision["changes"] else None
        return _record(tx, process, Occurrence(number, name, True, actor, at, revision["changes"], revised))


def reject(
    store: Store, process: Process, scenario: str, actor: str, at: datetime, incident_id: int | None = None
) -> Occurrence:
    """Takes it out of the incident's rankings, and stops its response unless that has run."""
    with store.changing(process.name) as tx:
        return _record(tx, process, Occurrence(*_find(tx, process, scenario, incident_id), False, actor, at))


def _find(tx: Transaction, process: Process, scenario: str, incident_id: int | None) -> tuple[int, str]:
    """Without an incident, the latest one in which scenarios were ranked."""
    number = identifications.latest_ranked_incident(tx) if incident_id is None else incident_id
    if not (ranking := identifications.latest_ranking(tx, number)):
        where = "any drift yet" if incident_id is None else f"an incident {incident_id}"
        raise UserError(f"{process.name}: no scenarios have been ranked for {where}")
    known = [*(each.name for each in process.described), *(each["name"] for each in ranking.ranking)]
    if not (name := {name.casefold(): name for name in known}.get(scenario.strip().casefold())):
        raise UserError(f"{process.name} has no scenario '{scenario}'; {nearest(scenario, set(known))}")
    return ranking.incident_id, name


def _record(tx: Transaction, process: Process, verdict: Occurrence) -> Occurrence:
    occurrences.save_occurrence(tx, verdict)
    occurrences.tie_versions(tx)
    drop_outdated(tx, process)
    update_hold(tx, process)
    stored = occurrences.list_occurrences(tx, verdict.incident_id)
    return next(each for each in stored if each.scenario == verdict.scenario)
