"""What moved, by how much, since when, and whether the model leans on it."""

from dataclasses import asdict
from typing import Any

import numpy as np

from caseward.monitoring.change_points.differences import differences
from caseward.monitoring.change_points.evidence import threshold
from caseward.monitoring.days import DAY, FEWEST_CASES, start_of, written
from caseward.monitoring.drift.aspects import COLUMNS, FLOW, Aspect
from caseward.monitoring.drift.shifts import Comparison, Shift, first_changed_day
from caseward.monitoring.drift.watch import Lens, Watch
from caseward.monitoring.observations import Observations
from caseward.monitoring.verdict import Finding

LEANS_FROM = 0.05
MOST_MOVES, MOST_IN_WORDS, MOST_BARS = 20, 5, 10


def finding_of(watch: Watch, comparison: Comparison, importance: dict[str, float]) -> Finding:
    """`importance` is by the user's columns, with `activity` and `time` under these names."""
    shifts = comparison.shifts
    # Where the model's answers moved, what moved them is the better headline.
    ranked = sorted(shifts, key=lambda shift: watch.aspects[shift.aspect].kind == "prediction")
    moves = [_move(watch, shift, importance) for shift in ranked[:MOST_MOVES]]
    since = first_changed_day(watch, shifts[0])
    ages = {shift.lens.age for shift in comparison.passed}
    lens = _best_view([lens for lens in watch.lenses if lens.age in ages], since)
    leaned_on = any(move["model_leans_on_it"] for move in moves)
    details = [
        f"{move['words']}, in cases {_age(move['age_days'])}. "
        + ("The model leans on this." if move["model_leans_on_it"] else "The model hardly uses this.")
        for move in moves[:MOST_IN_WORDS]
    ]
    if len(shifts) > MOST_IN_WORDS:
        details.append(f"{len(shifts) - MOST_IN_WORDS:,} more things moved.")
    data = {
        "age_days": lens.age / DAY,
        "training": [written(watch.days.start), written(watch.days.stop - 1)],
        "recent": [
            written(lens.next_day - _days_since(lens.recent, lens.next_day - since)),
            written(lens.next_day - 1),
        ],
        "moves": moves,
    }
    title = f"drift since {written(since)}: {moves[0]['words']}"
    return Finding(title, start_of(since), details, data, "warning" if leaned_on else "info")


def flow_differences(both: Observations, is_recent: np.ndarray) -> list[dict[str, Any]]:
    """From the events themselves, since the daily counts cannot name a step that training never had."""
    limit = threshold(len(both.flow.names))
    found = differences(both.flow, np.flatnonzero(~is_recent), np.flatnonzero(is_recent), limit)
    return [asdict(each) | {"change": each.change, "words": each.describe()} for each in found[:MOST_MOVES]]


def _best_view(lenses: list[Lens], since: int) -> Lens:
    """Older cases show more, as long as enough of them began after the change."""
    full = [lens for lens in lenses if 0 < (days := lens.next_day - since) >= _days_since(lens.recent, days)]
    return full[-1] if full else lenses[0]


def _days_since(recent: np.ndarray, days: int) -> int:
    """So many of the latest days, or as many more as it takes to have cases enough."""
    needed = int(np.searchsorted(np.cumsum(recent[::-1, 0]), FEWEST_CASES)) + 1
    return min(max(days, needed), len(recent))


def _move(watch: Watch, shift: Shift, importance: dict[str, float]) -> dict[str, Any]:
    aspect, lens, start = watch.aspects[shift.aspect], shift.lens, watch.starts[shift.aspect]
    since = first_changed_day(watch, shift)
    counts = lens.reference[0], lens.recent[since - lens.next_day :].sum(axis=0)
    shares = [each / np.maximum(each[watch.among], 1) for each in counts]
    before, after = (float(each[shift.question]) for each in shares)
    if shift.question > start:
        level = aspect.levels[shift.question - start - 1]
        state = f"is '{level}'" if aspect.kind == "category" else f"is {_bound(aspect, level, 'at most')}"
        labels, bars = _bars(aspect, [each[start + 1 : start + 1 + len(aspect.levels)] for each in shares])
    else:
        labels = ["occurs", "does not occur"] if aspect.kind in FLOW else ["present", "missing"]
        bars = [np.array([share, 1 - share]) for share in (before, after)]
        state = "occurs" if aspect.kind in FLOW else "is missing"
        if aspect.kind in COLUMNS:
            before, after = 1 - before, 1 - after
    source = aspect.names[0] if aspect.kind in COLUMNS else "time" if aspect.kind == "wait" else "activity"
    weight = 1.0 if aspect.kind == "prediction" else importance.get(source, 0.0)
    return {
        "kind": aspect.kind,
        "names": aspect.names,
        "subject": aspect.subject,
        "words": f"{aspect.subject} {state} in {after:.0%} of cases, against {before:.0%} before",
        "before": before,
        "after": after,
        "since": written(since),
        "age_days": lens.age / DAY,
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


def _bars(aspect: Aspect, shares: list[np.ndarray]) -> tuple[list[str], list[np.ndarray]]:
    if aspect.kind == "category":
        return [*aspect.levels, "(other)"], [np.append(each, max(1 - each.sum(), 0)) for each in shares]
    useful = np.flatnonzero(shares[0] + shares[1] > 0)
    kept = useful[:: 1 + len(useful) // MOST_BARS]
    labels = [*(_bound(aspect, aspect.levels[at], "up to") for at in kept), "more"]
    return labels, [np.diff(each[kept], prepend=0, append=1) for each in shares]


def _bound(aspect: Aspect, level: float, words: str) -> str:
    """A bound just below a common value would be written as that value."""
    is_floor = np.nextafter(level, np.inf) in aspect.levels
    return f"{'under' if is_floor else words} {_figure(aspect, level)}"


def _figure(aspect: Aspect, number: float) -> str:
    digits = np.format_float_positional(round(number, 9), 4, fractional=False, trim="-")
    return f"{digits} days" if aspect.kind == "wait" else digits


def _age(days: float) -> str:
    return f"{days:.3g} days old" if days else "as they arrive"
