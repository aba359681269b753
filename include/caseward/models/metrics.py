"""How good predictions were, by the measures that suit the task."""

import numpy as np
import pandas as pd
from sklearn import metrics as sk

from caseward.targets.protocol import Task

HEADLINE: dict[Task, str] = {"binary": "f1", "regression": "mae", "multiclass": "accuracy"}
LOWER_IS_BETTER = frozenset({"mae", "rmse", "brier"})


def metrics(task: Task, truth: np.ndarray, predictions: pd.DataFrame) -> dict[str, float]:
    """From known truths and the frame that `Model.predict` gives. An undefined measure is left out."""
    if not len(truth):
        return {}
    measures = {"binary": _binary, "regression": _regression, "multiclass": _multiclass}[task]
    found = measures(np.asarray(truth), predictions["value"].to_numpy(float), predictions)
    return {name: float(score) for name, score in found.items() if np.isfinite(score)}


def losses(task: Task, truth: np.ndarray, predictions: pd.DataFrame) -> np.ndarray:
    """Per prediction: the squared error of a probability, a number's error, or 1 for a wrong name."""
    if task == "multiclass":
        return (np.asarray(truth, object) != predictions["predicted"].to_numpy(object)).astype(float)
    errors = predictions["value"].to_numpy(float) - np.asarray(truth, float)
    return np.square(errors) if task == "binary" else np.abs(errors)


def _binary(truth: np.ndarray, value: np.ndarray, predictions: pd.DataFrame) -> dict[str, float]:
    yes, said = truth == 1, predictions["predicted"].to_numpy(bool)
    precision, recall, f1, _ = sk.precision_recall_fscore_support(
        yes, said, average="binary", zero_division=np.nan
    )
    return {
        "f1": f1,
        "auc": sk.roc_auc_score(yes, value) if yes.any() and not yes.all() else np.nan,
        "precision": precision,
        "recall": recall,
        "accuracy": np.mean(yes == said),
        "brier": losses("binary", truth, predictions).mean(),
    }


def _regression(truth: np.ndarray, value: np.ndarray, predictions: pd.DataFrame) -> dict[str, float]:
    low, high = predictions["low"].to_numpy(float), predictions["high"].to_numpy(float)
    inside = ((low <= truth) & (truth <= high))[np.isfinite(low)]
    return {
        "mae": sk.mean_absolute_error(truth, value),
        "rmse": sk.root_mean_squared_error(truth, value),
        "skill": sk.d2_absolute_error_score(truth, value) if np.ptp(truth) else np.nan,
        "coverage": inside.mean() if len(inside) else np.nan,
    }


def _multiclass(truth: np.ndarray, value: np.ndarray, predictions: pd.DataFrame) -> dict[str, float]:
    hits = 1 - losses("multiclass", truth, predictions)
    return {"accuracy": hits.mean(), "brier": np.square(value - hits).mean()}
