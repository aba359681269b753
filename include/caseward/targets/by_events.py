"""The binary indicators that events alone decide, whatever the time."""

from itertools import accumulate

import numpy as np

from caseward.cases.history import History, Prefixes
from caseward.process import Process
from caseward.process.automaton import automaton_of
from caseward.process.predict import Attribute
from caseward.targets.along_cases import latest_value, so_far
from caseward.targets.binary import BinaryIndicator, Standing
from caseward.targets.values import SPELLINGS, looked_up


class ActivityIndicator(BinaryIndicator):
    """Will one of some activities occur?"""

    def __init__(self, activities: tuple[str, ...], process: Process) -> None:
        super().__init__()
        self._activities = activities

    def describe(self) -> str:
        return f"reaches {' or '.join(self._activities)}"

    def _follow(self, history: History) -> Standing:
        seen = so_far(history, history.is_activity(self._activities))
        return Standing.by_events(history, value=seen, settled=seen)


class AttributeIndicator(BinaryIndicator):
    """Will a column have a given value when the case is complete?"""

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


class RuleIndicator(BinaryIndicator):
    """Will the case satisfy a rule of temporal logic?"""

    def __init__(self, rule: str, process: Process) -> None:
        super().__init__()
        self._rule = rule
        self._automaton = automaton_of(rule)

    def describe(self) -> str:
        return f"satisfies {' '.join(self._rule.split())}"

    def features(self, history: History, prefixes: Prefixes) -> dict[str, np.ndarray]:
        return {"rule holds so far": self._standing(history).value[prefixes.rows].astype(float)}

    def _follow(self, history: History) -> Standing:
        automaton = self._automaton
        other = len(automaton.activities)
        symbols = np.full(len(history.events), other)
        for symbol, activity in enumerate(automaton.activities):
            symbols[history.is_activity([activity])] = symbol

        # A first event gets a symbol of its own that moves as from state 0, so one pass runs all cases.
        symbols[history.first_row] += other + 1
        moves = [row + automaton.moves[0] for row in automaton.moves]
        passed = accumulate(symbols.tolist(), lambda state, symbol: moves[state][symbol], initial=0)
        states = np.fromiter(passed, int)[1:]
        holds, settled = np.array(automaton.holds), np.array(automaton.settled)
        return Standing.by_events(history, holds[states], settled[states])
