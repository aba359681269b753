"""Will the case satisfy a rule of temporal logic?"""

from itertools import accumulate

import numpy as np

from caseward.cases.history import History, Prefixes
from caseward.process import Process
from caseward.process.automaton import automaton_of
from caseward.targets.binary import BinaryIndicator, Standing


class RuleIndicator(BinaryIndicator):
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
