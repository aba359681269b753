"""Retrainings on their way through the stages. A target has at most one open."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from caseward.db.connection import Transaction
from caseward.db.tables import Records
from caseward.process import Process

Stage = Literal["requested", "selected", "trained", "evaluated", "finished"]


@dataclass
class Retraining:
    request: str
    as_of: datetime
    fingerprint: str | None
    reason: str
    changes: dict[str, Any]
    """Of the `update` settings, for this once."""
    stage: Stage = "requested"
    selection: dict[str, Any] = field(default_factory=dict)
    trial_fit: int | None = None
    version: int | None = None
    result: str | None = None
    id: int = 0

    @property
    def is_by_trigger(self) -> bool:
        return self.request.startswith("check ")


RETRAININGS = Records("retrainings", Retraining)


def add_retraining(tx: Transaction, request: str, reason: str, changes: dict[str, Any]) -> int:
    return tx.add(RETRAININGS, Retraining(request, tx.clock, tx.target.fingerprint, reason, changes)).id


def open_retraining(tx: Transaction) -> Retraining | None:
    latest = tx.first(RETRAININGS)
    return latest if latest and latest.stage != "finished" else None


def end_retraining(tx: Transaction, result: str) -> None:
    """Closes the open one, if any. Its cases stay on record with the fits that were made from them."""
    if retraining := open_retraining(tx):
        tx.update(RETRAININGS, retraining, stage="finished", selection={}, result=result)


def even_under_baseline(process: Process) -> dict[str, str]:
    """The changes with which even the strategy that never retrains does so."""
    return {"strategy": "non_cumulative"} if process.update.strategy == "baseline" else {}
