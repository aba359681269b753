"""A random forest. Trees fit squared error, so that a leaf holds a share or a mean, as in Breiman's."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from caseward.models.learners.protocol import Learned, Target
from caseward.models.learners.trees import Trees
from caseward.process.model import ModelSettings


@dataclass(frozen=True)
class Forests(Learned):
    texts: list[str]
    """A forest per output."""
    means: list[float]
    """Forests learn the difference from the mean, since a LightGBM tree with no split says 0."""

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        votes = np.hstack([forest.predict(matrix) for forest in self._forests]) + self.means
        if len(self.texts) == 1:
            return votes
        votes = np.maximum(votes, 1e-9)
        return votes / votes.sum(axis=1, keepdims=True)

    def contributions(self, matrix: np.ndarray, output: np.ndarray, topics: sparse.csr_array) -> np.ndarray:
        contributions = np.zeros((len(matrix), topics.shape[1]))
        for index in np.unique(output):
            rows = np.flatnonzero(output == index)
            contributions[rows] = self._forests[index].contributions(
                matrix[rows], np.zeros_like(rows), topics
            )
        return contributions

    def gains(self) -> np.ndarray:
        return np.sum([forest.gains() for forest in self._forests], axis=0)

    @cached_property
    def _forests(self) -> list[Trees]:
        return list(map(Trees, self.texts))


def learn(matrix: np.ndarray, target: Target, settings: ModelSettings) -> Forests:
    by_name = target.task == "multiclass"
    labels = [target.values == index for index in range(target.outputs)] if by_name else [target.values]
    own: dict[str, Any] = {
        "boosting": "rf",
        "bagging_fraction": 0.63,
        "bagging_freq": 1,
        "num_leaves": settings.leaves or 128,
    }
    texts = [Trees.grown(matrix, each - each.mean(), settings, target.weights, **own).text for each in labels]
    return Forests(texts, [float(each.mean()) for each in labels])
