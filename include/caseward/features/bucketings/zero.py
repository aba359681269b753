"""One bucket for all."""

from collections.abc import Sequence

import numpy as np

from caseward.features.bucketings.buckets import Buckets
from caseward.features.feature import Feature


def divide(features: Sequence[Feature], matrix: np.ndarray, most: int) -> Buckets:
    return Buckets([], [[]])
