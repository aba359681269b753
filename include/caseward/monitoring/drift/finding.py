"""What moved, by how much and since when, as JSON that a page can draw."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from caseward.days import DAY, FEWEST_CASES, written
from caseward.models.model import LEANS_FROM
from caseward.monitoring.change_points.differences import differences
from caseward.monitoring.change_points.g_test import critical_value
from caseward.monitoring.drift.features import ALL_CASES, COLUMNS, FLOW, MonitoredFeature
from caseward.monitoring.drift.monitor import AgeSlice, DriftMonitor
from caseward.monitoring.drift.shifts import Shift, first_changed_day
from caseward.monitoring.drift.words import bound_in_words, in_words
from caseward.monitoring.observations import Observations

MOST_MOVES, MOST_IN_WORDS, MOST_BARS = 20, 5, 10


@dataclass(frozen=True)
class Change:
    """The shifts that belong together, the strongest first."""

    shifts: list[Shift]
    since: int
    age_slice: AgeSlice

    @classmethod
    def of(cls, monitor: DriftMonitor, passed: list[Shift], since: int | None = None) -> "Change":
        """Where the model's answers moved, what moved them is the better headline."""
        by_feature: dict[int, Shift] = {}
        for shift in sorted(passed, key=lambda shift: shift.feature.kind == "prediction"):
            by_feature.setdefault(monitor.counters.owners[shift.counter], shift)
        shifts = list(by_feature.values())
        since = first_changed_day(monitor, shifts[0]) if since is None else since
        return cls(shifts, since, _best_view([shift.age_slice for shift in passed], since))

    @property
    def recent_days(self) -> range:
        seen = self.age_slice
        days = max(seen.next_day - self.since, seen.days_to_reach(FEWEST_CASES))
        return range(seen.next_day - min(days, len(seen.recent)), seen.next_day)


def findings_of(
    monitor: DriftMonitor,
    change: Change,
    importance: dict[str, float],
    both: Observations,
    is_recent: np.ndarray,
) -> dict[str, Any]:
    """`importance` is by the user's columns, with `activity` and `time` under these names."""
    recent = change.recent_days
    return {
        "age_days": change.age_slice.age / DAY,
        "training": [written(monitor.days.start), written(monitor.days.stop - 1)],
        "recent": [written(recent.start), written(recent[-1])],
        "moves": [_move(monitor, shift, importance, both, is_recent) for shift in change.shifts[:MOST_MOVES]],
        "control_flow": flow_differences(both, is_recent),
    }


def details_of(findings: dict[str, Any]) -> list[str]:
    moves = findings["moves"]
    details = [f"{move['words'][0].upper()}{move['words'][1:]}." for move in moves[:MOST_IN_WORDS]]
    if len(moves) > MOST_IN_WORDS:
        details.append(f"{len(moves) - MOST_IN_WORDS:,} more things moved.")
    appeared = [
        f"{each['words']}." for each in findings.get("control_flow", ()) if each["change"] == "appeared"
    ]
    return details + appeared[:2]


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


def _move(
    monitor: DriftMonitor,
    shift: Shift,
    importance: dict[str, float],
    both: Observations,
    is_recent: np.ndarray,
) -> dict[str, Any]:
    feature, age_slice, counters = shift.feature, shift.age_slice, monitor.counters
    since = first_changed_day(monitor, shift)
    training, recent = age_slice.reference.hits, age_slice.recent[since - age_slice.next_day :].sum(axis=0)
    shares = [counters.proportions(hits).share for hits in (training, recent)]
    before, after = (float(each[shift.counter]) for each in shares)
    first = counters.presence[shift.counter] + 1
    level = int(shift.counter - first)
    if level >= 0:
        labels, bars = _bars(feature, [each[first : first + len(feature.levels)] for each in shares])
    else:
        labels = ["occurs", "does not occur"] if feature.kind in FLOW else ["present", "missing"]
        bars = [np.array([share, 1 - share]) for share in (before, after)]
        if feature.kind in COLUMNS:
            before, after = 1 - before, 1 - after
    seen = Observations(both.process, both.history, both.cases, age_slice.age)
    is_unknown = feature.kind in COLUMNS and (
        level < 0 or (bool(feature.known) and level == len(feature.levels))
    )
    source = feature.names[0] if feature.kind in COLUMNS else "time" if feature.kind == "wait" else "activity"
    weight = 1.0 if feature.kind == "prediction" else importance.get(source, 0.0)
    return {
        "kind": feature.kind,
        "names": feature.names,
        "subject": feature.subject,
        "words": in_words(feature, level, before, after, seen, is_recent),
        "before": before,
        "after": after,
        "since": written(since),
        "age_days": age_slice.age / DAY,
        "strength": shift.strength,
        "importance": weight,
        "unknown_share": max(after - before, 0.0) * bool(is_unknown),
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
    labels = [*(bound_in_words(feature, feature.levels[at]) for at in kept), "more"]
    return labels, [np.diff(each[kept], prepend=0, append=1) for each in shares]
