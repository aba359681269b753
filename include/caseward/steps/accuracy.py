"""Scoring each day's cohort once, when its outcomes are known, and estimating today's accuracy."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd

from caseward.cases.history import Prefixes, seconds
from caseward.indicators import indicator_for
from caseward.indicators.protocol import Task
from caseward.learning.metrics import HEADLINE
from caseward.learning.model import Model
from caseward.monitoring.accuracy import EVERYONE
from caseward.monitoring.accuracy.record import KEPT_DAYS, Record, by_day
from caseward.monitoring.accuracy.sums import case_sums, estimate, trial_sums
from caseward.monitoring.days import LONGEST_WINDOW, day_of, first_unripe_day, start_of, written
from caseward.monitoring.observations import at_age
from caseward.process import Process
from caseward.steps.histories import feature_attributes, load_history
from caseward.steps.log_start import reaches_remains, training_days
from caseward.store import accuracy, accuracy_series, arrivals
from caseward.store.connection import Transaction
from caseward.store.registry import Version


def record_trial(
    tx: Transaction, process: Process, version: Version, model: Model, held_out: Sequence[str]
) -> None:
    """Keeps a challenger's quality on the cases that it has not seen, to compare with later.

    The remains of older cases at the start of a log are no measure. A version that has them gets no trial.
    """
    if reaches_remains(tx, process, version, training_days(tx, version)):
        return
    attributes = {*feature_attributes(process), *_subgroup_attributes(process)}
    history = load_history(tx, process, held_out, version.as_of, attributes)
    accuracy.add_trial(
        tx, version.version, trial_sums(process, model, history, version.horizon.total_seconds())
    )


def update_record(tx: Transaction, process: Process, live: Version, seen_until: datetime) -> Record:
    task = indicator_for(process).task
    # A case that was under way before the first model was predicted only late in its life.
    first_day = day_of(accuracy.first_live_at(tx)) + 1
    stop, stored = first_unripe_day(seen_until, live.horizon.total_seconds()), accuracy.next_cohort_day(tx)
    new = range(max(stored or first_day, stop - LONGEST_WINDOW), stop)
    if new:
        accuracy.add_cohorts(tx, new, _score_cohorts(tx, process, live, new))

    next_day = max(stop, stored or first_day)
    days = range(max(first_day, next_day - KEPT_DAYS), next_day)
    cohorts = {
        name: sums for name, sums in accuracy.read_cohorts(tx, days).items() if _is_named(process, name)
    }
    record = Record(task, next_day, cohorts, accuracy.read_trials(tx, start_of(days.start)))
    today = estimate(task, _typed(task, accuracy.latest_predictions(tx)))

    rows = [
        {"day": written(day), "subgroup": name, **figures}
        for name in cohorts
        for day in new
        if (figures := record.figures(name, day))
    ]
    if today is not None:
        rows.append({"day": written(day_of(tx.clock)), "subgroup": EVERYONE, "estimated": today})
    accuracy_series.save_figures(tx, HEADLINE[task], rows)
    return replace(record, estimate_today=today)


def _score_cohorts(tx: Transaction, process: Process, live: Version, days: range) -> dict[str, np.ndarray]:
    case_ids = arrivals.begun_on(tx, [days])
    history = load_history(tx, process, case_ids, tx.clock, _subgroup_attributes(process))
    made = _typed(indicator_for(process).task, accuracy.predictions_made(tx, case_ids, days, live.horizon))
    cases, at = history.case_ids.get_indexer(made["case"]), seconds(made["as_of"])
    rows = at_age(history, cases, at - history.started_at[cases]).rows
    # A prediction that was made before some of its events had arrived says nothing of the model.
    informed = history.position[rows] == made["position"].to_numpy()
    sums = case_sums(process, history, Prefixes(rows, at)[informed], made[informed])
    return by_day(process, history, sums, days)


def _typed(task: Task, predictions: pd.DataFrame) -> pd.DataFrame:
    return (
        predictions.assign(predicted=predictions["predicted"] == "true") if task == "yes_no" else predictions
    )


def _subgroup_attributes(process: Process) -> list[str]:
    return [process.columns.in_frame(name) for name in process.monitoring.subgroups]


def _is_named(process: Process, subgroup: str) -> bool:
    return subgroup == EVERYONE or subgroup.startswith(
        tuple(f"{name} = " for name in process.monitoring.subgroups)
    )
