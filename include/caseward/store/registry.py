"""The model registry: versions, and which of them is live."""

from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any

from psycopg2.extras import Json

from caseward.store.connection import Row, Transaction
from caseward.store.statements import upsert


@dataclass
class Version:
    version: int
    parent: int | None
    as_of: datetime
    question: str
    strategy: str
    reason: str
    settings: dict[str, Any]
    libraries: dict[str, str]
    cases: int
    oldest_case_at: datetime
    newest_case_at: datetime
    horizon: timedelta
    members: list[dict[str, Any]]
    tuning: dict[str, Any]
    verdict: str
    verdict_reason: str
    scores: dict[str, float]
    live_scores: dict[str, float]
    warnings: list[str]


@dataclass(frozen=True)
class Deployment:
    id: int
    version: int
    as_of: datetime
    """When the version went live. A pin does not change that."""
    pinned: bool


FALLBACK = "fallback"
"""The strategy of a simpler model that stands in for a while. It is no retraining."""
COLUMNS = [field.name for field in fields(Version)]
# A version that answers another question than the process's present one is of no use to it.
USABLE = (
    f"SELECT {', '.join(COLUMNS)} FROM versions WHERE process_id = %(process)s AND question = %(question)s"
)
RETRAINED = f"{USABLE} AND strategy <> '{FALLBACK}'"
CHANGES_OF_VERSION = """SELECT * FROM (
    SELECT *, lag(version) OVER (ORDER BY id) AS before FROM deployments WHERE process_id = %(process)s
) every WHERE version IS DISTINCT FROM before"""
"""The deployments, without those that only set or lift a pin."""


def questions_asked(tx: Transaction) -> list[Row]:
    """Each `question` that has a version, with its latest `settings`. The latest comes first."""
    return tx.rows(
        """SELECT question, settings FROM versions WHERE process_id = %(process)s AND version IN (
            SELECT max(version) FROM versions WHERE process_id = %(process)s GROUP BY question)
        ORDER BY version DESC"""
    )


def next_version_number(tx: Transaction) -> int:
    return tx.value("SELECT coalesce(max(version), 0) + 1 FROM versions WHERE process_id = %(process)s")


def save_version(tx: Transaction, version: Version) -> None:
    tx.execute(
        upsert("versions", COLUMNS, key="process_id, version"),
        **{
            name: Json(value) if isinstance(value, dict | list) else value
            for name, value in vars(version).items()
        },
    )


def find_version(tx: Transaction, number: int | None) -> Version | None:
    row = tx.row(f"{USABLE} AND version = %(number)s", question=tx.state.question, number=number)
    return Version(**row) if row else None


def latest_version(tx: Transaction) -> Version | None:
    """The last one trained, whether or not it went live."""
    row = tx.row(f"{RETRAINED} ORDER BY version DESC LIMIT 1", question=tx.state.question)
    return Version(**row) if row else None


def update_times(tx: Transaction) -> list[datetime]:
    """The start of the newest case that each version knew, the oldest first."""
    return tx.column(
        f"""SELECT newest_case_at FROM ({RETRAINED}) usable UNION SELECT newest_case_at FROM pruned_versions
        WHERE process_id = %(process)s AND question = %(question)s ORDER BY 1""",
        question=tx.state.question,
    )


def live_deployment(tx: Transaction) -> Deployment | None:
    row = tx.row(
        f"""SELECT id, version, pinned, (
            SELECT as_of FROM ({CHANGES_OF_VERSION}) c WHERE c.id <= d.id ORDER BY c.id DESC LIMIT 1)
        FROM deployments d WHERE process_id = %(process)s
          AND version IN (SELECT version FROM ({USABLE}) usable) ORDER BY id DESC LIMIT 1""",
        question=tx.state.question,
    )
    return Deployment(**row) if row else None


def live_version(tx: Transaction) -> Version | None:
    deployment = live_deployment(tx)
    return find_version(tx, deployment.version) if deployment else None


def version_live_before(tx: Transaction, number: int) -> int | None:
    """The earlier version that was live most recently before this one first was."""
    return tx.value(
        f"""SELECT version FROM deployments
        WHERE process_id = %(process)s AND version < %(number)s
          AND version IN (SELECT version FROM ({USABLE}) usable)
          AND id < (SELECT min(id) FROM deployments WHERE process_id = %(process)s AND version = %(number)s)
        ORDER BY id DESC LIMIT 1""",
        question=tx.state.question,
        number=number,
    )


def versions_that_were_live(tx: Transaction) -> list[int]:
    """The most recently live first."""
    return tx.column(
        """SELECT version FROM deployments WHERE process_id = %(process)s
        GROUP BY version ORDER BY max(id) DESC"""
    )


def add_deployment(tx: Transaction, version: int, reason: str, actor: str, pinned: bool = False) -> int:
    return tx.value(
        """INSERT INTO deployments (process_id, version, as_of, pinned, reason, actor)
        VALUES (%(process)s, %(version)s, %(as_of)s, %(pinned)s, %(reason)s, %(actor)s) RETURNING id""",
        version=version,
        as_of=tx.clock,
        pinned=pinned,
        reason=reason,
        actor=actor,
    )


def list_versions(tx: Transaction) -> list[Row]:
    return tx.rows(
        "SELECT * FROM report_models WHERE process = %(name)s ORDER BY version", name=tx.state.name
    )
