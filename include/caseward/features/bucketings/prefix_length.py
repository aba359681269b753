"""A bucket per prefix length. Where there are more lengths than buckets, neighbours share one."""

from collections.abc import Sequence

import numpy as np

from caseward.features.bucketings.buckets import Buckets
from caseward.features.feature import Feature


def divide(features: Sequence[Feature], matrix: np.ndarray, most: int) -> Buckets:
    column = features.index(Feature("clock", value="events"))
    lengths = np.unique(matrix[:, column])
    if len(lengths) > most:
        lengths = np.unique(np.quantile(matrix[:, column], (np.arange(most) + 0.5) / most, method="lower"))
    return Buckets([column], [[float(length)] for length in lengths]).without_thin_ones(matrix)
