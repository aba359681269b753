"""The timeline: who did what, when, and to which version. A fact is appended by the step that does it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from caseward.db.connection import Transaction
from caseward.db.tables import Between, Records

CASEWARD = "caseward"
"""The actor of what no person did."""


class Kind(StrEnum):
    DECIDED = "decided"
    RETRAINING_ASKED = "retraining_asked"
    TRAINED = "trained"
    RETRAINING_FRUITLESS = "retraining_fruitless"
    WENT_LIVE = "went_live"
    ROLLED_BACK = "rolled_back"
    PINNED = "pinned"
    UNPINNED = "unpinned"
    APPROVAL_ASKED = "approval_asked"
    APPROVED = "approved"
    REFUSED = "refused"
    EXPIRED = "expired"
    UNDONE = "undone"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"
    ACKNOWLEDGED = "acknowledged"
    RELEASED = "released"
    DISMISSED = "dismissed"
    ACCEPTED = "accepted"


NEW_LIVE_VERSION = (Kind.WENT_LIVE, Kind.ROLLED_BACK)
OF_THE_LIVE_MODEL = (*NEW_LIVE_VERSION, Kind.PINNED, Kind.UNPINNED)
NEWS = tuple(kind for kind in Kind if kind is not Kind.DECIDED)
"""Every run decides, so a decision only marks what came before that run and what after."""


@dataclass(frozen=True)
class Fact:
    kind: Kind
    actor: str
    at: datetime
    """The real time, if a person set it going. Otherwise the same as `as_of`."""
    as_of: datetime | None
    """The process's clock, which in a replay may be years behind."""
    target_id: int | None = None
    """None for one about the feed."""
    version: int | None = None
    previous: int | None = None
    """The version that was live until then, if that was another."""
    retraining_id: int | None = None
    incident_id: int | None = None
    response_id: int | None = None
    batch_id: int | None = None
    break_id: int | None = None
    scenario: str | None = None
    note: str | None = None
    """Why, or with what consequence. It is shown, and never read by code."""
    id: int = 0


FACTS = Records("timeline", Fact, "process")


def record(tx: Transaction, kind: Kind, actor: str = CASEWARD, **about: Any) -> Fact:
    return tx.add(FACTS, Fact(kind, actor, tx.acted_at or tx.clock, tx.state.clock, tx.target.id, **about))


def latest(tx: Transaction, **where: Any) -> Fact | None:
    return next(iter(find(tx, 1, **where)), None)


def find(tx: Transaction, limit: int | None = None, **where: Any) -> list[Fact]:
    """The target's and the feed's, the latest first."""
    found = (
        each for owner in {None, tx.target.id} for each in tx.find(FACTS, limit, target_id=owner, **where)
    )
    return sorted(found, key=lambda each: -each.id)[:limit]


def position(tx: Transaction) -> int:
    """Whatever is recorded from now on is `since` this."""
    return last.id if (last := latest(tx)) else 0


def since(tx: Transaction, position: int, kinds: Sequence[Kind]) -> list[Fact]:
    return find(tx, kind=list(kinds), id=Between(position + 1))
