"""How prefixes are divided among several learners. A row belongs to the nearest of some centres."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from caseward.models.features.feature import Feature

FEWEST_ROWS = 100


@dataclass(frozen=True)
class Buckets:
    columns: list[int]
    centres: list[list[float]]

    def of(self, matrix: np.ndarray) -> np.ndarray:
        return cdist(matrix[:, self.columns], self.centres, "sqeuclidean").argmin(axis=1)

    def without_thin_ones(self, matrix: np.ndarray) -> "Buckets":
        """Rows of a bucket that is too small to learn from go to the nearest other one."""
        sizes = np.bincount(self.of(matrix), minlength=len(self.centres))
        kept = np.flatnonzero(sizes >= min(FEWEST_ROWS, int(sizes.max())))
        return Buckets(self.columns, [self.centres[index] for index in kept])


def zero(features: Sequence[Feature], matrix: np.ndarray, most: int) -> Buckets:
    """One bucket for all."""
    return Buckets([], [[]])


def prefix_length(features: Sequence[Feature], matrix: np.ndarray, most: int) -> Buckets:
    """A bucket per prefix length. Where there are more lengths than buckets, neighbours share one."""
    column = features.index(Feature("clock", value="events"))
    lengths = np.unique(matrix[:, column])
    if len(lengths) > most:
        lengths = np.unique(np.quantile(matrix[:, column], (np.arange(most) + 0.5) / most, method="lower"))
    return Buckets([column], [[float(length)] for length in lengths]).without_thin_ones(matrix)


def cluster(features: Sequence[Feature], matrix: np.ndarray, most: int) -> Buckets:
    """A bucket per k-means cluster of the prefixes' activities."""
    from sklearn.cluster import KMeans

    columns = [index for index, feature in enumerate(features) if feature.column == "activity"]
    if not columns:
        return Buckets([], [[]])
    points, repeats = np.unique(matrix[:, columns], axis=0, return_counts=True)
    with threadpool_limits(1):
        clusters = KMeans(min(most, len(points)), random_state=0).fit(points, sample_weight=repeats)
    return Buckets(columns, clusters.cluster_centers_.tolist()).without_thin_ones(matrix)


Bucketing = Callable[[Sequence[Feature], np.ndarray, int], Buckets]

BUCKETINGS: dict[str, Bucketing] = {
    "zero": zero,
    "prefix_length": prefix_length,
    "cluster": cluster,
}
