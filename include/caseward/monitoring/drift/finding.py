"""What moved, by how much, since when, and whether the model leans on it."""

from dataclasses import asdict
from typing import Any

import numpy as np

from caseward.days import DAY, FEWEST_CASES, start_of, written
from caseward.models.model import LEANS_FROM
from caseward.monitoring.change_points.differences import differences
from caseward.monitoring.change_points.g_test import critical_value
from caseward.monitoring.drift.features import ALL_CASES, COLUMNS, FLOW, MonitoredFeature
from caseward.monitoring.drift.monitor import AgeSlice, DriftMonitor
from caseward.monitoring.drift.shifts import Comparison, Shift, first_changed_day
from caseward.monitoring.observations import Observations
from caseward.monitoring.verdict import Finding

MOST_MOVES, MOST_IN_WORDS, MOST_BARS = 20, 5, 10


def finding_of(monitor: DriftMonitor, comparison: Comparison, importance: dict[str, float]) -> Finding:
    """`importance` is by the user's columns, with `activity` and `time` under these names."""
    shifts = comparison.shifts
    # Where the model's answers moved, what moved them is the better headline.
    ranked = sorted(shifts, key=lambda shift: shift.feature.kind == "prediction")
    moves = [_move(monitor, shift, importance) for shift in ranked[:MOST_MOVES]]
    since = first_changed_day(monitor, shifts[0])
    age_slice = _best_view([shift.age_slice for shift in comparison.passed], since)
    leaned_on = any(move["model_leans_on_it"] for move in moves)
    details = [
        f"{move['words']}, in cases {_age(move['age_days'])}. "
        + ("The model leans on this." if move["model_leans_on_it"] else "The model hardly uses this.")
        for move in moves[:MOST_IN_WORDS]
    ]
    if len(shifts) > MOST_IN_WORDS:
        details.append(f"{len(shifts) - MOST_IN_WORDS:,} more things moved.")
    days = max(age_slice.next_day - since, age_slice.days_to_reach(FEWEST_CASES))
    recent = range(age_slice.next_day - min(days, len(age_slice.recent)), age_slice.next_day)
    data = {
        "age": age_slice.age,
        "recent_days": [recent.start, recent.stop],
        "age_days": age_slice.age / DAY,
        "training": [written(monitor.days.start), written(monitor.days.stop - 1)],
        "recent": [written(recent.start), written(recent[-1])],
        "moves": moves,
    }
    title = f"drift since {written(since)}: {moves[0]['words']}"
    return Finding(title, start_of(since), details, data, "warning" if leaned_on else "info")


def flow_differences(both: Observations, is_recent: np.ndarray) -> list[dict[str, Any]]:
    """From the events themselves, since the daily counts cannot name a step that training never had."""
    limit = critical_value(len(both.flow.names))
    found = differences(both.flow, np.flatnonzero(~is_recent), np.flatnonzero(is_recent), limit)
    return [asdict(each) | {"change": each.change, "words": each.describe()} for each in found[:MOST_MOVES]]


def _best_view(slices: list[AgeSlice], since: int) -> AgeSlice:
    """Older cases show more, as long as enough of them began after the change."""
    slices = sorted(slices, key=lambda each: each.age)
    full = (
        each
        for each in reversed(slices)
        if each.next_day - since >= min(each.days_to_reach(FEWEST_CASES), len(each.recent))
    )
    return next(full, slices[0])


def _move(monitor: DriftMonitor, shift: Shift, importance: dict[str, float]) -> dict[str, Any]:
    feature, age_slice, counters = shift.feature, shift.age_slice, monitor.counters
    since = first_changed_day(monitor, shift)
    training, recent = age_slice.reference.hits, age_slice.recent[since - age_slice.next_day :].sum(axis=0)
    shares = [counters.proportions(hits).share for hits in (training, recent)]
    before, after = (float(each[shift.counter]) for each in shares)
    if counters.is_level[shift.counter]:
        first = counters.presence[shift.counter] + 1
        level = feature.levels[shift.counter - first]
        state = f"is '{level}'" if feature.kind == "category" else f"is {_bound(feature, level, 'at most')}"
        labels, bars = _bars(feature, [each[first : first + len(feature.levels)] for each in shares])
    else:
        labels = ["occurs", "does not occur"] if feature.kind in FLOW else ["present", "missing"]
        bars = [np.array([share, 1 - share]) for share in (before, after)]
        state = "occurs" if feature.kind in FLOW else "is missing"
        if feature.kind in COLUMNS:
            before, after = 1 - before, 1 - after
    source = feature.names[0] if feature.kind in COLUMNS else "time" if feature.kind == "wait" else "activity"
    weight = 1.0 if feature.kind == "prediction" else importance.get(source, 0.0)
    return {
        "kind": feature.kind,
        "names": feature.names,
        "subject": feature.subject,
        "words": f"{feature.subject} {state} in {after:.0%} of cases, against {before:.0%} before",
        "before": before,
        "after": after,
        "since": written(since),
        "age_days": age_slice.age / DAY,
        "strength": shift.strength,
        "importance": weight,
        "model_leans_on_it": weight >= LEANS_FROM,
        "chart": {
            "labels": labels,
            "training": bars[0].round(4).tolist(),
            "recent": bars[1].round(4).tolist(),
        },
        "cases": {"training": int(training[ALL_CASES]), "recent": int(recent[ALL_CASES])},
    }


def _bars(feature: MonitoredFeature, shares: list[np.ndarray]) -> tuple[list[str], list[np.ndarray]]:
    if feature.kind == "category":
        return [*feature.levels, "(other)"], [np.append(each, max(1 - each.sum(), 0)) for each in shares]
    useful = np.flatnonzero(shares[0] + shares[1] > 0)
    kept = useful[:: 1 + len(useful) // MOST_BARS]
    labels = [*(_bound(feature, feature.levels[at], "up to") for at in kept), "more"]
    return labels, [np.diff(each[kept], prepend=0, append=1) for each in shares]


def _bound(feature: MonitoredFeature, level: float, words: str) -> str:
    """A bound just below a common value would be written as that value."""
    is_floor = np.nextafter(level, np.inf) in feature.levels
    digits = np.format_float_positional(round(level, 9), 4, fractional=False, trim="-")
    return f"{'under' if is_floor else words} {digits}{' days' if feature.kind == 'wait' else ''}"


def _age(days: float) -> str:
    return f"{days:.3g} days old" if days else "as they arrive"
