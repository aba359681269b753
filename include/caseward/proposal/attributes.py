"""Which columns a model should see, and why not the others."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from caseward.cases.history import History
from caseward.proposal.sample import is_numeric, rises_with, share_of_times
from caseward.proposal.words import PEOPLE, SPANS, STATUS, mentions

ENDINGS = (
    "close closed closing closure resolved resolution final last end ended finished complete completed "
    "outcome result label target variant duration throughput"
)
STANDINGS = "status state phase stage sum total sla breached late count current"
SERIALS = "id key number nr no index order sorting sequence instance uuid guid"
# What is usually changed while a case runs. A list of cases shows only where that has got to.
PRESENT = (
    f"{STATUS} {SPANS} assignee assigned assignment owner group team queue sprint comment comments notes "
    "watchers votes reopened reopen reopens reassignment replies escalated escalation active progress "
    "remaining logged satisfaction rating fix cause reason solution solved updated modified "
    "agent interactions touches contacts survey anzahl "
    "durchlaufzeit bearbeiter lösung responsable resolución résolution"
)
NAMED = (
    f"{PEOPLE} id code key nr no who worker team article author updater requester customer vendor "
    "supplier sku mitarbeiter benutzer artikel utilisateur usuario"
)
QUANTITIES = "count amount sum total size age price cost value quantity qty of"


def sort_attributes(
    history: History, headings: Mapping[str, str], snapshot: Collection[str] = ()
) -> tuple[dict[str, list[str]], dict[str, str]]:
    """The `features` block, and the reason for each column that is not in it.

    `headings` gives the user's spelling of the event frame's names. `snapshot` has those that come
    from a table with one row per case.
    """
    features: dict[str, list[str]] = {"case": [], "event": []}
    left_out = {}
    for column in history.events.columns[3:]:
        heading = headings.get(column, column.removesuffix(" (attribute)"))
        codes, values = history.codes(column)
        at_start = codes[history.first_row]
        is_fixed = ((codes < 0) | (codes == at_start[history.case_of_row])).mean() >= 0.995
        is_fixed &= (at_start >= 0).sum() >= 0.9 * len(np.unique(history.case_of_row[codes >= 0]))
        reason = _useless(history, heading, codes, pd.Series(values))
        if is_fixed and column in snapshot and mentions(heading, PRESENT):
            reason = reason or "leakage: a list of cases shows its present value, not the one at the time"
        elif not is_fixed:
            reason = reason or _foresight(history, column)
        elif column in snapshot:
            reason = reason or _time_taken(history, column) or _present_state(history, at_start)
        if reason := reason or _leakage(history, heading, at_start, is_fixed):
            left_out[heading] = reason
        else:
            features["case" if is_fixed else "event"].append(heading)
    return features, left_out


def numbered_categories(history: History, features: Mapping[str, str]) -> list[str]:
    """Those whose whole numbers are ids. `features` gives each heading's name in the event frame."""
    return [
        heading
        for heading, column in features.items()
        if mentions(heading, NAMED)
        and not mentions(heading, f"{QUANTITIES} {SPANS}")
        and history.codes(column)[1].str.fullmatch(r"\d+").mean() >= 0.9
    ]


def twins(history: History, features: Mapping[str, str]) -> dict[str, str]:
    """Each column that maps one to one to another, with the one to keep: the first, or a name over an id."""
    ids = numbered_categories(history, features)
    kept: dict[bytes, str] = {}
    found = {}
    for heading in sorted(features, key=lambda each: each in ids):
        # Codes are given in order of appearance, so such columns have the same ones.
        codes, values = history.codes(features[heading])
        # Two amounts that differ in every case map one to one by chance.
        is_shared = _count_pairs(codes[codes >= 0], history.case_of_row[codes >= 0]) >= 2 * len(values)
        if is_shared and (first := kept.setdefault(codes.tobytes(), heading)) != heading:
            found[heading] = first
    return found


def _useless(history: History, heading: str, codes: np.ndarray, values: pd.Series) -> str | None:
    present = codes >= 0
    if len(values) == 0 or (len(values) == 1 and present.all()):
        return "it never varies"
    numeric = is_numeric(values)
    if not numeric and share_of_times(values.take(codes[present][:: present.sum() // 500 + 1])) >= 0.5:
        return "it holds times, which are often filled in afterwards"
    cases_per_value = _count_pairs(codes[present], history.case_of_row[present]) / len(values)
    is_serial = (
        mentions(heading, SERIALS)
        or re.search("(?<![aeiou])id$", heading)
        or (len(values) > 0.95 * present.sum() and values.str.isdigit().all())
    )
    if cases_per_value < 10 and len(values) > 20 and (is_serial or (not numeric and cases_per_value < 3)):
        return "it looks like an identifier or free text: few cases share a value"
    activities, names = history.codes("activity")
    if _count_pairs(codes + 1, activities) <= 1.02 * len(names):
        return "it follows from the activity"
    return None


def _leakage(history: History, heading: str, at_start: np.ndarray, is_fixed: bool) -> str | None:
    """An export often stamps a case's last values on all its rows. The first row gives that away."""
    if is_fixed and mentions(heading, f"{ENDINGS} {STANDINGS}"):
        return "leakage: its name speaks of how a case went, yet it is set from the first event on"
    if is_fixed and _marks_finished_cases(history, at_start >= 0):
        return "leakage: finished cases have it at their first event, and open ones do not"
    return None


def _present_state(history: History, at_start: np.ndarray) -> str | None:
    """In any language, the states of finished cases are few, and open cases are in none of them."""
    shares = pd.Series(at_start[~np.isnan(history.completed_at)]).value_counts(normalize=True)
    if _marks_finished_cases(history, np.isin(at_start, shares.index[shares >= 0.1])):
        return "leakage: its value tells finished cases from open ones"
    return None


def _marks_finished_cases(history: History, marked: np.ndarray) -> bool:
    is_open = np.isnan(history.completed_at)
    counts = np.bincount(2 * is_open + marked, minlength=4).reshape(2, 2)
    return bool(fisher_exact(counts).pvalue < 1e-4 and marked[~is_open].mean() - marked[is_open].mean() > 0.7)


def _foresight(history: History, column: str) -> str | None:
    """Whatever it is called, the time spent in a state is known only when the next event comes."""
    waits = np.diff(history.times, append=np.nan)
    waits[history.last_row] = np.nan
    if rises_with(_numbers(history, column), pd.Series(waits)):
        return "leakage: it gives the time until the next event"
    (codes, values), (activities, names) = history.codes(column), history.codes("activity")
    named = np.append(names.get_indexer(values), -1)[codes]
    changes = np.flatnonzero((history.position[1:] > 0) & (activities[1:] != activities[:-1]))
    if len(changes) and (named[changes] == activities[changes + 1]).mean() > 0.95:
        return "leakage: it names the next activity"
    return None


def _time_taken(history: History, column: str) -> str | None:
    """A list of cases often says how long each took to reach a step."""
    ages = pd.Series(history.times - history.started_at[history.case_of_row])
    steps = _numbers(history, column).dropna().groupby(pd.Series(history.codes("activity")[0]))
    if any(rises_with(numbers, ages[numbers.index]) for _, numbers in steps):
        return "leakage: it gives the time that a case took"
    return None


def _numbers(history: History, column: str) -> pd.Series:
    codes, values = history.codes(column)
    return pd.Series(np.append(np.asarray(pd.to_numeric(values, errors="coerce"), float), np.nan)[codes])


def _count_pairs(left: np.ndarray, right: np.ndarray) -> int:
    return len(pd.unique(left.astype(np.int64) * (right.max() + 1) + right))
