"""The tables of accuracy. Reading them takes no heavy library."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

from caseward.db.connection import Row, Transaction
from caseward.db.tables import Between, Records
from caseward.monitoring.accuracy import EVERYONE


@dataclass(frozen=True)
class CohortSums:
    fingerprint: str | None
    day: int
    subgroup: str
    sums: bytes


@dataclass(frozen=True)
class Figures:
    """The measured and the estimated accuracy of a day."""

    fingerprint: str | None
    day: date
    subgroup: str
    metric: str
    cases: int | None = None
    measured: float | None = None
    low: float | None = None
    high: float | None = None
    estimated: float | None = None
    context: dict[str, Any] = field(default_factory=dict)
    """Of the measured figure: its `versions`, `baseline` and `lift`, and the share of the loss `saved`."""


@dataclass(frozen=True)
class VersionTrial:
    version: int
    trial: dict[str, list] | None
    scores: dict[str, float]


TRIALS = Records("versions", VersionTrial, key=("version",))
COHORTS = Records("cohorts", CohortSums, key=("day", "subgroup", "fingerprint"))
ACCURACY = Records("accuracy", Figures, key=("day", "subgroup", "fingerprint"))


def next_cohort_day(tx: Transaction) -> int | None:
    last = tx.first(COHORTS, fingerprint=tx.target.fingerprint)
    return last.day + 1 if last else None


def accuracy_series(tx: Transaction, **where: Any) -> list[Row]:
    """The oldest first."""
    found = tx.find(ACCURACY, fingerprint=tx.target.fingerprint, **where)[::-1]
    hidden, context = ("fingerprint", "context"), dict.fromkeys(["baseline", "lift", "saved", "versions"])
    return [
        {name: value for name, value in vars(each).items() if name not in hidden} | context | each.context
        for each in found
    ]


def latest_figures(tx: Transaction, figure: str, **where: Any) -> Figures | None:
    """Of all cases, the latest that has `measured`, or `estimated`."""
    where[figure] = Between(0)
    return tx.first(ACCURACY, fingerprint=tx.target.fingerprint, subgroup=EVERYONE, **where)
