"""What moved, whether or not a scenario speaks of it."""

from dataclasses import dataclass

import numpy as np

from caseward.scenarios.densities import any_move
from caseward.scenarios.observed import Observed
from caseward.scenarios.quantities import Quantity
from caseward.scenarios.tables import Table

# A move counts when it stands out from a wander of this many standard deviations of a row.
WANDER, LEAST_ODDS = 0.05, 3


@dataclass(frozen=True)
class Move:
    feature: str
    statistic: str
    subject: str
    before: float
    after: float
    explained: bool
    """Whether the identified scenario describes this feature, or one that would take it along this far."""

    def __str__(self) -> str:
        return f"{self.subject} went from {figure(self.before)} to {figure(self.after)}"


def figure(number: float) -> str:
    return np.format_float_positional(number, 4, fractional=False, trim="-")


def clear_moves(observed: Observed) -> list[Quantity]:
    """Clearest first. The more quantities are watched, the more evidence each one needs."""
    evidence = any_move(observed.move, observed.noise) - observed.unmoved(WANDER)
    quantities, least = observed.quantities, np.log(LEAST_ODDS * max(len(evidence), 1))
    return [quantities[place] for place in np.argsort(-evidence) if evidence[place] > least]


def what_moved(observed: Observed, described: list[Quantity], training: Table) -> tuple[Move, ...]:
    expected = observed.following([observed.place[each] for each in described if each in observed.place])
    follows = (np.abs(observed.move - expected) < 0.75 * np.abs(expected)).any(axis=0)
    explained = {quantity.feature for quantity in described}
    moves = []
    for quantity in clear_moves(observed):
        if not quantity.outside:
            measured, name = observed.measured[quantity], training[quantity.feature].name
            known = quantity.feature in explained or bool(follows[observed.place[quantity]])
            subject = quantity.words(training)
            moves.append(Move(name, quantity.statistic, subject, measured.before, measured.after, known))
    return tuple(moves)
