"""A rule as a finite automaton over activities, built by formula progression.

A state says what the rest of the case still owes: any one of several alternatives, each a set of
obligations. The obligation (formula, True) needs a next event at which the formula holds;
(formula, False) is its negation, so it is also met when the case ends.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from caseward.process.rule import Formula, parse_rule

State = frozenset[frozenset[tuple[Formula, bool]]]
MET: State = frozenset({frozenset()})
BROKEN: State = frozenset()
MOST_STEPS = 500_000


@dataclass(frozen=True)
class Automaton:
    activities: list[str]
    """Those that the rule names. The index after the last stands for every other activity."""
    moves: list[list[int]]
    """Per state and activity, the next state. A case begins in state 0."""
    holds: list[bool]
    """Per state, the rule's value if the case ends there."""
    settled: list[bool]
    """Per state, whether every continuation gives that same value."""


@lru_cache(maxsize=64)
def automaton_of(rule: str) -> Automaton:
    formula = parse_rule(rule)
    activities = sorted(_activities(formula))
    progression = _Progression()
    states = [_owing(formula, True)]
    numbers = {states[0]: 0}
    moves = []
    for state in states:
        following = [progression.after(state, activity) for activity in [*activities, None]]
        for reached in following:
            if reached not in numbers:
                numbers[reached] = len(states)
                states.append(reached)
        moves.append([numbers[reached] for reached in following])
    holds = [any(not any(needed for _, needed in owed) for owed in state) for state in states]
    return Automaton(activities, moves, holds, _settled(moves, holds))


def _activities(formula: Formula) -> set[str]:
    return {formula.activity} if formula.activity else set().union(*map(_activities, formula.parts))


def _owing(formula: Formula, wanted: bool) -> State:
    return frozenset({frozenset({(formula, wanted)})})


def _settled(moves: list[list[int]], holds: list[bool]) -> list[bool]:
    sources: list[set[int]] = [set() for _ in moves]
    for state, targets in enumerate(moves):
        for target in targets:
            sources[target].add(state)
    settled = [True] * len(moves)
    can_change = [state for state, row in enumerate(moves) if any(holds[to] != holds[state] for to in row)]
    for state in can_change:
        if settled[state]:
            settled[state] = False
            can_change.extend(sources[state])
    return settled


class _Progression:
    """Counts its steps, because a short rule can have astronomically many states."""

    def __init__(self) -> None:
        self._steps = 0
        self._owed = cache(self._progress)

    def after(self, state: State, activity: str | None) -> State:
        return self._any(
            self._all(self._owed(formula, wanted, activity) for formula, wanted in owed) for owed in state
        )

    def _progress(self, formula: Formula, wanted: bool, activity: str | None) -> State:
        """What is owed after this activity, for the formula to have the wanted value at it."""
        self._spend(1)
        both, either = (self._all, self._any) if wanted else (self._any, self._all)
        parts = (self._owed(part, wanted, activity) for part in formula.parts)
        match formula.operator:
            case "activity":
                return MET if (formula.activity == activity) == wanted else BROKEN
            case "true" | "false":
                return MET if (formula.operator == "true") == wanted else BROKEN
            case "negation":
                return self._owed(formula.parts[0], not wanted, activity)
            case "both":
                return both(parts)
            case "either":
                return either(parts)
            case "implies":
                cause, effect = formula.parts
                return either([self._owed(cause, not wanted, activity), self._owed(effect, wanted, activity)])
            case "next":
                return _owing(formula.parts[0], wanted)
            case "eventually":
                return either([*parts, _owing(formula, wanted)])
            case "always":
                return both([*parts, _owing(Formula("negation", (formula,)), not wanted)])
        meanwhile, goal = parts
        return either([goal, both([meanwhile, _owing(formula, wanted)])])

    def _all(self, states: Iterable[State]) -> State:
        joined = MET
        for state in states:
            self._spend(1 + len(joined) * len(state))
            joined = frozenset(left | right for left in joined for right in state)
        return joined

    def _any(self, states: Iterable[State]) -> State:
        alternatives = BROKEN.union(*states)
        self._spend(1 + len(alternatives) ** 2)
        return frozenset(owed for owed in alternatives if not any(other < owed for other in alternatives))

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MOST_STEPS:
            raise ValueError(
                f"the rule takes more than {MOST_STEPS:,} steps to compile, the limit; "
                "use fewer temporal operators, or split it over several processes"
            )
