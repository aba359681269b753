"""The indicators of a case's suffix, the part still to come: how long it takes, and how it begins."""

import numpy as np

from caseward.cases.history import History, Prefixes
from caseward.days import DAY
from caseward.process import Process
from caseward.targets.along_cases import at_ages, is_over, phases
from caseward.targets.protocol import Indicator, Labels, Outcomes

END_OF_CASE = "(end of case)"


class SuffixIndicator(Indicator):
    """It takes no settings, and a case's labels are all known once the case is complete."""

    def __init__(self, settings: object, process: Process) -> None:
        pass

    def outcomes(self, history: History) -> Outcomes:
        return Outcomes(history.completed_at, np.full(len(history.case_ids), np.nan))


class RemainingTimeIndicator(SuffixIndicator):
    task = "regression"

    def describe(self) -> str:
        return "days until the case ends"

    def labels(self, history: History, prefixes: Prefixes) -> Labels:
        ended_at = np.where(np.isnan(history.completed_at), np.nan, history.times[history.last_row])
        left = np.maximum(ended_at[history.case_of_row[prefixes.rows]] - prefixes.at, 0)
        over = is_over(history, prefixes)
        return Labels(np.where(over, 0, left / DAY), certain=over)

    def snapshots(self, history: History, cases: np.ndarray) -> Prefixes:
        # No deadline gives a scale, so each age is four times the last: from six hours to three years.
        moments = at_ages(history, cases, DAY / 4 * 4 ** (np.arange(6) + phases(history, cases)))
        return moments[~is_over(history, moments)]


class NextActivityIndicator(SuffixIndicator):
    task = "multiclass"

    def describe(self) -> str:
        return "the next activity"

    def labels(self, history: History, prefixes: Prefixes) -> Labels:
        codes, activities = history.codes("activity")
        names = np.array([*activities, END_OF_CASE, None], object)
        end, unknown = len(activities), len(activities) + 1
        following = np.roll(codes, -1)
        following[history.last_row] = np.where(np.isnan(history.completed_at), unknown, end)
        over = is_over(history, prefixes)
        return Labels(names[np.where(over, end, following[prefixes.rows])], certain=over)
