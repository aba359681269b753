"""Recognising a list of cases: one row each, with a column for each time."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from caseward.errors import UserError
from caseward.proposal.roles import find_roles, has_usual_start, is_usual, name_fit
from caseward.proposal.sample import Sample
from caseward.proposal.words import mentions

PLANS = (
    "due deadline planned plan target expected estimated scheduled promised sla "
    "fällig fälligkeitsdatum frist limite límite prazo scadenza"
)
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
    ids = [
        name
        for name in rows
        if name not in sample.time_columns
        and rows[name].nunique() >= 0.98 * len(rows)
        and name.casefold() == given.get("case", name).strip().casefold()
    ]
    times = event_times(sample)
    if not ids or len(times) < 2 or {"activity", "time"} & set(given) or _is_a_log(path, sample, given):
        return None
    case = max(ids, key=lambda name: name_fit("case", name) - rows[name].str.contains(" ").mean() * 3)
    seconds = {name: sample.times(name) for name in times}
    first, *later = sorted(times, key=lambda name: _place(seconds, name))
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
    dropped = [name for name in sample.time_columns if name not in steps and not mentions(name, PLANS)]
    roles = {"case": case, "activity": _free(rows, "activity"), "time": _free(rows, "time")}
    return roles, {"times": steps} | ({"drop": dropped} if dropped else {})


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
