"""A small logistic regression with a Gaussian prior."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit


def log_odds(probability: np.ndarray) -> np.ndarray:
    return logit(np.clip(probability, 1e-4, 1 - 1e-4))


def fit_logistic(
    terms: np.ndarray,
    hits: np.ndarray,
    weight: float,
    mean: np.ndarray,
    precision: np.ndarray,
    offset: np.ndarray | float = 0,
) -> np.ndarray:
    """The likeliest coefficient of each row of `terms`.

    scikit-learn's shrinks towards 0, which says that a model knows nothing. This one, towards `mean`.
    """
    signs = np.where(hits, 1, -1)

    def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
        margins, pull = signs * (line @ terms + offset), precision @ (line - mean)
        loss = pull @ (line - mean) / 2 - weight * log_expit(margins).sum()
        return loss, pull - weight * terms @ (signs * expit(-margins))

    return minimize(loss_and_gradient, mean, jac=True).x
