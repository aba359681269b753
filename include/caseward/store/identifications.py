"""The rankings of scenarios: one for each day on which a drift was found."""

import json
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any

from psycopg2.extras import Json

from caseward.store.connection import Transaction
from caseward.store.statements import insert


@dataclass(frozen=True)
class Ranking:
    incident_id: int
    as_of: datetime
    version: int
    """The live one, whose training cases were the reference."""
    compared: dict[str, Any]
    """`recent` (the first and the last day), `age_days`, `training_cases` and `recent_cases`."""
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


COLUMNS = [each.name for each in fields(Ranking) if each.name != "id"]
SELECT = f"SELECT id, {', '.join(COLUMNS)} FROM identifications WHERE process_id = %(process)s"


def add_ranking(tx: Transaction, ranking: Ranking) -> Ranking:
    values = {
        # PostgreSQL's JSON has no NaN and no infinity.
        name: Json(json.loads(json.dumps(value), parse_constant=lambda _: None))
        if isinstance(value, dict | list)
        else value
        for name, value in vars(ranking).items()
    }
    number = tx.value(
        f"{insert('identifications', COLUMNS)} RETURNING id",
        **values,
    )
    return replace(ranking, id=number)


def latest_ranking(tx: Transaction, incident_id: int | None) -> Ranking | None:
    return _first(tx, "incident_id = %(incident)s ORDER BY id DESC", incident=incident_id)


def find_ranking(tx: Transaction, ranking_id: int) -> Ranking | None:
    return _first(tx, "id = %(id)s", id=ranking_id)


def last_identified(tx: Transaction, incident_id: int | None, scenario: str | None = None) -> Ranking | None:
    """The latest in which this scenario, or else any, won on its own evidence."""
    return _first(
        tx,
        """incident_id = %(incident)s AND scenario = coalesce(%(scenario)s, scenario) AND NOT fading
        ORDER BY id DESC""",
        incident=incident_id,
        scenario=scenario,
    )


def best_view_of(tx: Transaction, incident_id: int, scenario: str) -> Ranking | None:
    """The ranking that shows a scenario best: on most cases, and before any model had learned of it."""
    return _first(
        tx,
        """incident_id = %(incident)s AND ranking @> %(named)s
        ORDER BY (scenario = %(scenario)s AND NOT fading) IS TRUE DESC, ongoing DESC, version, id DESC""",
        incident=incident_id,
        scenario=scenario,
        named=Json([{"name": scenario}]),
    )


def latest_ranked_incident(tx: Transaction) -> int | None:
    return tx.value("SELECT max(incident_id) FROM identifications WHERE process_id = %(process)s")


def _first(tx: Transaction, condition: str, **values: Any) -> Ranking | None:
    row = tx.row(f"{SELECT} AND {condition} LIMIT 1", **values)
    return Ranking(**row) if row else None
