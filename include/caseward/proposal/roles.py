"""Which columns hold the case, the activity and the time. Names and contents both count."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom

from caseward.errors import UserError
from caseward.log.values import COMMA_DECIMAL, POINT_DECIMAL
from caseward.proposal.sample import MISSING_MARKS, TIME_WORDS, Sample, is_numeric
from caseward.proposal.words import PEOPLE, SPANS, mentions, words_of

STANDARD = {"case": "case:concept:name", "activity": "concept:name", "time": "time:timestamp"}
USUAL = {
    "case": "case caseid casekey casenumber trace traceid processinstance processinstanceid procinstid "
    "processinstancekey documentkey objectid",
    "activity": "activity activityname conceptname event eventname eventtype task taskname actname "
    "elementname",
    "time": "time timestamp eventtime completetimestamp completetime endtime endtimestamp datetime",
}
CASES = "case trace ticket incident issue order claim application request patient"
FOR = {
    "case": f"{CASES} number id key nr no",
    "activity": "activity event task action step status state stage operation transition tcode",
    "time": TIME_WORDS,
}
AGAINST = {
    "case": f"{PEOPLE} event activity instance variant status state type count amount",
    "activity": f"{PEOPLE} id lifecycle",
    "time": "start due planned deadline opened closed resolved",
}
BARE_DATE = r"(?:[^:]*[^:\d][^:]*|\d{8})(?:[T ]0?0:00(?::00)?)?"
CLOCK = r"(?:(?:[01]?\d|2[0-3]):[0-5]\d(?::[\d.,]+)?(?: ?[AaPp][Mm])?|(?:[01]?\d|2[0-3])(?:[0-5]\d){2})"
STARTS = ("start", "started", "begin")
TRANSITIONS = "complete completed end ended schedule assign reassign suspend resume withdraw ate_abort"
FEWEST_TO_JUDGE = 30
CLOCK_NAMES = "time|zeit|hora|heure|tijd|clock|(tm|zet)$"
NO_CLOCKS = f"{SPANS} waiting wait handling processing lead cycle response total"


def find_roles(path: Path, sampled: Sample, given: Mapping[str, str]) -> dict[str, str]:
    """The column for each role, besides those that are given."""
    sample = sampled.rows
    headings = {name.casefold(): name for name in sample}
    roles = {role: headings[name] for role, name in STANDARD.items() if name in headings}
    roles = {role: name for role, name in roles.items() if name not in given.values()}
    for role, name in given.items():
        if name.strip().casefold() not in headings:
            raise UserError(f"--{role}: {path} has no column '{name}'; its columns are: {', '.join(sample)}")
        roles[role] = headings[name.strip().casefold()]
    filled = [name for name in sample if sample[name].notna().mean() >= 0.6 or is_usual("activity", name)]
    times = [name for name in filled if name in sampled.time_columns]
    others = [name for name in filled if name not in times or is_usual("activity", name)]
    lifecycle = next((name for name in others if _is_lifecycle(sample[name])), None)

    def choose(role: str, candidates: list[str], fit: Callable[[pd.Series], float]) -> None:
        if role in roles:
            return
        free = [name for name in candidates if name not in roles.values()]
        if not free:
            more = ", and give its spelling with --time-format" if role == "time" else ""
            raise UserError(
                f"{path}: no column looks like the {role}; name it with --{role}{more}. "
                f"The columns are: {', '.join(sample)}"
            )
        roles[role] = max(free, key=lambda name: name_fit(role, name) + fit(sample[name]))

    def case_fit(column: pd.Series) -> float:
        """The id of one edit or of one task repeats too, but not over several steps."""
        steps = sample[lifecycle].str.lower().isin(STARTS).groupby(column).sum() if lifecycle else None
        is_a_task = steps is not None and (steps == 1).mean() > 0.95
        has_one_time = max((_varies(sample[name], column) for name in times), default=1) < 0.05
        is_an_edit = has_one_time and column.count() < 3 * column.nunique()
        return _case_fit(column) - 3 * (is_a_task or is_an_edit)

    choose("case", others, case_fit)
    cases = sample[roles["case"]]
    choose("time", times, lambda column: 3 * _varies(column, cases) + column.notna().mean())
    choose("activity", others, lambda column: _activity_fit(column, cases) - 5 * (column.name == lifecycle))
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
        and (
            re.search(CLOCK_NAMES, name.casefold())
            or (place(name) == place(time) + 1 and _is_hhmmss(sample[name]))
        )
        and not mentions(name, NO_CLOCKS)
        and without_lost_zeros(sample[name]).str.fullmatch(CLOCK).mean() >= 0.95
    ]
    return min(clocks, key=lambda name: abs(place(name) - place(time) - 0.5), default=None)


def _is_hhmmss(column: pd.Series) -> bool:
    """Many six-digit ids or amounts would not all be clock times."""
    hours = column.str[:2].nunique()
    return bool(hours > 3 and column.nunique() >= FEWEST_TO_JUDGE and column.str.fullmatch(r"\d{6}").all())


def without_lost_zeros(clocks: pd.Series) -> pd.Series:
    """Where a spreadsheet has saved hhmmss as a number, 00:41:00 has become 4100."""
    is_number = clocks.str.fullmatch(r"\d{1,6}")
    return clocks.mask(is_number, clocks.str.zfill(6)) if (clocks[is_number].str.len() == 6).any() else clocks


def looks_like_cases(sample: Sample, roles: Mapping[str, str]) -> bool:
    """Whether the guess of the case can be trusted, by its name or by how its rows run."""
    name, column = roles["case"], sample.rows[roles["case"]]
    if name == STANDARD["case"]:
        return True
    if len(column) < FEWEST_TO_JUDGE:  # Unless it is a short list of cases, and this one a mere category.
        ids = [other for other in sample.rows if sample.rows[other].is_unique and name_fit("case", other) > 0]
        return not ids or name_fit("case", name) > 0 or _come_and_go(sample, roles)
    is_named = mentions(name, CASES) and not mentions(name, AGAINST["case"])
    # An `issue_category` has few values, which run through the whole file.
    is_named = is_usual("case", name) or (
        is_named and (column.nunique() >= FEWEST_TO_JUDGE or _come_and_go(sample, roles))
    )
    return column.nunique() < 0.98 * len(column) and (is_named or has_usual_start(sample, roles))


def has_usual_start(sample: Sample, roles: Mapping[str, str]) -> bool:
    """Whether cases come and go, and one activity opens far more of them than chance would have it."""
    if not _come_and_go(sample, roles):
        return False
    cases, activities, times = (
        sample.rows[roles["case"]],
        sample.rows[roles["activity"]],
        _moments(sample, roles),
    )
    first, last = (times.groupby(cases).transform(end) for end in ("min", "max"))
    # Of a case's rows that tie for the first, any may be its start.
    at_start = (times == first) & (last > first) & activities.notna()
    if not at_start.any():
        return False
    starts = activities[at_start].value_counts()
    usual, trials = starts.index[0], at_start.sum()
    chance = (activities[last > first] == usual).mean()
    return bool(
        starts.iloc[0] >= 1.5 * chance * trials and binom.sf(starts.iloc[0] - 1, trials, chance) < 1e-4
    )


def _come_and_go(sample: Sample, roles: Mapping[str, str]) -> bool:
    times = _moments(sample, roles)
    own = times.groupby(sample.rows[roles["case"]])
    return bool((own.max() - own.min()).median() <= (times.max() - times.min()) / 2)


def _moments(sample: Sample, roles: Mapping[str, str]) -> pd.Series:
    """The rows' times or, where no case has two, their places."""
    times = sample.times(roles["time"])
    return times if _varies(times, sample.rows[roles["case"]]) else sample.rows.index.to_series()


def is_usual(role: str, name: str) -> bool:
    return "".join(words_of(name)) in USUAL[role].split()


def missing_marks(sample: pd.DataFrame, roles: Mapping[str, str]) -> list[str]:
    """Marks that stand among numbers or in several columns, and never as a case or an activity."""
    columns = [sample[name].dropna().drop_duplicates() for name in sample if name not in roles.values()]
    marks = []
    for mark in MISSING_MARKS:
        holders = [column[column != mark] for column in columns if (column == mark).any()]
        among_numbers = any(len(column) and is_numeric(column) for column in holders)
        is_a_name = (sample.filter([roles["case"], roles["activity"]]) == mark).any(axis=None)
        if (len(holders) > 1 or among_numbers) and not is_a_name:
            marks.append(mark)
    return marks


def has_decimal_commas(sample: pd.DataFrame) -> bool:
    numbers = [values for name in sample if is_numeric(values := sample[name].drop_duplicates())]
    commas, points = (
        any(values.str.fullmatch(mark).any() for values in numbers) for mark in (COMMA_DECIMAL, POINT_DECIMAL)
    )
    return commas and not points


def name_fit(role: str, name: str) -> float:
    if is_usual(role, name):
        return 4
    words = FOR[role].split()
    ranks = [words.index(word) for word in words_of(name.removeprefix("case:")) if word in words]
    return (2 - min(ranks) / len(words) if ranks else 0) - 2 * mentions(name, AGAINST[role])


def _is_lifecycle(column: pd.Series) -> bool:
    """Whether it says that a task starts or ends, and not which."""
    values = set(column.dropna().drop_duplicates().str.lower())
    return not values.isdisjoint(STARTS) and values <= {*STARTS, *TRANSITIONS.split()}


def _case_fit(column: pd.Series) -> float:
    """Case ids are many, they repeat, and the rows of each are close together."""
    distinct = column.nunique()
    if distinct > 0.9 * column.count() or distinct == 1 < len(column) / FEWEST_TO_JUDGE:
        return -3
    rows = pd.Series(np.arange(len(column)), column.index).groupby(column)
    spread = (rows.transform("max") - rows.transform("min")).mean() / len(column)
    # A value that occurs once, as most durations do, is close to itself and shows nothing.
    repeats = (rows.transform("size") > 1).mean()
    return float(2 * np.log(distinct) / np.log(len(column)) + 2 * (repeats - spread))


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
