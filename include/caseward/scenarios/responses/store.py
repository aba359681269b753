"""The rankings of scenarios, the responses to them, and the on-call verdicts."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal

from caseward.db.connection import Transaction
from caseward.db.tables import Records
from caseward.models.retrainings import RETRAININGS

State = Literal[
    "notified",  # the mode only tells
    "waiting",  # for approval
    "approved",  # by a person, or by the mode `auto`
    "serving",  # its version stands in for the scenario's duration
    "done",
    "rejected",
    "expired",
    "cancelled",  # something stood in its way
    "withdrawn",  # the evidence changed; it may be proposed again
    "undone",
]
PENDING = ("waiting", "approved")


@dataclass
class Response:
    incident_id: int
    identification_id: int
    as_of: datetime
    scenario: str
    action: str
    mode: str
    plan: str
    """What it does, in words."""
    evidence: str
    timeout: timedelta
    state: State
    result: str | None = None
    runs: list[str] = field(default_factory=list)
    """The runs of the respond DAG that have asked for its approval."""
    answered_by: str | None = None
    answered_at: datetime | None = None
    retraining_id: int | None = None
    version: int | None = None
    """The version that it puts live."""
    replaced: int | None = None
    """The version that was live before."""
    until: datetime | None = None
    undone_by: str | None = None
    undone_at: datetime | None = None
    id: int = 0

    @property
    def about(self) -> dict[str, Any]:
        """How a fact of the timeline refers to it."""
        return {"incident_id": self.incident_id, "response_id": self.id, "scenario": self.scenario}


@dataclass(frozen=True)
class Ranking:
    incident_id: int
    as_of: datetime
    version: int
    """The live one."""
    compared: dict[str, Any]
    """`recent` (its first and last day), `training_cases`, `recent_cases`, and the `others`' posteriors."""
    since: datetime
    """When the event began."""
    verdict: str
    scenario: str | None = None
    """The one that explains the drift."""
    fading: bool = False
    """It is over or partly learned, and all that moves now is what it left behind."""
    ongoing: bool = False
    """The latest week alone shows it."""
    ranking: list[dict[str, Any]] = field(default_factory=list)
    """As in `Identification.as_json`, each with `figures`, its `expectations` to draw, and a `revision`."""
    moved: list[dict[str, Any]] = field(default_factory=list)
    unexplained: list[str] = field(default_factory=list)
    """What moved besides, in words. Empty without a scenario."""
    problems: list[str] = field(default_factory=list)
    """The scenarios, or the estimates, that could not be judged."""
    id: int | None = None

    def entry(self, scenario: str) -> dict[str, Any] | None:
        return next((each for each in self.ranking if each["name"] == scenario), None)


@dataclass(frozen=True)
class Occurrence:
    incident_id: int
    scenario: str
    confirmed: bool
    actor: str
    at: datetime
    changes: list[str] = field(default_factory=list)
    """How the estimates would change, for the expert to accept."""
    revised: str | None = None
    """The scenario with these changes, as YAML."""
    version: int | None = None
    """The version that was trained for it."""


RESPONSES = Records("responses", Response, arrays=("runs",))
RANKINGS = Records("identifications", Ranking)
OCCURRENCES = Records("occurrences", Occurrence, key=("incident_id", "scenario"))


def find_responses(tx: Transaction, **where: Any) -> list[Response]:
    """The latest first. A retraining ends in another DAG, so its outcome is read from its own row."""
    found = tx.find(RESPONSES, **where)
    for response in found:
        if response.retraining_id and (retraining := tx.first(RETRAININGS, id=response.retraining_id)):
            response.version = retraining.version or response.version
            response.result = (response.state == "done" and retraining.result) or response.result
    return found


def in_state(tx: Transaction, *states: str) -> list[Response]:
    return find_responses(tx, state=states)


def response_to(tx: Transaction, incident_id: int | None, scenario: str | None) -> Response | None:
    found = find_responses(tx, incident_id=incident_id, scenario=scenario)
    return next((each for each in found if each.state != "withdrawn"), None)


def latest_ranking(tx: Transaction, incident_id: int | None) -> Ranking | None:
    return tx.first(RANKINGS, incident_id=incident_id)


def rejected_in(tx: Transaction, incident_id: int | None) -> set[str]:
    return {each.scenario for each in tx.find(OCCURRENCES, incident_id=incident_id, confirmed=False)}


def scenario_of(tx: Transaction, incident_id: int | None) -> str | None:
    """The one that explains the incident, unless a person has rejected that."""
    ranking = latest_ranking(tx, incident_id)
    return ranking.scenario if ranking and ranking.scenario not in rejected_in(tx, incident_id) else None


def tied_versions(tx: Transaction) -> dict[str, int]:
    """By scenario, the version of its latest confirmed occurrence that has one."""
    return {each.scenario: each.version for each in reversed(tx.find(OCCURRENCES)) if each.version}


def tie_versions(tx: Transaction) -> None:
    """Gives each confirmed occurrence the version that its response trained.

    Without one, it gets the latest that went live during the incident having learned from the event,
    and from no case that began after the event's last sign.
    """
    if not tx.first(OCCURRENCES, confirmed=True):
        return
    tx.execute(
        """UPDATE occurrences o SET version = coalesce((
            SELECT v.version FROM incidents i
            JOIN versions v ON v.target_id = i.target_id AND v.as_of >= i.opened_at
            LEFT JOIN responses r ON r.incident_id = i.id AND r.scenario = o.scenario AND r.state = 'done'
            LEFT JOIN retrainings t ON t.id = r.retraining_id AND t.version = v.version,
            LATERAL (
                SELECT min(since) AS since, max(as_of) AS seen_at FROM identifications
                WHERE incident_id = i.id AND scenario = o.scenario AND ongoing
            ) event
            WHERE i.id = o.incident_id AND v.strategy <> 'fallback'
              AND (v.target_id, v.version) IN (SELECT target_id, version FROM deployments)
              AND (t.id IS NOT NULL OR v.newest_case_at
                BETWEEN coalesce(event.since, i.since) AND coalesce(event.seen_at, i.found_at))
            ORDER BY t.id IS NULL, v.version DESC LIMIT 1
        ), version) WHERE target_id = %(target)s AND confirmed"""
    )
