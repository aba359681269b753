"""Narrows the features to those that say most about the labels: quicker to learn from, and no worse."""

import numpy as np
import pandas as pd

from caseward.models.features.encoder import Encoder
from caseward.models.features.feature import Feature
from caseward.models.learners.protocol import Target

MOST_ROWS = 10_000
RIDGE = 0.1


def most_telling(
    features: tuple[Feature, ...], training: Encoder, target: Target, width: int
) -> tuple[Feature, ...]:
    """Half by correlation with the labels, and half by correlation with what that half leaves unexplained.

    Without the second half, the many features that tell one story would crowd out all others.
    """
    from sklearn.linear_model import ridge_regression

    if len(features) <= width:
        return features
    rows = np.sort(np.random.default_rng(0).permutation(len(target.values))[:MOST_ROWS])
    if len(rows) < len(target.values):
        training = Encoder(training.process, training.history, training.prefixes[rows])
    matrix, labels = _standardised(training.matrix(features)), _standardised(_as_columns(target, rows))

    chosen = np.array([not feature.column for feature in features])  # the clock and the indicator always stay
    if chosen.sum() > width // 2:  # In a narrow row, the queue of all cases must earn its place.
        chosen &= [feature.kind != "load" for feature in features]

    def choose(size: int, by: np.ndarray) -> None:
        correlations = np.where(chosen, np.inf, np.abs(matrix.T @ by).max(axis=1))
        chosen[np.argsort(-correlations, kind="stable")[:size]] = True

    choose(width // 2, labels)
    weights = ridge_regression(matrix[:, chosen], labels, RIDGE, check_input=False)
    choose(width, labels - matrix[:, chosen] @ np.atleast_2d(weights).T)
    return tuple(feature for feature, kept in zip(features, chosen, strict=True) if kept)


def _as_columns(target: Target, rows: np.ndarray) -> np.ndarray:
    if target.task == "multiclass":
        return np.eye(target.outputs, dtype=np.float32)[target.values[rows]]
    return pd.DataFrame(target.values[rows]).rank().to_numpy(np.float32, copy=True)


def _standardised(matrix: np.ndarray) -> np.ndarray:
    """In place: each column around zero and of length one, with a missing value taken as zero."""
    means = matrix.mean(axis=0)
    for column in np.flatnonzero(~(np.abs(means) < 1e6)):
        values = np.nan_to_num(matrix[:, column])
        matrix[:, column] = values / max(np.abs(values).max(), 1)
        means[column] = matrix[:, column].mean()
    matrix -= means
    matrix /= np.maximum(np.sqrt(np.einsum("ij,ij->j", matrix, matrix)), 1e-3)
    return matrix
