"""Will a column have a given value when the case is complete?"""

import numpy as np

from caseward.cases.history import History
from caseward.process import Process
from caseward.process.predict import Attribute
from caseward.targets.along_cases import latest_value
from caseward.targets.binary import BinaryIndicator, Standing
from caseward.targets.values import SPELLINGS, looked_up


class AttributeIndicator(BinaryIndicator):
    def __init__(self, settings: Attribute, process: Process) -> None:
        super().__init__()
        self._name = settings.name
        self._column = process.columns.in_frame(settings.name)
        self._texts = SPELLINGS[settings.equals] if isinstance(settings.equals, bool) else (settings.equals,)
        self.columns = self.hidden = frozenset({self._column}) - {"case", "activity", "time"}
        self.awaited_values = dict.fromkeys(self.columns, self._texts)

    def describe(self) -> str:
        return f"ends with {self._name} = {self._texts[0]}"

    def _follow(self, history: History) -> Standing:
        matches = looked_up(history, self._column, dict.fromkeys(self._texts, 1.0), other=0.0)
        value = latest_value(history, matches) == 1
        return Standing.by_events(history, value, settled=np.zeros_like(value))
