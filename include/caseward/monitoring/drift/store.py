"""Keeping the drift tests' counts up to date, and reading the cases behind a drift."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from caseward.cases.store import begun_on, sample_begun_on, start_of_latest
from caseward.days import DAY, WEEK, day_of, first_unripe_day
from caseward.db.connection import Transaction
from caseward.db.tables import Records
from caseward.models import registry
from caseward.models.features import feature_attributes
from caseward.models.histories import indexes_of, load_history
from caseward.models.model import Model
from caseward.models.registry import Version
from caseward.models.serving import load_model
from caseward.monitoring.drift.features import monitored_columns
from caseward.monitoring.drift.finding import flow_differences
from caseward.monitoring.drift.monitor import (
    AGES,
    HORIZONS_TO_CLEAR,
    DriftMonitor,
    is_left_truncated,
    reference_days,
)
from caseward.monitoring.observations import Observations, add_predictions
from caseward.monitoring.situation import LATEST_CASES
from caseward.monitoring.store import open_incidents
from caseward.monitoring.verdict import Finding
from caseward.process import Process
from caseward.process.model import Features

MOST_ACTIVITIES, FEWEST_UNSEEN = 30, 100


@dataclass(frozen=True)
class DriftCounts:
    """A target has one set, which belongs to its live version."""

    version: int
    content: bytes


DRIFT_COUNTS = Records("drift_counts", DriftCounts, key=("version",))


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
    if incident := open_incidents(tx).get("drift"):
        age, recent = compared_in(incident.findings)
    else:
        age = AGES[-1] * live.horizon.total_seconds()
        stop = first_unripe_day(tx.watermark, age)
        recent = range(stop - 4 * WEEK, stop)
    monitor, model = _stored_monitor(tx, live.version), load_model(tx, live)
    read = _columns(process, live, columns)
    days = monitor.days if monitor else _reference_days(tx, process, live)
    both, is_recent = _observe(tx, process, days, recent, age)

    between = range(days.stop, min(days.stop + len(days), recent.start if incident else recent.stop))
    unseen = sample_begun_on(tx, between, LATEST_CASES) if predictions else []
    if len(unseen) >= FEWEST_UNSEEN:
        history = load_history(tx, process, unseen)
        later = Observations(process, history, np.arange(len(history.case_ids)), age)
        add_predictions(model, [both])
        add_predictions(model, [later])
        learned = _as_if_unseen(both.prediction[~is_recent], later.prediction)
        both.prediction = np.append(learned, both.prediction[is_recent])

    common = both.history.events["activity"][both.seen].value_counts().index[:MOST_ACTIVITIES]
    table = both.table(read, {name.strip().casefold(): name for name in (*common, *activities)}.values())
    return DriftTables(table[~is_recent], table[is_recent], timedelta(seconds=age), live.version)


def update_monitor(tx: Transaction, process: Process, live: Version, model: Model) -> DriftMonitor:
    stored = None if tx.state.feed.recount else _stored_monitor(tx, live.version)
    monitor = stored or DriftMonitor.begin(
        process,
        model,
        load_history(tx, process, sample_begun_on(tx, training_days(tx, live), LATEST_CASES)),
        _columns(process, live),
        _reference_days(tx, process, live),
        live.horizon.total_seconds(),
    )
    if due := monitor.due(tx.watermark):
        monitor.count(process, model, load_history(tx, process, begun_on(tx, due)), tx.watermark)
    if due or not stored:
        tx.delete(DRIFT_COUNTS)
        tx.add(DRIFT_COUNTS, DriftCounts(live.version, monitor.to_bytes()))
    return monitor


def training_days(tx: Transaction, version: Version) -> range:
    """The days on which its latest training cases began."""
    return range(day_of(learned_from(tx, version)), day_of(version.newest_case_at) + 1)


def learned_from(tx: Transaction, version: Version) -> datetime:
    return start_of_latest(tx, min(version.cases, LATEST_CASES), version.newest_case_at)


def opening_days(tx: Transaction, version: Version) -> range:
    """The log's first days, in which cases may turn up that began before it did."""
    first = int((tx.state.feed.first_event or tx.clock.timestamp()) // DAY)
    return range(first, first + max(int(HORIZONS_TO_CLEAR * version.horizon.total_seconds() / DAY), WEEK))


def reaches_truncated_cases(tx: Transaction, process: Process, version: Version, days: range) -> bool:
    opening = opening_days(tx, version)
    if days.start >= opening.stop:
        return False
    early = sample_begun_on(tx, range(opening.start, opening.stop + WEEK), LATEST_CASES)
    return bool(early) and is_left_truncated(
        load_history(tx, process, early), version.horizon.total_seconds()
    )


def with_control_flow(tx: Transaction, process: Process, monitor: DriftMonitor, finding: Finding) -> Finding:
    age, recent = compared_in(finding.data)
    found = flow_differences(*_observe(tx, process, monitor.days, recent, age))
    appeared = [f"{each['words']}." for each in found if each["change"] == "appeared"][:2]
    return replace(finding, data=finding.data | {"control_flow": found}, details=finding.details + appeared)


def _stored_monitor(tx: Transaction, version: int) -> DriftMonitor | None:
    counts = tx.first(DRIFT_COUNTS, version=version)
    return DriftMonitor.from_bytes(counts.content) if counts else None


def _as_if_unseen(learned: np.ndarray, unseen: np.ndarray) -> np.ndarray:
    """A model is surer of the cases that it has learned. They keep their order, and get others' spread."""
    ranks = (np.argsort(np.argsort(learned, kind="stable")) + 0.5) / len(learned)
    return np.quantile(unseen, ranks, method="inverted_cdf")


def _reference_days(tx: Transaction, process: Process, version: Version) -> range:
    trained, opening = training_days(tx, version), opening_days(tx, version)
    days = reference_days(trained.start, trained[-1], opening.start)
    if reaches_truncated_cases(tx, process, version, days):
        return reference_days(trained.start, trained[-1], opening.stop)
    return days


def _columns(process: Process, version: Version, others: Iterable[str] = ()) -> dict[str, bool]:
    """Those that the version was given, and that the process file still lists."""
    given, listed = version.settings["features"], feature_attributes(process)
    case, event = (
        [name for name in given[key] if process.columns.in_frame(name) in listed] for key in ("case", "event")
    )
    return monitored_columns(process, Features(case=case, event=event), others)


def compared_in(findings: dict[str, Any]) -> tuple[float, range]:
    """The age in seconds at which a drift was found, and the days on which its cases began."""
    return findings["age"], range(*findings["recent_days"])


def _observe(
    tx: Transaction, process: Process, training: range, recent: range, age: float
) -> tuple[Observations, np.ndarray]:
    old, new = (sample_begun_on(tx, days, LATEST_CASES) for days in (training, recent))
    history = load_history(tx, process, [*{*old, *new}])
    cases = indexes_of(history, old), indexes_of(history, new)
    is_recent = np.repeat([False, True], [len(part) for part in cases])
    return Observations(process, history, np.concatenate(cases), age), is_recent
