"""What fits say about a set of prefixes. Features and answers are shared by all who ask."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from caseward.cases.history import History, Prefixes
from caseward.models.features.encoder import FEW_ROWS, Encoder
from caseward.models.features.feature import Feature
from caseward.models.fit import Fit
from caseward.process import Process

ROWS_AT_ONCE = 20_000


class Votes:
    def __init__(self, process: Process, history: History, prefixes: Prefixes) -> None:
        self.process, self.history, self.prefixes = process, history, prefixes
        self._cast: dict[Fit, np.ndarray] = {}
        self._kept = Encoder(process, history, prefixes) if len(prefixes) <= FEW_ROWS else None

    def of(self, fits: list[Fit]) -> list[np.ndarray]:
        """Per fit, prefixes by outputs."""
        new = [fit for fit in dict.fromkeys(fits) if fit not in self._cast]
        if new:
            cast = {fit: np.empty((len(self.prefixes), fit.outputs)) for fit in new}
            for rows, encoder in self.in_parts(new):
                for fit in new:
                    cast[fit][rows] = fit.predict(encoder)
            self._cast |= cast
        return [self._cast[fit] for fit in fits]

    def encoder(self) -> Encoder:
        """Of all the prefixes."""
        return self._kept or Encoder(self.process, self.history, self.prefixes)

    def in_parts(self, fits: Iterable[Fit]) -> Iterator[tuple[slice, Encoder]]:
        """Encodes a bounded number of prefixes at a time."""
        features = _features_of(tuple(fits))
        for first in range(0, len(self.prefixes), ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            encoder = self._kept or Encoder(self.process, self.history, self.prefixes[rows])
            encoder.prepare(features)
            yield rows, encoder


@lru_cache(maxsize=16)
def _features_of(fits: tuple[Fit, ...]) -> list[Feature]:
    return list(dict.fromkeys(fit.features[index] for fit in fits for index in fit.used))
