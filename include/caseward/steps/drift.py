"""Keeping the drift tests' counts up to date, and reading the cases behind a drift."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from caseward.learning.model import Model
from caseward.monitoring.days import DAY, WEEK, day_written, first_unripe_day
from caseward.monitoring.drift.aspects import watched_columns
from caseward.monitoring.drift.finding import flow_differences
from caseward.monitoring.drift.watch import AGES, Watch, reference_days
from caseward.monitoring.lineage import LATEST_CASES
from caseward.monitoring.observations import Observations, add_predictions
from caseward.monitoring.verdict import Finding
from caseward.process import Process
from caseward.process.features import Features
from caseward.steps.histories import feature_attributes, indexes_of, load_history
from caseward.steps.log_start import opening_days, reaches_remains, training_days
from caseward.steps.models import load_model
from caseward.store import arrivals, incidents, registry, watches
from caseward.store.connection import Transaction
from caseward.store.registry import Version

MOST_ACTIVITIES, FEWEST_UNSEEN = 30, 100


@dataclass(frozen=True)
class DriftTables:
    """One row per case, by its id, as it stood at `age`. Both tables have the same columns."""

    training: pd.DataFrame
    recent: pd.DataFrame
    age: timedelta
    version: int


def drift_tables(
    tx: Transaction,
    process: Process,
    columns: Iterable[str] = (),
    activities: Iterable[str] = (),
    predictions: bool = False,
) -> DriftTables | None:
    """The live model's latest training cases, and the cases since the open drift began.

    Without a drift, the recent cases are those of the last four weeks that are old enough. The tables
    have the model's columns and the commonest activities, and any others that are asked for.
    Their `prediction` is empty unless it is asked for, and enough usual cases followed the training cases.
    """
    live = registry.live_version(tx)
    if live is None:
        return None
    if incident := incidents.open_incidents(tx).get("drift"):
        age, recent = _window_of(incident.findings)
    else:
        age = AGES[-1] * live.horizon.total_seconds()
        stop = first_unripe_day(tx.watermark, age)
        recent = range(stop - 4 * WEEK, stop)
    watch, model = watches.find_watch(tx, live.version), load_model(tx, live)
    read = _columns(process, live, columns)
    attributes = {*feature_attributes(process), *map(process.columns.in_frame, read)}
    days = watch.days if watch else _reference_days(tx, process, live)
    both, is_recent = _observe(tx, process, days, recent, age, attributes)

    between = range(days.stop, min(days.stop + len(days), recent.start if incident else recent.stop))
    unseen = arrivals.sample_begun_on(tx, between, LATEST_CASES) if predictions else []
    if len(unseen) >= FEWEST_UNSEEN:
        history = load_history(tx, process, unseen, tx.clock, attributes)
        later = Observations(process, history, np.arange(len(history.case_ids)), age)
        add_predictions(model, [both])
        add_predictions(model, [later])
        learned = _as_if_unseen(both.prediction[~is_recent], later.prediction)
        both.prediction = np.append(learned, both.prediction[is_recent])

    common = both.history.events["activity"][both.seen].value_counts().index[:MOST_ACTIVITIES]
    table = both.table(read, {name.strip().casefold(): name for name in (*common, *activities)}.values())
    return DriftTables(table[~is_recent], table[is_recent], timedelta(seconds=age), live.version)


def update_watch(
    tx: Transaction, process: Process, live: Version, model: Model, seen_until: datetime
) -> Watch:
    watch, attributes = watches.find_watch(tx, live.version), feature_attributes(process)
    if is_new := watch is None:
        sample = arrivals.sample_begun_on(tx, training_days(tx, live), LATEST_CASES)
        training = load_history(tx, process, sample, tx.clock, attributes)
        days, horizon = _reference_days(tx, process, live), live.horizon.total_seconds()
        watch = Watch.begin(process, model, training, _columns(process, live), days, horizon)
    assert watch is not None
    if due := watch.due(seen_until):
        history = load_history(tx, process, arrivals.begun_on(tx, due), tx.clock, attributes)
        watch.count(process, model, history, seen_until)
    if due or is_new:
        watches.save_watch(tx, live.version, watch)
    return watch


def with_control_flow(tx: Transaction, process: Process, watch: Watch, finding: Finding) -> Finding:
    age, recent = _window_of(finding.data)
    found = flow_differences(*_observe(tx, process, watch.days, recent, age, ()))
    appeared = [f"{each['words']}." for each in found if each["change"] == "appeared"][:2]
    return replace(finding, data=finding.data | {"control_flow": found}, details=finding.details + appeared)


def _as_if_unseen(learned: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """A model is surer of the cases that it has learned. They keep their order, and get others' spread."""
    ranks = (np.argsort(np.argsort(learned, kind="stable")) + 0.5) / len(learned)
    return np.quantile(unseen, ranks, method="inverted_cdf")


def _reference_days(tx: Transaction, process: Process, version: Version) -> range:
    trained, opening = training_days(tx, version), opening_days(tx, version)
    days = reference_days(trained.start, trained[-1], opening.start)
    if reaches_remains(tx, process, version, days):
        return reference_days(trained.start, trained[-1], opening.stop)
    return days


def _columns(process: Process, version: Version, others: Iterable[str] = ()) -> dict[str, bool]:
    """Those that the version was given, and that the process file still lists."""
    given, listed = version.settings["features"], feature_attributes(process)
    case, event = (
        [name for name in given[key] if process.columns.in_frame(name) in listed] for key in ("case", "event")
    )
    return watched_columns(process, Features(case=case, event=event), others)


def _window_of(findings: dict[str, Any]) -> tuple[float, range]:
    first, last = map(day_written, findings["recent"])
    return float(np.round(findings["age_days"] * DAY)), range(first, last + 1)


def _observe(
    tx: Transaction, process: Process, training: range, recent: range, age: float, attributes: Iterable[str]
) -> tuple[Observations, np.ndarray]:
    old, new = (arrivals.sample_begun_on(tx, days, LATEST_CASES) for days in (training, recent))
    history = load_history(tx, process, [*{*old, *new}], tx.clock, attributes)
    cases = indexes_of(history, old), indexes_of(history, new)
    is_recent = np.repeat([False, True], [len(part) for part in cases])
    return Observations(process, history, np.concatenate(cases), age), is_recent
