"""Stored predictions, beside the moments at which they were made."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from caseward.cases.history import History, Prefixes, seconds
from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.models.histories import load_history
from caseward.models.predictions import SCORINGS
from caseward.models.registry import Version
from caseward.models.scoring import read_predictions
from caseward.models.served import read_served
from caseward.monitoring.accuracy.sums import LOOKS_PER_CASE
from caseward.process import Process
from caseward.targets import indicator_for
from caseward.targets.along_cases import at_age


@dataclass(frozen=True)
class Judged:
    history: History
    prefixes: Prefixes
    made: pd.DataFrame
    """By case and time, each with its `version`."""


def said_of(
    tx: Transaction, process: Process, live: Version, case_ids: Sequence[str], when: Between
) -> Judged:
    """What was said of these cases while they were undecided, at about a dozen even steps of each horizon."""
    step = max(live.horizon.total_seconds() / LOOKS_PER_CASE, 1)
    scorings = tx.find(SCORINGS, fingerprint=tx.target.fingerprint, as_of=when)
    looks = {each.as_of.timestamp() // step: each for each in scorings}.values()
    times = {each.id: (each.present or each.as_of).timestamp() for each in looks}
    history = load_history(tx, process, case_ids)
    task = indicator_for(process).task
    made = read_predictions(tx, task, scoring_id=list(times), case_id=case_ids, certain=False)
    made = made.sort_values(["case_id", "scoring_id"]).assign(at=lambda rows: rows["scoring_id"].map(times))
    made["version"] = made["scoring_id"].map({each.id: each.version for each in looks})
    made = _with_served(made, read_served(tx, task, case_ids, when), step)
    cases, at = history.case_ids.get_indexer(made["case_id"]), made["at"].to_numpy(float)
    ages = at - history.started_at[cases]
    rows = at_age(history, cases, ages).rows
    # A prediction that was made before some of its events had arrived says nothing of the model.
    judged = (history.position[rows] == made["position"].to_numpy()) & (ages >= 0)
    return Judged(history, Prefixes(rows, at)[judged], made[judged])


def _with_served(made: pd.DataFrame, served: pd.DataFrame, step: float) -> pd.DataFrame:
    """The service's predictions fill the steps at which no run looked at the case."""
    if served.empty:
        return made
    both = pd.concat([made, served.assign(at=seconds(served["present"]))], ignore_index=True)
    is_repeated = both.assign(step=both["at"] // step).duplicated(["case_id", "step"])
    return both[~is_repeated | (both.index < len(made))].sort_values(["case_id", "at"])
