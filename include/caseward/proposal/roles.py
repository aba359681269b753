"""Which columns hold the case, the activity and the time. Names and contents both count."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from caseward.errors import UserError
from caseward.log.formats import read_raw
from caseward.log.raw import SURPLUS, Hints
from caseward.log.times import read_times
from caseward.log.values import COMMA_DECIMAL, POINT_DECIMAL, as_text
from caseward.proposal.words import mentions, words_of

SAMPLE_ROWS = 50_000
MISSING_MARKS = ("?", "-", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N", "NaN", "nan", "None")
STANDARD = {"case": "case:concept:name", "activity": "concept:name", "time": "time:timestamp"}
USUAL = {
    "case": "case caseid casekey casenumber trace traceid processinstance processinstanceid procinstid",
    "activity": "activity activityname conceptname event eventname eventtype task taskname",
    "time": "time timestamp eventtime completetimestamp completetime endtime endtimestamp datetime",
}
FOR = {
    "case": "case trace ticket incident issue order claim application request patient number id key nr no",
    "activity": "activity event task action step status state stage operation transition",
    "time": "time timestamp date datetime ts at updated changed modified complete completed end",
}
PEOPLE = "resource user by agent owner assignee assigned group role org employee caller"
AGAINST = {
    "case": f"{PEOPLE} event activity instance variant status state type count amount",
    "activity": f"{PEOPLE} id lifecycle",
    "time": "start due planned deadline opened closed resolved",
}
BARE_DATE = r"(?:[^:]*[^:\d][^:]*|\d{8})(?:[T ]0?0:00(?::00)?)?"
CLOCK = r"(?:(?:[01]?\d|2[0-3]):[0-5]\d(?::[\d.,]+)?(?: ?[AaPp][Mm])?|(?:[01]?\d|2[0-3])(?:[0-5]\d){2})"
CLOCK_NAMES = "time|zeit|hora|heure|tijd|clock"
SPANS = "spent duration elapsed waiting wait handling processing lead cycle response total"


def read_sample(path: Path, hints: Hints) -> pd.DataFrame:
    """The log's first rows as trimmed text, under its own header."""
    for rows in read_raw(path, hints):
        table = rows.table.slice(0, SAMPLE_ROWS)
        texts = {
            name.strip(): as_text(column.combine_chunks()).to_pandas().str.strip()
            for name, column in reversed(list(zip(table.schema.names, table.columns, strict=True)))
            if name.strip() not in ("", SURPLUS)
        }
        sample = pd.DataFrame(dict(reversed(texts.items()))).replace("", None).dropna(how="all")
        if len(sample):
            return sample
    raise UserError(f"{path} has no events; give a log with some history")


def find_roles(path: Path, sample: pd.DataFrame, given: Mapping[str, str]) -> dict[str, str]:
    """The column for each role, besides those that are given."""
    headings = {name.casefold(): name for name in sample}
    roles = {role: headings[name] for role, name in STANDARD.items() if name in headings}
    roles = {role: name for role, name in roles.items() if name not in given.values()}
    for role, name in given.items():
        if name.strip().casefold() not in headings:
            raise UserError(f"--{role}: {path} has no column '{name}'; its columns are: {', '.join(sample)}")
        roles[role] = headings[name.strip().casefold()]
    filled = [name for name in sample if sample[name].notna().mean() >= 0.6]
    times = [name for name in filled if _holds_times(name, sample[name])]
    others = [name for name in filled if name not in times]

    def choose(role: str, candidates: list[str], fit: Callable[[pd.Series], float]) -> None:
        if role in roles:
            return
        free = [name for name in candidates if name not in roles.values()]
        if not free:
            raise UserError(
                f"{path}: no column looks like the {role}; name it with --{role}. "
                f"The columns are: {', '.join(sample)}"
            )
        roles[role] = max(free, key=lambda name: _name_fit(role, name) + fit(sample[name]))

    choose("case", others, _case_fit)
    cases = sample[roles["case"]]
    choose("time", times, lambda column: 3 * _varies(column, cases) + column.notna().mean())
    choose("activity", others, lambda column: _activity_fit(column, cases))
    return roles


def find_time_of_day(sample: pd.DataFrame, time: str) -> str | None:
    """Where the time column has dates alone, the nearest column of clock times."""
    if not sample[time].dropna().str.fullmatch(BARE_DATE).all():
        return None
    place = list(sample).index
    clocks = [
        name
        for name in sample
        if name != time
        and re.search(CLOCK_NAMES, name.casefold())
        and not mentions(name, SPANS)
        and sample[name].str.fullmatch(CLOCK).mean() >= 0.95
    ]
    return min(clocks, key=lambda name: abs(place(name) - place(time) - 0.5), default=None)


def missing_marks(sample: pd.DataFrame, roles: Mapping[str, str]) -> list[str]:
    """Marks that stand among numbers or in several columns, and never as a case or an activity."""
    columns = [sample[name].dropna().drop_duplicates() for name in sample if name not in roles.values()]
    marks = []
    for mark in MISSING_MARKS:
        holders = [column[column != mark] for column in columns if (column == mark).any()]
        among_numbers = any(len(column) and is_numeric(column) for column in holders)
        is_a_name = (sample[[roles["case"], roles["activity"]]] == mark).any(axis=None)
        if (len(holders) > 1 or among_numbers) and not is_a_name:
            marks.append(mark)
    return marks


def has_decimal_commas(sample: pd.DataFrame) -> bool:
    numbers = [values for name in sample if is_numeric(values := sample[name].drop_duplicates())]
    commas, points = (
        any(values.str.fullmatch(mark).any() for values in numbers) for mark in (COMMA_DECIMAL, POINT_DECIMAL)
    )
    return commas and not points


def is_numeric(values: pd.Series) -> bool:
    return bool(
        values[~values.isin(MISSING_MARKS)].dropna().str.fullmatch(r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?").mean()
        >= 0.95
    )


def share_of_times(values: pd.Series) -> float:
    texts = pa.array(values[~values.isin(MISSING_MARKS)].dropna().head(500).tolist(), pa.string())
    read = ~np.isnat(read_times(texts, lambda: True).values) | ~np.isnat(
        read_times(texts, lambda: False).values
    )
    return float(read.mean()) if len(read) else 0.0


def _holds_times(name: str, values: pd.Series) -> bool:
    # Many an id or amount would pass for a spreadsheet's serial number or a Unix time.
    return share_of_times(values) >= 0.8 and (not is_numeric(values) or mentions(name, FOR["time"]))


def _name_fit(role: str, name: str) -> float:
    if "".join(words_of(name)) in USUAL[role].split():
        return 4
    words = FOR[role].split()
    ranks = [words.index(word) for word in words_of(name.removeprefix("case:")) if word in words]
    return (2 - min(ranks) / len(words) if ranks else 0) - 2 * mentions(name, AGAINST[role])


def _case_fit(column: pd.Series) -> float:
    """Case ids are many, they repeat, and the rows of each are close together."""
    distinct = column.nunique()
    if distinct > 0.9 * column.count():
        return -3
    rows = pd.Series(np.arange(len(column)), column.index).groupby(column)
    spread = (rows.transform("max") - rows.transform("min")).mean() / len(column)
    return float(2 * np.log(distinct) / np.log(len(column)) + 2 * (1 - spread))


def _activity_fit(column: pd.Series, cases: pd.Series) -> float:
    """Activities are few words that change within a case, and most cases begin with the same one."""
    distinct = column.nunique()
    if distinct < 2 or distinct > max(50, len(column) / 10):
        return -3
    usual_start = column.groupby(cases).first().value_counts(normalize=True).max()
    return float(3 * _varies(column, cases) + usual_start + (distinct > 3) - 1.5 * is_numeric(column))


def _varies(column: pd.Series, cases: pd.Series) -> float:
    """The share of cases in which the column takes several values."""
    return float((column.groupby(cases).nunique() > 1).mean())
