"""Any scikit-learn estimator or pipeline. It is stored with skops, and only trusted types are loaded."""

import base64
import zipfile
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from threadpoolctl import ThreadpoolController

from caseward import user_code
from caseward.models.learners.protocol import Learned, Target
from caseward.process.model import ModelSettings
from caseward.user_code import UserCodeError, blamed_on

QUANTILES = (1 / 6, 1 / 2, 5 / 6)
"""A feature's usual values. Rows would serve as well, but would keep a forgotten case in the model."""
MOST_TOPICS, SAMPLED_ROWS, CELLS_AT_ONCE = 12, 100, 10_000_000


class UntrustedTypes(ValueError):
    pass


@dataclass(frozen=True)
class Estimator(Learned):
    path: str
    content: str
    """The skops file, in Base64."""
    task: str
    outputs: int
    usual: list[list[float]]
    """`QUANTILES` by features."""
    importance: list[float]

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        # Under a scheduler the other cores are busy, and OpenMP's threads would wait for each other.
        with blamed_on(self.path), self._threads.limit(limits=1):
            return _outputs(self._fitted, _filled(self._fitted, matrix, self.usual), self.task, self.outputs)

    def contributions(self, matrix: np.ndarray, output: np.ndarray, topics: sparse.csr_array) -> np.ndarray:
        """By occlusion: how far the output falls when one of the main topics has its usual values instead."""
        weights = topics.toarray()
        main = np.argsort(-(self.gains() @ weights), kind="stable")[:MOST_TOPICS]
        # The first mask hides nothing.
        masks = np.vstack([np.zeros(len(weights), bool), np.repeat(weights.T[main] > 0, len(QUANTILES), 0)])
        values = np.array([self.usual[0], *self.usual * len(main)], np.float32)
        found, step = np.zeros((len(matrix), topics.shape[1])), max(CELLS_AT_ONCE // masks.size, 1)
        for first in range(0, len(matrix), step):
            rows = np.arange(first, min(first + step, len(matrix)))
            variants = np.where(masks, values, matrix[rows, None]).reshape(-1, matrix.shape[1])
            answers = self.predict(variants).reshape(len(rows), len(masks), -1)[rows - first, :, output[rows]]
            falls = answers[:, :1] - answers[:, 1:].reshape(len(rows), len(main), -1).mean(axis=2)
            found[np.ix_(rows, main)] = falls * weights.max(axis=0)[main]
        return found

    def gains(self) -> np.ndarray:
        _ = (
            self._fitted
        )  # A fit is tried by its gains when it is read, and one that cannot load must fail then.
        return np.maximum(self.importance, 1e-12)  # Any feature may be read.

    @cached_property
    def _threads(self) -> ThreadpoolController:
        return ThreadpoolController()

    @cached_property
    def _fitted(self) -> Any:
        import skops.io

        try:
            content = base64.b64decode(self.content)
            types = skops.io.get_untrusted_types(data=content)
        except zipfile.BadZipFile as error:
            raise ValueError("its estimator is damaged") from error
        if unknown := [each for each in types if not user_code.is_trusted(*each.rpartition(".")[::2])]:
            names = ", ".join(":".join(each.rpartition(".")[::2]) for each in unknown)
            raise UntrustedTypes(f"it holds {names}; if you trust that, list it under model.trusted")
        for each in types:
            user_code.load(":".join(each.rpartition(".")[::2]))
        with blamed_on(self.path):
            return skops.io.loads(content, trusted=types)


def learn(matrix: np.ndarray, target: Target, settings: ModelSettings) -> Estimator:
    import skops.io

    path = settings.estimator or ""
    usual = (
        pd.DataFrame(matrix).quantile(list(QUANTILES), interpolation="nearest").fillna(0).to_numpy().tolist()
    )
    labels = target.values if target.task == "regression" else target.values.astype(int)
    with blamed_on(path):
        estimator = _made(path, settings.parameters, target)
        with ThreadpoolController().limit(limits=settings.threads):
            estimator.fit(_filled(estimator, matrix, usual), labels)
        stored = skops.io.dumps(estimator, compression=zipfile.ZIP_DEFLATED)
    learned = Estimator(path, base64.b64encode(stored).decode(), target.task, target.outputs, usual, [])
    try:
        learned.gains()
    except UntrustedTypes as error:
        raise UserCodeError(f"{path} cannot be stored: {error}") from None
    learned.importance.extend(_importance(learned, matrix))
    return learned


def _made(path: str, parameters: dict[str, Any], target: Target) -> Any:
    """From a class, a function that makes one, or an instance."""
    from sklearn.base import clone, is_classifier

    given = user_code.load(path)
    estimator = given(**parameters) if callable(given) else clone(given).set_params(**parameters)
    if is_classifier(estimator) == (target.task == "regression"):
        raise UserCodeError(
            f"{path}: this target needs a {'regressor' if is_classifier(estimator) else 'classifier'}"
        )
    seeds = {
        name: 0
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    }
    return estimator.set_params(**seeds)


def _filled(estimator: Any, matrix: np.ndarray, usual: list[list[float]]) -> np.ndarray:
    """With the median for a missing value, unless the estimator takes those."""
    from sklearn.utils import get_tags

    if get_tags(estimator).input_tags.allow_nan:
        return matrix.astype(float)
    return np.where(np.isnan(matrix), np.array(usual[len(usual) // 2]), matrix)


def _outputs(estimator: Any, matrix: np.ndarray, task: str, outputs: int) -> np.ndarray:
    if task == "regression":
        found = np.reshape(estimator.predict(matrix), (len(matrix), 1))
    else:
        if hasattr(estimator, "predict_proba"):
            chances = estimator.predict_proba(matrix)
        else:  # Calibration makes probabilities of these.
            margins = estimator.decision_function(matrix)
            chances = softmax(np.c_[np.zeros(len(matrix)), margins] if margins.ndim == 1 else margins, axis=1)
        found = np.zeros((len(matrix), max(outputs, 2)))
        found[:, estimator.classes_] = chances
        found = found[:, 1:] if task == "binary" else found
    if not np.isfinite(found).all():
        raise ValueError("it predicted something that is not a finite number")
    return found


def _importance(learned: Estimator, matrix: np.ndarray) -> list[float]:
    """The mean squared change in its outputs when a feature is shuffled."""
    random = np.random.default_rng(0)
    sample = matrix[random.permutation(len(matrix))[:SAMPLED_ROWS]]
    plain, other, found = learned.predict(sample), random.permutation(sample), []
    for masks in np.array_split(
        np.eye(matrix.shape[1], dtype=bool), 1 + sample.size * len(sample.T) // CELLS_AT_ONCE
    ):
        variants = np.where(masks[:, None], other, sample).reshape(-1, matrix.shape[1])
        changes = learned.predict(variants).reshape(len(masks), *plain.shape) - plain
        found += np.square(changes).mean(axis=(1, 2)).tolist()
    return found
