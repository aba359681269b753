"""How prefixes are divided among several learners."""

from collections.abc import Callable, Sequence

import numpy as np

from caseward.features.bucketings import cluster, prefix_length, zero
from caseward.features.bucketings.buckets import Buckets
from caseward.features.feature import Feature

Bucketing = Callable[[Sequence[Feature], np.ndarray, int], Buckets]

BUCKETINGS: dict[str, Bucketing] = {
    "zero": zero.divide,
    "prefix_length": prefix_length.divide,
    "cluster": cluster.divide,
}
