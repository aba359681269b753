"""Retrainings on their way through the stages. A target has at most one open."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from caseward.db.connection import Transaction
from caseward.db.tables import Records
from caseward.process import Process
from caseward.timeline import facts
from caseward.timeline.facts import CASEWARD, Kind

Stage = Literal["requested", "selected", "trained", "evaluated", "finished"]


@dataclass
class Retraining:
    request: str
    as_of: datetime
    fingerprint: str | None
    reason: str
    changes: dict[str, Any]
    """Of the `update` settings, for this once."""
    is_by_trigger: bool = False
    stage: Stage = "requested"
    selection: dict[str, Any] = field(default_factory=dict)
    trial_fit: int | None = None
    version: int | None = None
    result: str | None = None
    id: int = 0


RETRAININGS = Records("retrainings", Retraining)


def add_retraining(
    tx: Transaction,
    request: str,
    reason: str,
    changes: dict[str, Any],
    actor: str = CASEWARD,
    *,
    is_by_trigger: bool = False,
) -> int:
    retraining = Retraining(request, tx.clock, tx.target.fingerprint, reason, changes, is_by_trigger)
    number = tx.add(RETRAININGS, retraining).id
    note = reason if actor == CASEWARD else None
    facts.record(tx, Kind.RETRAINING_ASKED, actor, retraining_id=number, note=note)
    return number


def is_by_hand(tx: Transaction, retraining: Retraining) -> bool:
    """Whether someone asked for it, or approved it. It then runs in real time, not as of a run."""
    asked = facts.latest(tx, kind=Kind.RETRAINING_ASKED, retraining_id=retraining.id)
    return asked is not None and asked.at != asked.as_of


def record_stage(tx: Transaction, retraining: Retraining) -> None:
    """What the stage that it has just reached adds to the timeline."""
    about = {"retraining_id": retraining.id, "version": retraining.version}
    if retraining.stage == "evaluated":
        facts.record(tx, Kind.TRAINED, CASEWARD, **about)
    elif retraining.stage == "finished" and not went_live(tx, retraining):
        facts.record(tx, Kind.RETRAINING_FRUITLESS, CASEWARD, note=retraining.result, **about)


def went_live(tx: Transaction, retraining: Retraining) -> bool:
    return bool(retraining.version and facts.latest(tx, kind=Kind.WENT_LIVE, version=retraining.version))


def open_retraining(tx: Transaction) -> Retraining | None:
    latest = tx.first(RETRAININGS)
    return latest if latest and latest.stage != "finished" else None


def end_retraining(tx: Transaction, result: str) -> None:
    """Closes the open one, if any. Its cases stay on record with the fits that were made from them."""
    if retraining := open_retraining(tx):
        retraining.stage, retraining.selection, retraining.result = "finished", {}, result
        record_stage(tx, tx.save(RETRAININGS, retraining))


def even_under_baseline(process: Process) -> dict[str, str]:
    """The changes with which even the strategy that never retrains does so."""
    return {"strategy": "non_cumulative"} if process.update.strategy == "baseline" else {}
