"""How many days until the case's last event?"""

import numpy as np

from caseward.cases.history import History, Prefixes
from caseward.process import Process
from caseward.process.predict import RemainingTime
from caseward.targets.along_cases import at_ages, is_over, phases
from caseward.targets.protocol import Indicator, Labels, Outcomes

DAY = 86_400


class RemainingTimeIndicator(Indicator):
    task = "regression"

    def __init__(self, settings: RemainingTime, process: Process) -> None:
        pass

    def describe(self) -> str:
        return "days until the case ends"

    def outcomes(self, history: History) -> Outcomes:
        return Outcomes(history.completed_at, np.full(len(history.case_ids), np.nan))

    def labels(self, history: History, prefixes: Prefixes) -> Labels:
        ended_at = np.where(np.isnan(history.completed_at), np.nan, history.times[history.last_row])
        left = np.maximum(ended_at[history.case_of_row[prefixes.rows]] - prefixes.at, 0)
        over = is_over(history, prefixes)
        return Labels(np.where(over, 0, left / DAY), certain=over)

    def snapshots(self, history: History, cases: np.ndarray) -> Prefixes:
        # No deadline gives a scale, so each age is four times the last: from six hours to three years.
        moments = at_ages(history, cases, DAY / 4 * 4 ** (np.arange(6) + phases(history, cases)))
        return moments[~is_over(history, moments)]
