"""Every bucketing ends in the same thing: a row belongs to the nearest of some centres."""

from dataclasses import dataclass

import numpy as np

FEWEST_ROWS = 100


@dataclass(frozen=True)
class Buckets:
    columns: list[int]
    centres: list[list[float]]

    def of(self, matrix: np.ndarray) -> np.ndarray:
        points = matrix[:, self.columns].astype(float, order="C")
        return np.argmin([np.square(points - centre).sum(axis=1) for centre in self.centres], axis=0)

    def without_thin_ones(self, matrix: np.ndarray) -> "Buckets":
        """Rows of a bucket that is too small to learn from go to the nearest other one."""
        sizes = np.bincount(self.of(matrix), minlength=len(self.centres))
        kept = np.flatnonzero(sizes >= min(FEWEST_ROWS, int(sizes.max())))
        return Buckets(self.columns, [self.centres[index] for index in kept])
