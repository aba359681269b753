"""Which columns a model should see, and why not the others."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from caseward.cases.history import History
from caseward.proposal.roles import is_numeric, share_of_times
from caseward.proposal.words import mentions

ENDINGS = (
    "close closed closing closure resolved resolution final last end ended finished complete completed "
    "outcome result label target variant duration throughput"
)
STANDINGS = "status state phase stage sum total sla breached late count current"
SERIALS = "id key number nr no index order sorting sequence instance uuid guid"
FEWEST_CASES = 30


def sort_attributes(
    history: History, headings: Mapping[str, str]
) -> tuple[dict[str, list[str]], dict[str, str]]:
    """The `features` block, and the reason for each column that is not in it.

    `headings` gives the user's spelling of the event frame's names.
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
        if reason := reason or _leakage(history, heading, at_start, is_fixed):
            left_out[heading] = reason
        else:
            features["case" if is_fixed else "event"].append(heading)
    return features, left_out


def _useless(history: History, heading: str, codes: np.ndarray, values: pd.Series) -> str | None:
    present = codes >= 0
    if len(values) == 0 or (len(values) == 1 and present.all()):
        return "it never varies"
    numeric = is_numeric(values)
    if not numeric and share_of_times(values.take(codes[present][:: present.sum() // 500 + 1])) >= 0.5:
        return "it holds times, which are often filled in afterwards"
    cases_per_value = _count_pairs(codes[present], history.case_of_row[present]) / len(values)
    is_serial = mentions(heading, SERIALS) or (
        len(values) > 0.95 * present.sum() and values.str.isdigit().all()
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
        return "hindsight: its name speaks of how a case went, yet it is set from the first event on"
    is_open, is_set = np.isnan(history.completed_at), at_start >= 0
    enough_of_both = min(is_open.sum(), (~is_open).sum()) >= FEWEST_CASES
    if is_fixed and enough_of_both and is_set[~is_open].mean() - is_set[is_open].mean() > 0.7:
        return "hindsight: finished cases have it at their first event, and open ones do not"
    return None


def _count_pairs(left: np.ndarray, right: np.ndarray) -> int:
    return len(pd.unique(left.astype(np.int64) * (right.max() + 1) + right))
