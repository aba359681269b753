"""Stored predictions, beside the moments at which they were made."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from caseward.cases.history import History, Prefixes, seconds
from caseward.days import time_of
from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.models.histories import load_history
from caseward.models.predictions import SCORINGS, latest_scoring, read_predictions
from caseward.models.registry import Version
from caseward.models.served import read_served
from caseward.monitoring.accuracy.sums import LOOKS_PER_CASE, if_open
from caseward.process import Process
from caseward.targets import indicator_for
from caseward.targets.along_cases import at_age


@dataclass(frozen=True)
class Judged:
    history: History
    prefixes: Prefixes
    ages: np.ndarray
    made: pd.DataFrame
    """By case and time, with `version`. A remaining time has `if_open`, to stand in for its truth."""


def said_of(
    tx: Transaction, process: Process, live: Version, case_ids: Sequence[str], when: Between
) -> Judged:
    """What was said of these cases while they were undecided, at about a dozen even steps of each horizon."""
    step = max(live.horizon.total_seconds() / LOOKS_PER_CASE, 1)
    whole_steps = Between(time_of(when.start.timestamp() // step * step), when.stop)
    scorings = tx.find(SCORINGS, fingerprint=tx.target.fingerprint, as_of=whole_steps)
    firsts = {each.as_of.timestamp() // step: each for each in scorings}.values()
    looks = [each for each in firsts if each.as_of >= when.start]
    times = {each.id: (each.present or each.as_of).timestamp() for each in looks}
    history = load_history(tx, process, case_ids)
    task = indicator_for(process).task
    made = read_predictions(tx, task, scoring_id=list(times), case_id=case_ids, certain=False)
    made = made.sort_values(["case_id", "scoring_id"]).assign(
        at=lambda rows: rows["scoring_id"].map(times),
        version=lambda rows: rows["scoring_id"].map({each.id: each.version for each in looks}),
    )
    made = _with_served(made, read_served(tx, task, case_ids, when), step)
    cases, at = history.case_ids.get_indexer(made["case_id"]), made["at"].to_numpy(float)
    ages = at - history.started_at[cases]
    rows = at_age(history, cases, ages).rows
    # A prediction that was made before some of its events had arrived says nothing of the model.
    judged = (history.position[rows] == made["position"].to_numpy()) & (ages >= 0)
    prefixes, made = Prefixes(rows, at)[judged], made[judged]
    if task == "regression":
        latest = read_predictions(tx, task, scoring_id=latest_scoring(tx), case_id=case_ids)
        latest = latest.set_index("case_id").reindex(history.case_ids)
        made = made.assign(if_open=if_open(process, history, prefixes, latest))
    return Judged(history, prefixes, ages[judged], made)


def _with_served(made: pd.DataFrame, served: pd.DataFrame, step: float) -> pd.DataFrame:
    """The service's predictions fill the steps at which no run looked at the case."""
    if served.empty:
        return made
    at = seconds(served["present"])
    # Those of one step are ranked together, as those of one run are. No run has a negative id.
    both = pd.concat([made, served.assign(at=at, scoring_id=-(at // step))], ignore_index=True)
    is_repeated = both.assign(step=both["at"] // step).duplicated(["case_id", "step"])
    return both[~is_repeated | (both.index < len(made))].sort_values(["case_id", "at"])
