"""The predictions that the service has stored. Each has its own time, where a run's share one."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from pydantic_core import to_json

from caseward.db.connection import Transaction
from caseward.db.frames import TEXT, TIME
from caseward.db.tables import Between, Frames
from caseward.models.survival.curves import DATES
from caseward.targets.protocol import Task

SERVED = Frames(
    "served_predictions",
    {"case_id": TEXT, "present": TIME, "fingerprint": TEXT, "position": pa.int64(), "version": pa.int64()}
    | {"predicted": TEXT, "certain": pa.bool_()}
    | dict.fromkeys(["value", "low", "high", "baseline"], pa.float64())
    | dict.fromkeys(["as_of", "deadline", *DATES], TIME),
)


def store_served(tx: Transaction, predictions: Sequence[Mapping[str, Any]]) -> None:
    """Of any of the process's targets."""
    targets = {each.name: {"target_id": each.id, "fingerprint": each.fingerprint} for each in tx.targets}
    rows = [
        {**each, "case_id": each["case"], "value": each["prediction"], "version": each["model"]}
        | targets[each["target"]]
        for each in predictions
    ]
    tx.execute(
        """INSERT INTO served_predictions
        SELECT * FROM jsonb_populate_recordset(NULL::served_predictions, %(rows)s)""",
        rows=to_json(rows, inf_nan_mode="null").decode(),
    )


def read_served(tx: Transaction, task: Task, case_ids: Sequence[str], when: Between) -> pd.DataFrame:
    """Those made while the outcome was open."""
    made = tx.read(SERVED, case_id=case_ids, fingerprint=tx.target.fingerprint, as_of=when, certain=False)
    return made.assign(predicted=made["value"] if task == "regression" else made["predicted"].map(json.loads))
