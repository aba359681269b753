"""Recognising a list of cases: one row each, with a column for each time."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from caseward.errors import UserError
from caseward.proposal.roles import find_roles, find_time_of_day, has_usual_start, is_usual, name_fit
from caseward.proposal.sample import Sample
from caseward.proposal.words import PLANS, mentions

SNAPSHOTS = "snapshot exported extracted stichtag"
# These times are plans, or move with every edit.
NO_EVENTS = (
    f"{PLANS} breach birth expiry expires vencimiento échéance "
    "updated update modified modstamp changed viewed referenced last latest synced "
    f"{SNAPSHOTS} aktualisiert geändert änderung actualizado actualizada modifié modification jour"
)


def event_times(sample: Sample) -> list[str]:
    return [name for name in sample.time_columns if not mentions(name, NO_EVENTS)]


def find_case_list(
    path: Path, sample: Sample, given: Mapping[str, str]
) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """The columns by role, and the `shape` block. None for any other kind of export."""
    sample = _latest_snapshot(sample)
    rows = sample.rows
    # A join with labels or the like repeats a case's row, with the same times.
    ids = [
        name
        for name in rows
        if name not in sample.time_columns
        and rows[name].nunique() >= 0.98 * len(rows[[name, *sample.time_columns]].drop_duplicates())
        and rows[name].nunique() > len(rows) / 3
        and name.casefold() == given.get("case", name).strip().casefold()
    ]
    times = event_times(sample)
    if not ids or len(times) < 2 or {"activity", "time"} & set(given) or _is_a_log(path, sample, given):
        return None
    case = max(ids, key=lambda name: name_fit("case", name) - rows[name].str.contains(" ").mean() * 3)
    clocks = {name: clock for name in times if (clock := _clock_beside(sample, name))}
    seconds = {name: sample.times(name, clocks.get(name)) for name in times if name not in clocks.values()}
    first, *later = sorted(seconds, key=lambda name: _place(seconds, name))
    unreached = [name for name in later if _only_young_cases_lack(seconds[name], seconds[first])]
    # Young cases have a due date or a last update too, though they lack the steps that come before it.
    plans = [
        name
        for name in later
        if seconds[name].notna().all()
        and any((seconds[name] >= seconds[step]).sum() > 0.2 * seconds[step].count() for step in unreached)
    ]
    later = [name for name in later if name not in plans]
    # A second column for the same moment, such as a record's creation beside its opening, is no step.
    steps = [first, *(name for name in later if (seconds[name] - seconds[first]).abs().quantile(0.9) > 0)]
    if len(steps) < 2:
        return None
    # A due date is known beforehand, and may be the deadline.
    dropped = [
        name
        for name in sample.time_columns
        if name not in [*steps, *clocks.values()] and not mentions(name, PLANS)
    ]
    roles = {"case": case, "activity": _free(rows, "activity"), "time": _free(rows, "time")}
    dropped += [clock for name in dropped if (clock := _clock_beside(sample, name))]
    clocks = {name: clocks[name] for name in steps if name in clocks}
    if clocks:
        roles["time_of_day"] = _free(rows, "time of day")
    shape = {"times": steps, "clocks": clocks, "drop": list(dict.fromkeys(dropped))}
    return roles, {key: value for key, value in shape.items() if value}


def _clock_beside(sample: Sample, date: str) -> str | None:
    place = list(sample.rows).index(date)
    return find_time_of_day(sample.rows[sample.filled(date)].iloc[:, place : place + 2], date)


def _latest_snapshot(sample: Sample) -> Sample:
    """Of a file in which several days' lists follow each other."""
    for name in sample.time_columns:
        if mentions(name, SNAPSHOTS) and 1 < sample.rows[name].nunique() < len(sample.rows) / 10:
            times = sample.times(name)
            return Sample(sample.rows[times == times.max()], sample.time_format)
    return sample


def _only_young_cases_lack(times: pd.Series, starts: pd.Series) -> bool:
    """As they do a step that they have yet to reach. Cases of any age lack an optional one."""
    return bool(times.isna().sum() > 2 and starts.rank(pct=True)[times.isna()].median() > 0.8)


def _place(seconds: Mapping[str, pd.Series], name: str) -> tuple[int, int]:
    """How many of the other times usually come before this one, and how many cases have yet to reach it."""
    own = seconds[name]
    return sum((other < own).sum() > (other > own).sum() for other in seconds.values()), own.isna().sum()


def _free(rows: pd.DataFrame, role: str) -> str:
    return f"{role} (shaped)" if role in map(str.casefold, rows) else role


def _is_a_log(path: Path, sample: Sample, given: Mapping[str, str]) -> bool:
    """A log of tasks also has a unique id and several times. But its cases repeat, and begin alike."""
    with suppress(UserError):
        roles = find_roles(path, sample, given)
        repeats = sample.rows[roles["case"]].nunique() < 0.9 * len(sample.rows)
        return repeats and (is_usual("case", roles["case"]) or has_usual_start(sample, roles))
    return False
