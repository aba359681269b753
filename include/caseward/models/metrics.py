"""How good predictions were, by the measures that suit the task."""

import numpy as np
import pandas as pd

from caseward.targets.protocol import Task

HEADLINE: dict[Task, str] = {"binary": "f1", "regression": "mae", "multiclass": "accuracy"}
LOWER_IS_BETTER = frozenset({"mae", "rmse", "brier"})


def metrics(task: Task, truth: np.ndarray, predictions: pd.DataFrame) -> dict[str, float]:
    """From known truths and the frame that `Model.predict` gives. An undefined measure is left out."""
    if not len(truth):
        return {}
    value, predicted = predictions["value"].to_numpy(float), predictions["predicted"].to_numpy()
    with np.errstate(all="ignore"):
        if task == "binary":
            found = _yes_no(np.asarray(truth) == 1, predicted.astype(bool), value)
        elif task == "regression":
            found = _number(np.asarray(truth, float), value, predictions)
        else:
            hits = np.asarray(truth, object) == predicted
            found = {"accuracy": hits.mean(), "brier": np.square(value - hits).mean()}
    return {name: float(score) for name, score in found.items() if np.isfinite(score)}


def losses(task: Task, truth: np.ndarray, predictions: pd.DataFrame) -> np.ndarray:
    """Per prediction: the squared error of a probability, a number's error, or 1 for a wrong name."""
    if task == "multiclass":
        return (np.asarray(truth, object) != predictions["predicted"].to_numpy(object)).astype(float)
    errors = predictions["value"].to_numpy(float) - np.asarray(truth, float)
    return np.square(errors) if task == "binary" else np.abs(errors)


def auc(yes: np.ndarray, value: np.ndarray) -> float:
    positives, negatives = value[yes], np.sort(value[~yes])
    if not (len(positives) and len(negatives)):
        return np.nan
    beaten = np.searchsorted(negatives, positives) + np.searchsorted(negatives, positives, "right")
    return float(beaten.mean() / 2 / len(negatives))


def _yes_no(yes: np.ndarray, predicted: np.ndarray, value: np.ndarray) -> dict[str, float]:
    caught = np.sum(yes & predicted)
    return {
        "f1": 2 * caught / (yes.sum() + predicted.sum()),
        "auc": auc(yes, value),
        "precision": caught / predicted.sum(),
        "recall": caught / yes.sum(),
        "accuracy": np.mean(yes == predicted),
        "brier": np.square(value - yes).mean(),
    }


def _number(truth: np.ndarray, value: np.ndarray, predictions: pd.DataFrame) -> dict[str, float]:
    low, high = predictions["low"].to_numpy(float), predictions["high"].to_numpy(float)
    error = np.abs(value - truth).mean()
    return {
        "mae": error,
        "rmse": np.sqrt(np.square(value - truth).mean()),
        "skill": 1 - error / np.abs(truth - np.median(truth)).mean(),
        "coverage": np.sum((low <= truth) & (truth <= high)) / np.isfinite(low).sum(),
    }
