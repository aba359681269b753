"""The expectations that are learned from a feed's history, with no settings.

They span deliveries and go by the events' own times, so they hold for a replay and for a first load.
Each asks for a collapse, not a drift: ordinary change is left to the drift tests.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from caseward.days import WEEK
from caseward.feed.breaks import Break, Kind
from caseward.feed.cusum import Collapse, Shift, Usual, broken_periods
from caseward.feed.profile import ANY, SUMS, awaited_values, profiled_columns
from caseward.models.features import indicator_attributes
from caseward.process import Process

SILENT, STOPPED, HALVED, REDUCED = 1e-4, 0.02, 0.25, 0.6
NEARLY_ALWAYS = 0.9
DECADES = 1.4
"""A change of unit. The test's turning point is half of it, a factor of five."""
SHORTEST, LONG_WEEKEND = 0.25, 5
"""As a part of the horizon. A shorter break touches little of a case's life, and is mostly a holiday."""
LOST_HORIZONS = 2.5


@dataclass(frozen=True)
class Expected:
    kind: Kind
    subject: str
    series: Collapse | Shift
    cause: str


class Daily:
    """A profile as arrays over a range of days."""

    def __init__(self, profile: pd.DataFrame, days: range, days_off: Sequence[int] = ()) -> None:
        profile = profile[profile["day"].between(days.start, days.stop - 1)]
        self.days, self._day = days, profile["day"].to_numpy() - days.start
        self.is_off = np.isin(days, days_off)
        self._activity, self._activities = pd.factorize(profile["activity"])
        self._attribute, self._attributes = pd.factorize(profile["attribute"])
        self._sums = profile[SUMS].to_numpy(float)
        sums, self.activities = self.of(ANY)
        self.counts = sums["events"]
        self.events = self.counts.sum(axis=1, keepdims=True)

    def of(self, attribute: str) -> tuple[dict[str, np.ndarray], pd.Index]:
        """Each sum as days by activities, and those activities."""
        rows = np.flatnonzero(self._attribute == self._attributes.get_indexer([attribute])[0])
        present, place = np.unique(self._activity[rows], return_inverse=True)
        sums = np.zeros((len(SUMS), len(self.days), len(present)))
        sums[:, self._day[rows], place] = self._sums[rows].T
        return dict(zip(SUMS, sums, strict=True)), self._activities[present]


def find_breaks(
    process: Process, daily: Daily, first_day: int, known: Sequence[Break], horizon_days: int
) -> list[Break]:
    """Those from `first_day` on. `known` holds the earlier ones, and the accepted ones."""
    days, found = np.array(daily.days), list[Break]()
    deciding, first_only = indicator_attributes(process), profiled_columns(process)
    for expected in _expectations(process, daily):
        # At a log's start, no case has yet come to its later activities.
        usable, start = days >= days[:1] + min(horizon_days, WEEK) * (expected.kind == "activity"), first_day
        for other in (*known, *found):
            if other.accepted_by and (other.kind, other.subject) == (expected.kind, expected.subject):
                usable &= days >= other.since
                start = max(start, other.since)
            elif not other.accepted_by and other.subject in (ANY, expected.subject):
                usable &= (days < other.since) | (days >= other.stop)
        for since, until, usual in broken_periods(expected.series, usable, max(start - daily.days.start, 0)):
            each = Break(
                expected.kind,
                expected.subject,
                daily.days.start + since,
                until and daily.days.start + until,
                expected.cause,
                decides_outcomes=expected.kind in ("events", "activity") or expected.subject in deciding,
                reach=0 if first_only.get(expected.subject) else horizon_days,
            )
            each = _explained(each, expected, daily, slice(since, until), usual)
            matters = _matters(process, each, expected.series, usual, slice(since, until), horizon_days)
            if matters and not any(map(each.is_same_as, found)):
                found.append(each)
    return found


def _matters(
    process: Process, found: Break, series: Collapse | Shift, usual: Usual, days: slice, horizon: int
) -> bool:
    deciding = {name.strip().casefold() for name in process.deciding_activities}
    if found.kind == "activity" and found.replacement:
        return found.replacement.casefold() not in deciding
    if isinstance(series, Shift):
        return len(series.values[days]) >= int(SHORTEST * horizon)
    seen, expected = (counts[days] for counts in series.counts(usual))
    if series.falls_to == REDUCED:
        # Slower cases only put their ends off. More than this many are missing.
        ends = found.subject.casefold() in map(str.casefold, process.live_completion.endings)
        return ends and expected.sum() - seen.sum() > LOST_HORIZONS * max(horizon, 1) * expected.mean()
    if found.kind == "activity" and len(deciding) > 1:  # One of several ways to end may well pause.
        return len(seen) >= max(min(horizon, WEEK), int(SHORTEST * horizon))
    return len(seen) >= min(int(SHORTEST * horizon), LONG_WEEKEND if found.kind == "events" else horizon)


def _expectations(process: Process, daily: Daily) -> Iterator[Expected]:
    begun = np.cumsum(daily.events, axis=0) > 0
    begun[daily.is_off] = False
    begun[-1:] = False  # The last day may be under way.
    yield Expected("events", ANY, Collapse(daily.events * begun, 1.0 * begun, SILENT), "events are missing")

    folded = daily.activities.str.casefold()
    for name in process.deciding_activities:
        which = folded == name.strip().casefold()
        hits = daily.counts[:, which].sum(axis=1, keepdims=True)
        name = next(iter(daily.activities[which]), name)
        for falls_to, words in ((STOPPED, "has stopped"), (REDUCED, "is rarer")):
            yield Expected(
                "activity", name, Collapse(hits, daily.events, falls_to, per_day_too=True), f"{name} {words}"
            )

    for column in profiled_columns(process):
        sums, _ = daily.of(column)
        name = column.removesuffix(" (attribute)")
        _, filled, awaited, numbers, nonzero, logs, squares = (
            sums[each].sum(axis=1, keepdims=True) for each in SUMS
        )
        checks: list[tuple[Kind, Collapse | Shift, str]] = [
            ("filled", Collapse(sums["filled"], sums["events"], STOPPED), "has turned empty"),
            ("filled", Collapse(sums["filled"], sums["events"], HALVED, NEARLY_ALWAYS), "is often empty"),
            ("type", Collapse(numbers, filled, HALVED, NEARLY_ALWAYS), "holds text where it held numbers"),
            ("type", Collapse(filled - numbers, filled, HALVED, NEARLY_ALWAYS), "holds numbers, not text"),
        ]
        if wanted := awaited_values(process).get(column):
            checks.append(("value", Collapse(awaited, filled, STOPPED), f"is no longer ever {wanted[0]}"))
        if numbers.any():
            sizes = nonzero[:, 0], logs[:, 0], squares[:, 0]
            checks += [
                ("scale", Collapse(nonzero, numbers, STOPPED, NEARLY_ALWAYS), "has turned to zeros"),
                ("scale", Shift(*sizes, DECADES), "larger"),
                ("scale", Shift(*sizes, -DECADES), "smaller"),
            ]
        for kind, series, words in checks:
            cause = f"{name} is {{factor}} times {words}" if isinstance(series, Shift) else f"{name} {words}"
            yield Expected(kind, column, series, cause)


def _explained(found: Break, expected: Expected, daily: Daily, days: slice, usual: Usual) -> Break:
    series = expected.series
    if isinstance(series, Shift):
        factor = 10 ** abs(series.excess(usual)[days].sum() / max(series.values[days].sum(), 1))
        return replace(found, cause=found.cause.replace("{factor}", f"about {float(f'{factor:.1g}'):,.0f}"))
    if found.kind != "activity":
        return found
    seen, wanted = (counts[days].sum() for counts in series.counts(usual))
    now = daily.counts[days].sum(axis=0)
    before = usual(daily.counts)[0] / usual(daily.events)[0] * daily.events[days].sum()
    # A replacement was hardly there before, makes up for what is missing, and is no batch job.
    is_regular = np.count_nonzero(daily.counts[days], axis=0) >= np.count_nonzero(daily.events[days]) / 4
    mismatch = np.where((now > 10 * before) & is_regular, np.abs(now - (wanted - seen)), np.inf)
    if mismatch.min() < (wanted - seen) / 2:
        return replace(found, replacement=daily.activities[int(mismatch.argmin())])
    return found
