"""The model registry: fits, the versions that they vote in, and which version is live."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import groupby, takewhile
from typing import Any

from caseward.db.connection import Row, Transaction
from caseward.db.tables import Records
from caseward.timeline import facts
from caseward.timeline.facts import CASEWARD, Kind

FALLBACK = "fallback"
"""The strategy of a simpler model that stands in for a while. It is no retraining."""
RECENT = 20


@dataclass
class Version:
    version: int
    parent: int | None
    as_of: datetime
    fingerprint: str
    strategy: str
    reason: str
    settings: dict[str, Any]
    libraries: dict[str, str]
    cases: int
    oldest_case_at: datetime
    newest_case_at: datetime
    horizon: timedelta
    members: list[dict[str, Any]]
    calibration: dict[str, Any]
    verdict: str
    verdict_reason: str
    scores: dict[str, float]
    live_scores: dict[str, float]
    warnings: list[str]
    trial: dict[str, list] | None = None
    """By subgroup, its sums on the held-out cohort."""


@dataclass(frozen=True)
class Deployment:
    """It also records a pin that is set or lifted."""

    version: int
    fingerprint: str | None
    as_of: datetime
    pinned: bool
    reason: str
    actor: str
    id: int | None = None


@dataclass(frozen=True)
class Pruned:
    """What the strategies remember of a version, even once it is pruned."""

    fingerprint: str
    newest_case_at: datetime


@dataclass(frozen=True)
class Line(Pruned):
    version: int
    parent: int | None
    as_of: datetime
    strategy: str
    verdict: str


@dataclass(frozen=True)
class StoredFit:
    content: bytes
    checksum: str
    id: int | None = None


@dataclass(frozen=True)
class FitWithOrigin(StoredFit):
    cases: list[str] = field(default_factory=list)
    libraries: dict[str, str] = field(default_factory=dict)


VERSIONS = Records("versions", Version, key=("version",))
LINES = Records("versions", Line, key=("version",))
"""The same rows, without what is costly to read."""
PRUNED = Records("pruned_versions", Pruned, key=("newest_case_at",))
DEPLOYMENTS = Records("deployments", Deployment)
FITS, FIT_CONTENTS = Records("fits", FitWithOrigin, arrays=("cases",)), Records("fits", StoredFit)


def next_version_number(tx: Transaction) -> int:
    return latest.version + 1 if (latest := tx.first(LINES)) else 1


def find_version(tx: Transaction, number: int | None) -> Version | None:
    """One that predicts something else than the target does now is of no use to it."""
    return tx.first(VERSIONS, version=number, fingerprint=tx.target.fingerprint)


def retrained(tx: Transaction, limit: int | None = None) -> list[Line]:
    """Whether or not they went live, the latest first."""
    return [
        each for each in tx.find(LINES, limit, fingerprint=tx.target.fingerprint) if each.strategy != FALLBACK
    ]


def latest_version(tx: Transaction) -> Version | None:
    return next((find_version(tx, each.version) for each in retrained(tx, RECENT)), None)


def update_times(tx: Transaction) -> list[datetime]:
    """The start of the newest case that each version knew, the oldest first."""
    updates = [*retrained(tx), *tx.find(PRUNED, fingerprint=tx.target.fingerprint)]
    return sorted({each.newest_case_at for each in updates})


def deployments(tx: Transaction, limit: int | None = None) -> list[Deployment]:
    """The latest first. A pin is no deployment: it only shows in the one that it holds."""
    merged = []
    for _, same in groupby(
        tx.find(DEPLOYMENTS, limit, fingerprint=tx.target.fingerprint), lambda each: each.version
    ):
        rows = list(same)
        merged.append(replace(rows[-1], pinned=rows[0].pinned))
    return merged


def live_deployment(tx: Transaction) -> Deployment | None:
    return next(iter(deployments(tx, RECENT)), None)


def live_version(tx: Transaction) -> Version | None:
    latest = tx.first(DEPLOYMENTS, fingerprint=tx.target.fingerprint)
    return find_version(tx, latest.version) if latest else None


def version_live_before(tx: Transaction, number: int) -> int | None:
    """The earlier version that was live most recently before this one first was."""
    before = takewhile(number.__ne__, (each.version for each in reversed(deployments(tx))))
    return next((each for each in reversed(list(before)) if each < number and find_version(tx, each)), None)


def add_deployment(
    tx: Transaction, version: int, reason: str, actor: str, pinned: bool = False
) -> Deployment:
    """The timeline gets what this changes: the live version, the pin, or both."""
    before = tx.first(DEPLOYMENTS, fingerprint=tx.target.fingerprint)
    previous = before.version if before and before.version != version else None
    was_pinned = bool(before and before.pinned)
    if previous or not before:
        kind = Kind.ROLLED_BACK if previous and version < previous else Kind.WENT_LIVE
        facts.record(
            tx, kind, actor, version=version, previous=previous, note=reason if actor == CASEWARD else None
        )
    if pinned and (previous or not was_pinned):
        facts.record(tx, Kind.PINNED, actor, version=version, previous=previous if was_pinned else None)
    elif was_pinned and not pinned:
        facts.record(tx, Kind.UNPINNED, actor, version=previous or version)
    return tx.add(DEPLOYMENTS, Deployment(version, tx.target.fingerprint, tx.clock, pinned, reason, actor))


def list_versions(tx: Transaction) -> list[Row]:
    sql = "SELECT * FROM report_models WHERE process = %(name)s AND target = %(of)s ORDER BY version"
    return tx.rows(sql, name=tx.state.name, of=tx.target.name)
