"""Keeping the drift tests' counts up to date, and reading the cases behind a drift."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from caseward.cases.history import seconds
from caseward.cases.store import begun_on, sample_begun_on, shuffled, start_of_latest
from caseward.days import DAY, WEEK, day_of
from caseward.db.connection import Transaction
from caseward.db.tables import Records
from caseward.models import registry
from caseward.models.features import feature_attributes
from caseward.models.histories import indexes_of, load_history
from caseward.models.model import Model
from caseward.models.registry import Version
from caseward.models.selection import seen_until
from caseward.models.serving import load_model
from caseward.monitoring.drift.features import monitored_columns
from caseward.monitoring.drift.monitor import (
    AGES,
    HORIZONS_TO_CLEAR,
    DriftMonitor,
    is_left_truncated,
    reference_days,
)
from caseward.monitoring.drift.periods import Periods, earlier_days
from caseward.monitoring.observations import Observations, add_predictions
from caseward.monitoring.situation import LATEST_CASES
from caseward.process import Process
from caseward.process.model import Features

FEWEST_UNSEEN = 100
Ranges = Sequence[Sequence[int]]


@dataclass(frozen=True)
class DriftCounts:
    """A target has one set, which belongs to its live version."""

    version: int
    content: bytes


DRIFT_COUNTS = Records("drift_counts", DriftCounts, key=("version",))


def periods_since(tx: Transaction, process: Process, since: int, unusual: Ranges = ()) -> Periods:
    return periods_of(
        tx, process, [range(min(since, day_of(tx.watermark)), day_of(tx.watermark) + 1)], unusual
    )[0]


def periods_of(
    tx: Transaction, process: Process, spans: Sequence[range], unusual: Ranges = ()
) -> list[Periods]:
    """For each span of days, of which all end alike, samples of its cases and of the earlier ones."""
    live = registry.live_version(tx)
    assert live is not None
    earlier = [earlier_days(days, unusual) for days in spans]
    first = min(np.append(days.start, before).min() for days, before in zip(spans, earlier, strict=True))
    begun = shuffled(tx, range(first, spans[0].stop))
    ids, began = begun["case_id"].to_numpy(object), seconds(begun["started_at"]) // DAY
    old, new = (
        [np.flatnonzero(np.isin(began, days))[:LATEST_CASES] for days in each] for each in (earlier, spans)
    )
    history = load_history(tx, process, ids[np.unique(np.concatenate(old + new))].tolist())
    places = history.case_ids.get_indexer(ids)
    until, oldest = tx.watermark.timestamp(), AGES[-1] * live.horizon.total_seconds()
    return [
        Periods(
            process,
            history,
            places[before][places[before] >= 0],
            places[after][places[after] >= 0],
            days,
            until,
            oldest,
        )
        for before, after, days in zip(old, new, spans, strict=True)
    ]


def add_fair_predictions(tx: Transaction, process: Process, periods: Periods) -> None:
    """A model is surer of the cases that it has learned. They keep their order, and get the others' spread.

    Without enough such others, the cases get no prediction.
    """
    live, seen = registry.live_version(tx), periods.seen
    assert live is not None
    learned = ~periods.is_recent & (
        seen.history.started_at[seen.cases] <= seen_until(process, live).timestamp()
    )
    unseen = ~periods.is_recent & ~learned
    if unseen.sum() >= FEWEST_UNSEEN:
        add_predictions(load_model(tx, live), [seen])
        ranks = (np.argsort(np.argsort(seen.prediction[learned], kind="stable")) + 0.5) / max(
            learned.sum(), 1
        )
        seen.prediction[learned] = np.quantile(seen.prediction[unseen], ranks, method="inverted_cdf")


def update_monitor(tx: Transaction, process: Process, live: Version, model: Model) -> DriftMonitor:
    stored = None if tx.state.feed.recount else _stored_monitor(tx, live.version)
    monitor = stored or DriftMonitor.begin(
        process,
        model,
        load_history(tx, process, sample_begun_on(tx, training_days(tx, live), LATEST_CASES)),
        columns_of(process, live),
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


def _stored_monitor(tx: Transaction, version: int) -> DriftMonitor | None:
    counts = tx.first(DRIFT_COUNTS, version=version)
    return DriftMonitor.from_bytes(counts.content) if counts else None


def _reference_days(tx: Transaction, process: Process, version: Version) -> range:
    trained, opening = training_days(tx, version), opening_days(tx, version)
    days = reference_days(trained.start, trained[-1], opening.start)
    if reaches_truncated_cases(tx, process, version, days):
        return reference_days(trained.start, trained[-1], opening.stop)
    return days


def columns_of(process: Process, version: Version, others: Iterable[str] = ()) -> dict[str, bool]:
    """Those that the version was given, and that the process file still lists."""
    given, listed = version.settings["features"], feature_attributes(process)
    case, event = (
        [name for name in given[key] if process.columns.in_frame(name) in listed] for key in ("case", "event")
    )
    return monitored_columns(process, Features(case=case, event=event), others)


def observe(
    tx: Transaction, process: Process, training: range, recent: range, age: float
) -> tuple[Observations, np.ndarray]:
    old, new = (sample_begun_on(tx, days, LATEST_CASES) for days in (training, recent))
    history = load_history(tx, process, [*{*old, *new}])
    cases = indexes_of(history, old), indexes_of(history, new)
    is_recent = np.repeat([False, True], [len(part) for part in cases])
    return Observations(process, history, np.concatenate(cases), age), is_recent
