"""Accuracy: the sums of each day's cohort, and the predictions that they are made from."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
from psycopg2.extras import Json

from caseward.monitoring.accuracy import EVERYONE
from caseward.monitoring.accuracy.record import Trial
from caseward.monitoring.accuracy.sums import LOOKS_PER_CASE, SHAPE
from caseward.monitoring.days import day_of, start_of
from caseward.store.accuracy_series import OWN
from caseward.store.cases import LISTED
from caseward.store.connection import Transaction
from caseward.store.frames import TEXT, TIME, copy_out
from caseward.store.registry import CHANGES_OF_VERSION

SUMS = "<f8"


def next_cohort_day(tx: Transaction) -> int | None:
    last = tx.value(f"SELECT max(day) FROM cohorts WHERE {OWN}")
    return None if last is None else last + 1


def add_cohorts(tx: Transaction, days: range, cohorts: dict[str, np.ndarray]) -> None:
    rows = [
        (day, name, sums.astype(SUMS).tobytes())
        for name, per_day in cohorts.items()
        for day, sums in zip(days, per_day, strict=True)
        if name == EVERYONE or sums.any()
    ]
    tx.execute(
        """INSERT INTO cohorts
        SELECT %(process)s, %(question)s, * FROM unnest(%(days)s, %(names)s, %(sums)s)""",
        question=tx.state.question,
        **dict(zip(("days", "names", "sums"), map(list, zip(*rows, strict=True)), strict=True)),
    )


def forget_cohorts(tx: Transaction, day: int) -> None:
    """Those whose cases could still be open on this day. The next run scores them afresh."""
    tx.execute(
        f"""DELETE FROM cohorts WHERE {OWN} AND day >= %(day)s - (
            SELECT extract(epoch FROM horizon)::bigint / 86400 + 1 FROM versions
            WHERE process_id = %(process)s ORDER BY version DESC LIMIT 1)""",
        day=day,
    )


def read_cohorts(tx: Transaction, days: range) -> dict[str, np.ndarray]:
    rows = tx.rows(
        f"""SELECT subgroup, array_agg(day ORDER BY day) AS days, string_agg(sums, '' ORDER BY day) AS sums
        FROM cohorts WHERE {OWN} AND day >= %(start)s AND day < %(stop)s
        GROUP BY subgroup ORDER BY subgroup""",
        start=days.start,
        stop=days.stop,
    )
    cohorts = {name: np.zeros((len(days), *SHAPE)) for name in (EVERYONE, *(row["subgroup"] for row in rows))}
    for row in rows:
        sums = np.frombuffer(row["sums"], SUMS).reshape(-1, *SHAPE)
        cohorts[row["subgroup"]][np.array(row["days"]) - days.start] = sums
    return cohorts


def add_trial(tx: Transaction, version: int, sums: dict[str, np.ndarray]) -> None:
    tx.execute(
        "INSERT INTO trials VALUES (%(process)s, %(version)s, %(sums)s)",
        version=version,
        sums=Json({name: each.tolist() for name, each in sums.items()}),
    )


def has_trial(tx: Transaction, version: int) -> bool:
    return tx.value(
        "SELECT EXISTS (SELECT FROM trials WHERE process_id = %(process)s AND version = %(version)s)",
        version=version,
    )


def read_trials(tx: Transaction, since: datetime) -> list[Trial]:
    """Of the deployments since a time, and of the last one before it."""
    rows = tx.rows(
        f"""WITH changes AS ({CHANGES_OF_VERSION})
        SELECT version, d.as_of, coalesce(t.sums, '{{}}') AS sums
        FROM changes d JOIN versions v USING (process_id, version)
        LEFT JOIN trials t USING (process_id, version)
        WHERE process_id = %(process)s AND v.question = %(question)s AND d.id >= (
            SELECT coalesce(max(id), 0) FROM changes WHERE as_of <= %(since)s)
        ORDER BY d.id""",
        question=tx.state.question,
        since=since,
    )
    return [
        Trial(
            row["version"], day_of(row["as_of"]), {name: np.array(each) for name, each in row["sums"].items()}
        )
        for row in rows
    ]


def predictions_made(
    tx: Transaction, case_ids: Sequence[str], days: range, horizon: timedelta
) -> pd.DataFrame:
    """What was said of these days' cases while they were open, at about a dozen even steps of the horizon."""
    return copy_out(
        tx,
        f"""WITH looks AS (
            SELECT DISTINCT ON (slot) id, coalesce(present, as_of) AS as_of
            FROM (SELECT *, floor(extract(epoch FROM as_of) / %(step)s) AS slot FROM scorings) s
            WHERE {OWN} AND as_of >= %(start)s AND as_of < %(stop)s + %(horizon)s ORDER BY slot, id
        )
        SELECT listed.case_id, looks.as_of, r.position, r.value, r.predicted #>> '{{}}'
        FROM {LISTED}, looks, LATERAL (
            SELECT * FROM predictions WHERE scoring_id = looks.id AND case_id = listed.case_id OFFSET 0
        ) r
        WHERE looks.as_of >= started_at AND looks.as_of < started_at + %(horizon)s AND NOT r.certain""",
        {"case": TEXT, "as_of": TIME, "position": pa.int64(), "value": pa.float64(), "predicted": TEXT},
        cases=list(case_ids),
        start=start_of(days.start),
        stop=start_of(days.stop),
        horizon=horizon,
        step=max(horizon.total_seconds() / LOOKS_PER_CASE, 1),
    )


def latest_predictions(tx: Transaction) -> pd.DataFrame:
    """Those of the latest scoring whose outcome was not yet certain."""
    return copy_out(
        tx,
        """SELECT value, predicted #>> '{}' FROM predictions WHERE NOT certain
          AND scoring_id = (SELECT max(id) FROM scorings WHERE process_id = %(process)s)""",
        {"value": pa.float64(), "predicted": TEXT},
    )


def first_live_at(tx: Transaction) -> datetime:
    """When the first model for the present question went live."""
    return tx.value(
        """SELECT d.as_of FROM deployments d JOIN versions v USING (process_id, version)
        WHERE process_id = %(process)s AND v.question = %(question)s ORDER BY d.id LIMIT 1""",
        question=tx.state.question,
    )
