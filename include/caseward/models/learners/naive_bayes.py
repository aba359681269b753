"""Naive Bayes on whether each feature is above its median. A number is learned as its deciles."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax

from caseward.models.learners.protocol import Learned, Target
from caseward.process.model import ModelSettings


@dataclass(frozen=True)
class NaiveBayes(Learned):
    medians: list[float]
    shares_above: list[float]
    weights: list[list[float]]
    """Features by classes."""
    biases: list[float]
    worth: list[list[float]]
    """Classes by outputs."""

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        evidence = self._above(matrix) @ np.array(self.weights) + self.biases
        return softmax(evidence, axis=1) @ np.array(self.worth)

    def contributions(self, matrix: np.ndarray, output: np.ndarray, topics: sparse.csr_array) -> np.ndarray:
        slopes = np.array(self.weights) @ (self.worth - np.mean(self.worth, axis=0))
        return (self._above(matrix) - np.array(self.shares_above)) * slopes.T[output] @ topics

    def gains(self) -> np.ndarray:
        shares = np.array(self.shares_above)
        return np.var(self.weights, axis=1) * shares * (1 - shares)

    def _above(self, matrix: np.ndarray) -> np.ndarray:
        return matrix > np.array(self.medians)


def learn(matrix: np.ndarray, target: Target, settings: ModelSettings) -> NaiveBayes:
    from sklearn.naive_bayes import BernoulliNB

    if target.task == "regression":
        deciles = np.quantile(target.values, np.arange(1, 10) / 10)
        classes = np.searchsorted(deciles, target.values)
        worth = pd.Series(target.values).groupby(classes).median().to_numpy()[:, None]
    else:
        classes = target.values.astype(int)
        present = np.unique(classes)
        worth = present[:, None] if target.task == "binary" else np.eye(target.outputs)[present]

    frame = pd.DataFrame(matrix)
    medians = frame.median().fillna(0).to_numpy(float)
    # Where most rows have the largest value, "above" has to mean "at" to tell rows apart.
    medians = np.where(medians == frame.max().to_numpy(), np.nextafter(medians, -np.inf), medians)
    above = matrix > medians
    varies = above.any(axis=0) & ~above.all(axis=0)
    fitted = BernoulliNB(alpha=settings.smoothing, binarize=None).fit(above.astype(np.float32), classes)
    log_yes = fitted.feature_log_prob_ * varies
    log_no = np.log1p(-np.exp(fitted.feature_log_prob_)) * varies
    return NaiveBayes(
        medians.tolist(),
        above.mean(axis=0).tolist(),
        (log_yes - log_no).T.tolist(),
        (fitted.class_log_prior_ + log_no.sum(axis=1)).tolist(),
        worth.astype(float).tolist(),
    )
