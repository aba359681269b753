"""How quantities hang together in the training rows, and so what one's move means for the others."""

import numpy as np

from caseward.scenarios.measuring import Measurement
from caseward.scenarios.quantities import Quantity

SHRINKAGE = 0.05
# These limits keep the cost linear. Products use einsum, since BLAS threads stall on a busy machine.
MOST_ROWS, MOST_LEADERS = 2500, 10


class Relations:
    """Quantities are known by their place in the list. Standard deviations relate to nothing."""

    def __init__(self, quantities: list[Quantity], measured: list[Measurement]) -> None:
        self._measured = measured
        self._related = np.array([quantity.statistic != "std" for quantity in quantities], bool)
        samples = [each.training_values[:: 1 + len(each.training_values) // MOST_ROWS] for each in measured]
        self._rows = np.array(samples, ndmin=2)[: len(samples)]
        self._counts = np.maximum((~np.isnan(self._rows)).sum(axis=1), 1)
        self._standard = np.zeros(self._rows.shape, np.float32)
        for place in np.flatnonzero(self._related):
            self._standard[place] = _standardised(samples[place] ** (1 / measured[place].root))
        # A subgroup's mean tells less about the whole table than a mean over all rows does.
        self._weight = np.sqrt(self._counts) / np.array([each.row_spread for each in measured])
        self._is_amount = self._related & np.array([each.scale.kind == "log" for each in measured], bool)
        self._before = np.where(self._is_amount, [each.before for each in measured], 1)
        self._unit = np.array([each.scale.unit for each in measured])
        self._correlations: dict[int, np.ndarray] = {}
        self._gains: dict[int, np.ndarray] = {}

    def correlations(self, places: np.ndarray) -> np.ndarray:
        products = np.einsum("ar,br->ab", self._standard[places], self._standard[places])
        return np.where(np.eye(len(places)), 1, (1 - SHRINKAGE) * products)

    def following(self, described: list[int], moves: np.ndarray) -> np.ndarray:
        """Two guesses at every quantity's move, if it goes along with the described ones.

        The first keeps the training data's correlations. The second is for totals, such as a case's
        duration or its number of events, which gain what their parts gain, whatever the correlation.
        """
        sizes = moves * self._weight
        leaders = sorted((at for at in described if self._related[at]), key=lambda at: -abs(sizes[at]))
        if not (leaders := leaders[:MOST_LEADERS]):
            return np.zeros((2, len(moves)))
        correlation = np.array([self._correlation_with(place) for place in leaders])
        effects = np.linalg.solve(correlation[:, leaders], sizes[leaders])
        correlated = np.einsum("l,lq->q", effects, correlation) / self._weight
        gain = np.sum([self._gain_from(place) for place in leaders], axis=0)
        as_total = np.log(np.maximum(1 + gain / self._before, 0.01)) / self._unit
        return np.array([correlated, np.where(gain == 0, correlated, as_total)])

    def _correlation_with(self, place: int) -> np.ndarray:
        if place not in self._correlations:
            correlation = (1 - SHRINKAGE) * np.einsum("qr,r->q", self._standard, self._standard[place])
            correlation[place] = 1
            self._correlations[place] = correlation
        return self._correlations[place]

    def _gain_from(self, part: int) -> np.ndarray:
        """What each mean gains if this one is a part of it, which it may be if it is never the larger."""
        if part not in self._gains:
            holds = self._is_amount & self._is_amount[part] & ~(self._rows[part] > self._rows).any(axis=1)
            reach = np.minimum(self._counts[part] / self._counts, 1)
            self._gains[part] = holds * reach * (self._measured[part].level - self._measured[part].before)
        return self._gains[part]


def _standardised(values: np.ndarray) -> np.ndarray:
    """The products of two such rows sum to their correlation."""
    present = ~np.isnan(values)
    centred = np.where(present, values - values[present].sum() / max(present.sum(), 1), 0)
    return centred / max(np.sqrt(np.square(centred).sum()), 1e-150)
