"""What moved, by how much, since when, and whether the model leans on it."""

from dataclasses import asdict
from typing import Any

import numpy as np

from caseward.days import DAY, FEWEST_CASES, start_of, written
from caseward.models.model import LEANS_FROM
from caseward.monitoring.change_points.differences import differences
from caseward.monitoring.change_points.evidence import threshold
from caseward.monitoring.drift.features import COLUMNS, FLOW, MonitoredFeature
from caseward.monitoring.drift.monitor import AgeSlice, DriftMonitor
from caseward.monitoring.drift.shifts import Comparison, Shift, first_changed_day
from caseward.monitoring.observations import Observations
from caseward.monitoring.verdict import Finding

MOST_MOVES, MOST_IN_WORDS, MOST_BARS = 20, 5, 10


def finding_of(monitor: DriftMonitor, comparison: Comparison, importance: dict[str, float]) -> Finding:
    """`importance` is by the user's columns, with `activity` and `time` under these names."""
    shifts = comparison.shifts
    # Where the model's answers moved, what moved them is the better headline.
    ranked = sorted(shifts, key=lambda shift: monitor.features[shift.feature].kind == "prediction")
    moves = [_move(monitor, shift, importance) for shift in ranked[:MOST_MOVES]]
    since = first_changed_day(monitor, shifts[0])
    ages = {shift.age_slice.age for shift in comparison.passed}
    age_slice = _best_view([age_slice for age_slice in monitor.slices if age_slice.age in ages], since)
    leaned_on = any(move["model_leans_on_it"] for move in moves)
    details = [
        f"{move['words']}, in cases {_age(move['age_days'])}. "
        + ("The model leans on this." if move["model_leans_on_it"] else "The model hardly uses this.")
        for move in moves[:MOST_IN_WORDS]
    ]
    if len(shifts) > MOST_IN_WORDS:
        details.append(f"{len(shifts) - MOST_IN_WORDS:,} more things moved.")
    recent = range(
        age_slice.next_day - _days_since(age_slice.recent, age_slice.next_day - since), age_slice.next_day
    )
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
    limit = threshold(len(both.flow.names))
    found = differences(both.flow, np.flatnonzero(~is_recent), np.flatnonzero(is_recent), limit)
    return [asdict(each) | {"change": each.change, "words": each.describe()} for each in found[:MOST_MOVES]]


def _best_view(slices: list[AgeSlice], since: int) -> AgeSlice:
    """Older cases show more, as long as enough of them began after the change."""
    full = [
        age_slice
        for age_slice in slices
        if 0 < (days := age_slice.next_day - since) >= _days_since(age_slice.recent, days)
    ]
    return full[-1] if full else slices[0]


def _days_since(recent: np.ndarray, days: int) -> int:
    """So many of the latest days, or as many more as it takes to have cases enough."""
    needed = int(np.searchsorted(np.cumsum(recent[::-1, 0]), FEWEST_CASES)) + 1
    return min(max(days, needed), len(recent))


def _move(monitor: DriftMonitor, shift: Shift, importance: dict[str, float]) -> dict[str, Any]:
    feature, age_slice, start = (
        monitor.features[shift.feature],
        shift.age_slice,
        monitor.starts[shift.feature],
    )
    since = first_changed_day(monitor, shift)
    counts = age_slice.reference[0], age_slice.recent[since - age_slice.next_day :].sum(axis=0)
    shares = [each / np.maximum(each[monitor.among], 1) for each in counts]
    before, after = (float(each[shift.question]) for each in shares)
    if shift.question > start:
        level = feature.levels[shift.question - start - 1]
        state = f"is '{level}'" if feature.kind == "category" else f"is {_bound(feature, level, 'at most')}"
        labels, bars = _bars(feature, [each[start + 1 : start + 1 + len(feature.levels)] for each in shares])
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
        "cases": {"training": int(counts[0][0]), "recent": int(counts[1][0])},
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
    return f"{'under' if is_floor else words} {_figure(feature, level)}"


def _figure(feature: MonitoredFeature, number: float) -> str:
    digits = np.format_float_positional(round(number, 9), 4, fractional=False, trim="-")
    return f"{digits} days" if feature.kind == "wait" else digits


def _age(days: float) -> str:
    return f"{days:.3g} days old" if days else "as they arrive"
