"""The indicators of a case's suffix, the part still to come: how long it takes, and how it begins."""

import numpy as np

from caseward.cases.history import History, Prefixes
from caseward.days import DAY
from caseward.process import Process
from caseward.process.predict import RemainingTime
from caseward.targets.along_cases import at_ages, first_time, is_over, last_time, phases, seen_after, so_far
from caseward.targets.protocol import Ends, Indicator, Labels, Outcomes, TimedIndicator

END_OF_CASE = "(end of case)"


class RemainingTimeIndicator(TimedIndicator):
    task = "regression"

    def __init__(self, settings: RemainingTime, process: Process) -> None:
        self._until = settings.until

    def describe(self) -> str:
        return f"days until {' or '.join(self._until) or 'the case ends'}"

    def outcomes(self, history: History) -> Outcomes:
        decided_at = np.fmin(first_time(history, self._until), history.completed_at)
        return Outcomes(decided_at, np.full(len(history.case_ids), np.nan))

    def ends(self, history: History) -> Ends:
        # As for a deadline, a case that never reaches `until` is waited for until it is complete.
        at = self.outcomes(history).decided_at if self._until else last_time(history)
        lag = seen_after(self._until, history.complete)
        return Ends(np.nan_to_num(at, nan=np.inf), history.known_until - lag)

    def labels(self, history: History, prefixes: Prefixes) -> Labels:
        left = np.maximum(self.ends(history).at[history.case_of_row[prefixes.rows]] - prefixes.at, 0)
        over = is_over(history, prefixes) | so_far(history, history.is_activity(self._until))[prefixes.rows]
        return Labels(np.where(over, 0, np.where(np.isinf(left), np.nan, left / DAY)), certain=over)

    def snapshots(self, history: History, cases: np.ndarray) -> Prefixes:
        # No deadline gives a scale, so each age is four times the last: from six hours to three years.
        moments = at_ages(history, cases, DAY / 4 * 4 ** (np.arange(6) + phases(history, cases)))
        return moments[~self.labels(history, moments).certain]


class NextActivityIndicator(Indicator):
    task = "multiclass"

    def __init__(self, settings: object, process: Process) -> None:
        pass

    def outcomes(self, history: History) -> Outcomes:
        return Outcomes(history.completed_at, np.full(len(history.case_ids), np.nan))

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
