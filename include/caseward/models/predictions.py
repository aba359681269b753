"""The stored predictions. A scoring is one pass of one version, and is never changed."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pandas as pd
import pyarrow as pa

from caseward.db.connection import Row, Transaction
from caseward.db.frames import TEXT, TIME
from caseward.db.tables import Frames, Records
from caseward.models.survival.curves import DATES
from caseward.targets.protocol import Task


@dataclass(frozen=True)
class Scoring:
    as_of: datetime
    revision: int
    fingerprint: str | None
    version: int
    present: datetime | None = field(default=None, compare=False)
    recalibration: dict[str, Any] | None = field(default=None, compare=False)
    id: int | None = field(default=None, compare=False)


SCORINGS = Records("scorings", Scoring)
PREDICTIONS = Frames(
    "predictions",
    {
        "scoring_id": pa.int64(),
        "case_id": TEXT,
        "position": pa.int64(),
        "predicted": TEXT,
        "certain": pa.bool_(),
    }
    | dict.fromkeys(["value", "low", "high", "raw", "baseline"], pa.float64())
    | dict.fromkeys(["deadline", *DATES], TIME),
    owner=None,
)


def read_predictions(tx: Transaction, task: Task, **where: Any) -> pd.DataFrame:
    made = tx.read(PREDICTIONS, **where)
    values = {text: json.loads(text) for text in made["predicted"].unique()} if task != "regression" else None
    return made.assign(predicted=made["predicted"].map(values) if values else made["value"])


def latest_scoring(tx: Transaction) -> int | None:
    scoring = tx.first(SCORINGS, fingerprint=tx.target.fingerprint)
    return scoring.id if scoring else None


def list_open_cases(tx: Transaction, limit: int | None = None, undecided: bool = False) -> list[Row]:
    """The most at risk first."""
    return tx.rows(
        f"""SELECT case_id AS case, prediction, predicted, low, high, certain, reasons, model, as_of,
            last_activity, last_event_at, started_at, target, deadline, earliest_at, expected_at, latest_at,
            team, owner, priority, link
        FROM report_open_cases WHERE process = %(name)s AND target = %(of)s
          {"AND NOT certain" if undecided else ""}
        ORDER BY prediction DESC NULLS LAST, case_id LIMIT %(limit)s""",
        name=tx.state.name,
        of=tx.target.name,
        limit=limit,
    )
