"""Following the present between retrainings.

Each prediction claims that its case will, with some probability, still be going at some time. Once that
time has passed, the claim is one more observation for a logistic regression that forgets the old ones.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from caseward.models.logistic import fit_logistic

MEMORY = 4
"""In horizons: after so long, a claim has lost two thirds of its weight."""
MOST_CASES = 20
"""The claims of one horizon count as no more cases than this, since they share the quirks of their time."""
PRIOR = np.diag([4.0, 20.0, 20.0])
"""The precision of the belief that the model needs no correction."""
FLATTEST = 0.2


@dataclass(frozen=True)
class Claims:
    odds: np.ndarray
    """The model's own log odds."""
    baseline: np.ndarray
    """The log odds by age alone."""
    held: np.ndarray
    cases: int


@dataclass(frozen=True)
class Recalibration:
    line: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    """What is added to the log odds: a shift, a share of them, and a share of their lead on the baseline."""
    precision: list[list[float]] = field(default_factory=PRIOR.tolist)
    until: float | None = None
    """The time up to which it has seen the claims."""

    def apply(self, odds: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        shift, slope, lead = self._upright
        return odds + shift + slope * odds + lead * (odds - baseline)

    def undo(self, odds: np.ndarray) -> np.ndarray:
        """The inverse of `apply`, where the baseline plays no part."""
        shift, slope, _ = self._upright
        return (odds - shift) / (1 + slope)

    def updated(self, claims: Claims, until: float, horizon: float) -> "Recalibration":
        """With the claims that have come due since it last looked."""
        passed = (until - (self.until or until)) / max(horizon, 1)
        kept = np.exp(-passed / MEMORY)
        precision = PRIOR + kept * (np.array(self.precision) - PRIOR)
        line = np.linalg.solve(precision, kept * np.array(self.precision) @ self.line)
        if len(claims.held):
            terms = np.array([np.ones(len(claims.held)), claims.odds, claims.odds - claims.baseline])
            weight = min(claims.cases, MOST_CASES * min(passed, MEMORY)) / len(claims.held)
            line = fit_logistic(terms, claims.held, weight, line, precision, claims.odds)
            chance = expit(claims.odds + line @ terms)
            precision = precision + weight * (terms * chance * (1 - chance)) @ terms.T
        return Recalibration(line.tolist(), precision.tolist(), until)

    @property
    def _upright(self) -> tuple[float, float, float]:
        """It may flatten the ranking of the cases, but never turn it upside down."""
        shift, slope, lead = self.line
        slope = max(slope, FLATTEST - 1)
        return shift, slope, max(lead, -1 - slope)
