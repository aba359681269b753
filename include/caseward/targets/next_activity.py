"""Which activity comes next?"""

import numpy as np

from caseward.cases.history import History, Prefixes
from caseward.process import Process
from caseward.process.predict import NextActivity
from caseward.targets.along_cases import is_over
from caseward.targets.protocol import Indicator, Labels, Outcomes

END_OF_CASE = "(end of case)"


class NextActivityIndicator(Indicator):
    task = "multiclass"

    def __init__(self, settings: NextActivity, process: Process) -> None:
        pass

    def describe(self) -> str:
        return "the next activity"

    def outcomes(self, history: History) -> Outcomes:
        return Outcomes(history.completed_at, np.full(len(history.case_ids), np.nan))

    def labels(self, history: History, prefixes: Prefixes) -> Labels:
        codes, activities = history.codes("activity")
        names = np.array([*activities, END_OF_CASE, None], object)
        end, unknown = len(activities), len(activities) + 1
        following = np.roll(codes, -1)
        following[history.last_row] = np.where(np.isnan(history.completed_at), unknown, end)
        over = is_over(history, prefixes)
        return Labels(names[np.where(over, end, following[prefixes.rows])], certain=over)
