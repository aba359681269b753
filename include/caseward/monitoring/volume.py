"""Whether data still arrives, and as much of it as usual. Neither asks for a retraining."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from caseward.days import DAY, WEEK
from caseward.monitoring.verdict import Finding, Verdict
from caseward.process import Process

USUAL_WEEKS, FEWEST_WEEKS = 8, 3
SHORTEST_SILENCE = 2
"""In days, of which weekends and days off do not count."""
BEYOND_CHANCE = 4


def check_silence(
    process: Process,
    now: datetime,
    latest: datetime,
    new_cases: np.ndarray,
    earlier: Sequence[float],
    days_off: Sequence[int] = (),
) -> Verdict:
    """`new_cases` is per day, up to the latest event. `earlier` holds the silences that past runs saw.

    Those show the rhythm of the deliveries: a weekly export is six days old on most days.
    """
    days = (now - latest) / timedelta(days=1)
    if process.monitoring.max_silence:
        limit = process.monitoring.max_silence / timedelta(days=1)
    else:
        longest_gap = int(np.diff(np.flatnonzero(np.r_[True, new_cases > 0, True])).max()) - 1
        usual = float(np.quantile(earlier, 0.9)) if len(earlier) else 0.0
        shortest = _past_days_of_rest(latest.astimezone(ZoneInfo(process.columns.timezone)), days_off)
        limit = float(max(shortest, 2 * longest_gap, 1.5 * usual))
    numbers = {"days": days, "limit": limit, "latest_event": latest.isoformat()}
    summary = f"the latest event is {days:.1f} days old, and up to {limit:.1f} is no cause for alarm"
    if days <= limit:
        return Verdict("silence", "quiet", summary, numbers)
    details = [
        f"The latest event is from {latest:%Y-%m-%d %H:%M} UTC. Predictions go on, from old facts.",
        f"Check the export that feeds it, and `caseward batches {process.name}` for a file that was held.",
    ]
    finding = Finding(f"no event has arrived for {days:.1f} days", latest, details, numbers, "critical")
    return Verdict("silence", "fired", summary, numbers, finding)


def check_volume(
    process: Process,
    latest: datetime,
    new_cases: np.ndarray,
    days_off: Sequence[int] = (),
    last_year: np.ndarray | None = None,
) -> Verdict:
    """The last seven days against earlier weeks, so that one thin day or a weekend says little.

    `last_year` has the new cases of the same days a year ago, and of the week after them.
    """
    weekly = _by_week(new_cases)
    if len(weekly) <= FEWEST_WEEKS:
        return Verdict(
            "volume", "too_little_data", f"a weekly pattern needs {FEWEST_WEEKS + 1} weeks of cases"
        )
    last, usual = int(weekly[-1]), float(np.median(weekly[:-1]))
    # On this scale chance alone moves a count by 1, and a restless log by more.
    roots = 2 * np.sqrt(weekly)
    chance = BEYOND_CHANCE * max(1.2, 1.5 * np.median(np.abs(roots[:-1] - 2 * np.sqrt(usual))))
    seasons = [1.0, _working_share(latest, new_cases, days_off), *_last_years_shares(last_year)]
    expected = float(np.clip(last, usual * min(seasons), usual * max(seasons)))
    clear = abs(roots[-1] - 2 * np.sqrt(expected)) > chance
    numbers = {"cases": last, "usual": usual, "weeks": weekly.tolist()}
    summary = f"{last:,} new cases in seven days, where {usual:,.0f} are usual"
    if not clear or max(last, expected) < process.monitoring.volume_factor * min(last, expected):
        return Verdict("volume", "quiet", summary, numbers)
    cause = "part of the export may be missing" if last < usual else "cases may be delivered under new ids"
    details = [f"Unless the business explains it, {cause}. See `caseward batches {process.name}`."]
    return Verdict(
        "volume", "fired", summary, numbers, Finding(summary, latest - timedelta(WEEK), details, numbers)
    )


def _by_week(new_cases: np.ndarray) -> np.ndarray:
    return new_cases[len(new_cases) % WEEK :].reshape(-1, WEEK).sum(axis=1)


def _working_share(latest: datetime, new_cases: np.ndarray, days_off: Sequence[int]) -> float:
    """The part of a usual week's cases that falls on those of the last seven days that were not off."""
    by_weekday = new_cases[len(new_cases) % WEEK : -WEEK].reshape(-1, WEEK).sum(axis=0)
    is_off = np.isin(np.arange(-WEEK, 0) + round(latest.timestamp() / DAY), days_off)
    return float(by_weekday[~is_off].sum() / max(by_weekday.sum(), 1))


def _last_years_shares(new_cases: np.ndarray | None) -> list[float]:
    """This week and its neighbours a year ago, against the weeks before. Holidays move by some days."""
    if new_cases is None or not (usual := np.median((weekly := _by_week(new_cases))[:-2])):
        return []
    return (weekly[-3:] / usual).tolist()


def _past_days_of_rest(latest: datetime, days_off: Sequence[int]) -> int:
    """The shortest silence in days, with the weekends and holidays that it reaches into."""
    after = (latest.date() - date(1970, 1, 1)).days + 1
    holidays = np.array(days_off, "datetime64[D]")
    end = np.busday_offset(np.datetime64(after, "D"), SHORTEST_SILENCE - 1, "forward", holidays=holidays)
    return int(end.astype(int)) - after + 1
