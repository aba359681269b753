"""The tables of predictions. A scoring is one pass of one version, and is never changed."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import pyarrow as pa

from caseward.db.frames import TEXT, TIME
from caseward.db.tables import Frames, Records
from caseward.models.model import DATES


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
