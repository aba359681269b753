"""Will one of some activities occur?"""

from caseward.cases.history import History
from caseward.process import Process
from caseward.targets.along_cases import so_far
from caseward.targets.binary import BinaryIndicator, Standing


class ActivityIndicator(BinaryIndicator):
    def __init__(self, activities: tuple[str, ...], process: Process) -> None:
        super().__init__()
        self._activities = activities

    def describe(self) -> str:
        return f"reaches {' or '.join(self._activities)}"

    def _follow(self, history: History) -> Standing:
        seen = so_far(history, history.is_activity(self._activities))
        return Standing.by_events(history, value=seen, settled=seen)
