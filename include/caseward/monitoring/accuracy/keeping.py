"""Scoring each day's cohort once, when its outcomes are known, and estimating today's accuracy."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from caseward.cases.store import begun_on, case_ids_where
from caseward.days import LONGEST_WINDOW, WEEK, day_of, first_unripe_day, start_of
from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.models import registry
from caseward.models.histories import load_history
from caseward.models.metrics import HEADLINE
from caseward.models.model import Model
from caseward.models.predictions import latest_scoring, read_predictions
from caseward.models.registry import Deployment, Version
from caseward.monitoring.accuracy import EVERYONE
from caseward.monitoring.accuracy.judged import said_of
from caseward.monitoring.accuracy.record import KEPT_DAYS, Record, Trial, by_day
from caseward.monitoring.accuracy.store import ACCURACY, COHORTS, TRIALS, CohortSums, Figures, next_cohort_day
from caseward.monitoring.accuracy.sums import (
    LOOKS_PER_CASE,
    MEASURES,
    SHAPE,
    SUMS,
    case_sums,
    estimate,
    subgroups,
    trial_sums,
)
from caseward.monitoring.drift.store import reaches_truncated_cases, training_days
from caseward.process import Process
from caseward.targets import indicator_for


def trial_of(
    tx: Transaction, process: Process, version: Version, model: Model, held_out: Sequence[str]
) -> dict[str, list] | None:
    """A challenger's quality on the cases that it has not seen, to compare with later.

    None if the log's start has cut some of its cases short, since those are no measure. Empty behind a
    late feed, since a trial has all of a case's events, and production could never do as well.
    """
    if reaches_truncated_cases(tx, process, version, training_days(tx, version)):
        return None
    if tx.state.feed.lateness > version.horizon.total_seconds() / LOOKS_PER_CASE:
        return {}
    history = load_history(tx, process, held_out, version.as_of)
    sums = trial_sums(process, model, history, version.horizon.total_seconds())
    return {name: each.tolist() for name, each in sums.items()}


def update_record(tx: Transaction, process: Process, live: Version) -> Record:
    task, fingerprint, deployments = (
        indicator_for(process).task,
        tx.target.fingerprint,
        registry.deployments(tx),
    )
    if recount := tx.state.feed.recount:
        tx.delete(COHORTS, day=Between(recount - live.horizon.days - 1), fingerprint=fingerprint)
    # A case that was under way before the first model was predicted only late in its life.
    first_day = day_of(deployments[-1].as_of) + 1
    stop, stored = (
        first_unripe_day(tx.watermark, live.horizon.total_seconds()),
        next_cohort_day(tx) or first_day,
    )
    new, width = range(max(stored, stop - LONGEST_WINDOW), stop), max(live.horizon.days, WEEK)
    for first in new[::width]:
        _score_cohorts(tx, process, live, range(first, min(first + width, stop)))
    days = range(max(first_day, max(stop, stored) - KEPT_DAYS), max(stop, stored))
    cohorts, trials = _read_cohorts(tx, process, days), _trials(tx, deployments, days)
    record = Record(task, days.stop, cohorts, trials, horizon_days=live.horizon.days)

    latest = read_predictions(tx, task, scoring_id=latest_scoring(tx), certain=False)
    today = estimate(task, latest.sort_values("case_id"))
    figures = {(day, name): record.figures(name, day) for name in record.cohorts for day in new}
    figures[day_of(tx.clock), EVERYONE] = None if today is None else {"estimated": today}
    for (day, name), found in figures.items():
        if found:
            tx.save(ACCURACY, Figures(fingerprint, start_of(day).date(), name, HEADLINE[task], **found))
    return replace(record, estimate_today=today)


def _score_cohorts(tx: Transaction, process: Process, live: Version, days: range) -> None:
    """By what was said of their cases up to the horizon."""
    when = Between(start_of(days.start), start_of(days.stop) + live.horizon)
    said = said_of(tx, process, live, begun_on(tx, [days]), when)
    history, young = said.history, said.ages < live.horizon.total_seconds()
    sums = case_sums(process, history, said.prefixes[young], said.made[young])
    cohorts = by_day(process, history, sums, days)
    if process.predict.remaining_time:
        for name, overdue in _of_old_cases(tx, process, live, days).items():
            cohorts.setdefault(name, np.zeros((len(days), *SHAPE)))[:] += overdue / len(days)
    for name, per_day in cohorts.items():
        for day, each in zip(days, per_day, strict=True):
            if name == EVERYONE or each.any():
                tx.add(COHORTS, CohortSums(tx.target.fingerprint, day, name, each.astype("<f8").tobytes()))


def _of_old_cases(tx: Transaction, process: Process, live: Version, days: range) -> dict[str, np.ndarray]:
    """What was said on these days of cases past the horizon, whose errors are the largest. By subgroup.

    They count in the score. The loss, which the trigger tests, needs each case in one cohort only.
    """
    when, begun = (
        Between(start_of(days.start), start_of(days.stop)),
        Between(stop=start_of(days.stop) - live.horizon),
    )
    waiting = case_ids_where(tx, completed_at=None, started_at=begun)
    waiting += case_ids_where(tx, completed_at=Between(when.start), started_at=begun)
    said = said_of(tx, process, live, waiting, when)
    old = said.ages >= live.horizon.total_seconds()
    sums = case_sums(process, said.history, said.prefixes[old], said.made[old])
    sums[:, [not name.endswith("score") for name in MEASURES]] = 0
    sums[:, :, SUMS.index("cases")] = 0
    return {name: sums[inside].sum(axis=0) for name, inside in subgroups(process, said.history).items()}


def _read_cohorts(tx: Transaction, process: Process, days: range) -> dict[str, np.ndarray]:
    cohorts = defaultdict(lambda: np.zeros((len(days), *SHAPE)), {EVERYONE: np.zeros((len(days), *SHAPE))})
    named = tuple(f"{name} = " for name in process.monitoring.subgroups)
    for each in tx.find(COHORTS, fingerprint=tx.target.fingerprint, day=Between(days.start, days.stop)):
        if each.subgroup == EVERYONE or each.subgroup.startswith(named):
            sums = np.frombuffer(each.sums, "<f8").reshape(-1, SHAPE[1])
            cohorts[each.subgroup][each.day - days.start, : len(sums)] = sums
    return dict(sorted(cohorts.items()))


def _trials(tx: Transaction, deployments: list[Deployment], days: range) -> list[Trial]:
    """Of the deployments during these days, and of the last one before them. The oldest comes first."""
    deployments = deployments[: 1 + sum(each.as_of > start_of(days.start) for each in deployments)]
    found = tx.find(TRIALS, version=[each.version for each in deployments])
    sums = {
        each.version: {name: np.array(part) for name, part in (each.trial or {}).items()} for each in found
    }
    baselines = {each.version: each.scores.get("baseline") for each in found}
    return [
        Trial(each.version, day_of(each.as_of), sums.get(each.version, {}), baselines.get(each.version))
        for each in reversed(deployments)
    ]
