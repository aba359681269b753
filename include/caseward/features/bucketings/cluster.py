"""A bucket per k-means cluster of the prefixes' activities."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from caseward.features.bucketings.buckets import Buckets
from caseward.features.feature import Feature


def divide(features: Sequence[Feature], matrix: np.ndarray, most: int) -> Buckets:
    from sklearn.cluster import KMeans

    columns = [index for index, feature in enumerate(features) if feature.column == "activity"]
    if not columns:
        return Buckets([], [[]])
    points, repeats = np.unique(matrix[:, columns], axis=0, return_counts=True)
    with threadpool_limits(1):
        clusters = KMeans(min(most, len(points)), random_state=0).fit(points, sample_weight=repeats)
    return Buckets(columns, clusters.cluster_centers_.tolist()).without_thin_ones(matrix)
