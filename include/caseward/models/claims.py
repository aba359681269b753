"""The stored predictions whose time has come since the last scoring, and the recalibration that follows."""

from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from caseward.cases.history import seconds
from caseward.cases.store import CASES, ended_at, outside
from caseward.days import time_of
from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.models.calibration import interval_of
from caseward.models.logistic import log_odds
from caseward.models.predictions import PREDICTIONS, SCORINGS, Scoring
from caseward.models.recalibration import Claims, Recalibration
from caseward.models.registry import Version
from caseward.models.survival.curves import DATES
from caseward.process import Process
from caseward.targets.along_cases import seen_after

LOOKS = 12
"""Of the scorings of one horizon, about so many are read, however often the process runs."""
USUAL_WAIT = 1 / 8
"""The horizon of a remaining time is that of the slowest cases. Most dates come within this share of it."""


def latest_recalibration(tx: Transaction, live: Version) -> Recalibration:
    """What was learned of a version that has been rolled back says nothing of the one before it."""
    last = tx.first(SCORINGS, fingerprint=tx.target.fingerprint)
    return _of(last) if last and last.version <= live.version else Recalibration()


def recalibrated(tx: Transaction, process: Process, live: Version) -> Recalibration:
    before, horizon = latest_recalibration(tx, live), live.horizon.total_seconds()
    until = tx.watermark.timestamp() - seen_after(process.predict.until, process.live_completion)
    if before.until is None:
        return Recalibration(until=until)
    if until <= before.until:
        return before
    due, step = Between(time_of(before.until), time_of(until)), max(horizon / LOOKS, 1)
    since = time_of(before.until // step * step) - timedelta(seconds=2 * LOOKS * step)
    scorings = tx.find(
        SCORINGS,
        fingerprint=tx.target.fingerprint,
        as_of=Between(since),
        version=Between(stop=live.version + 1),
    )
    looks = {each.as_of.timestamp() // step: each for each in scorings if each.recalibration}
    if process.predict.duration:
        return before.updated(_of_deadlines(tx, list(looks.values()), due), until, horizon)
    return before.updated(_of_dates(tx, process, list(looks.values()), due), until, USUAL_WAIT * horizon)


def _of_deadlines(tx: Transaction, looks: list[Scoring], due: Between) -> Claims:
    """By their deadline, not by when they were decided: the cases that are on time are decided sooner."""
    made = _with_cases(tx, looks, "raw", "baseline", deadline=due).dropna(subset=["raw", "outcome"])
    odds, baseline = (log_odds(made[name].to_numpy(float)) for name in ("raw", "baseline"))
    return Claims(odds, baseline, made["outcome"].to_numpy(bool), made["case_id"].nunique())


def _of_dates(tx: Transaction, process: Process, looks: list[Scoring], due: Between) -> Claims:
    odds, held, cases = [], [], set()
    for date, chance in zip(DATES, interval_of(process.model), strict=True):
        made = _with_cases(tx, looks, date, **{date: due})
        ended = ended_at(made, process)
        own = {each.id: _of(each).undo(-logit(chance)) for each in looks}
        odds.append(made["scoring_id"].map(own).to_numpy(float))
        held.append(~(ended <= seconds(made[date])))
        cases.update(made["case_id"].tolist())
    return Claims(np.concatenate(odds), np.concatenate(odds), np.concatenate(held), len(cases))


def _with_cases(tx: Transaction, looks: list[Scoring], *columns: str, **due: Any) -> pd.DataFrame:
    ids = [each.id for each in looks]
    made = tx.read(PREDICTIONS, "scoring_id", "case_id", *columns, scoring_id=ids, certain=False, **due)
    cases = outside(tx.read(CASES, case_id=made["case_id"].unique().tolist()), tx.state.feed.untrained)
    return made.merge(cases, on="case_id").sort_values(["scoring_id", "case_id"])


def _of(scoring: Scoring) -> Recalibration:
    return Recalibration(**scoring.recalibration or {})
