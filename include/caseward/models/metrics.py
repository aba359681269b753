"""How good predictions were, by the measures that suit the task."""

import numpy as np
import pandas as pd
from sklearn import metrics as sk

from caseward.targets.protocol import Task

HEADLINE: dict[Task, str] = {"binary": "f1", "regression": "mae", "multiclass": "accuracy"}
BASELINES: dict[Task, str] = {
    "binary": "always saying yes",
    "regression": "a guess that knows at most the age",
    "multiclass": "always the commonest name",
}
LOWER_IS_BETTER = frozenset({"mae", "rmse", "brier"})


def metrics(task: Task, truth: np.ndarray, predictions: pd.DataFrame) -> dict[str, float]:
    """From known truths and the frame that `Model.predict` gives. An undefined measure is left out."""
    if not len(truth):
        return {}
    measures = {"binary": _binary, "regression": _regression, "multiclass": _multiclass}[task]
    found = measures(np.asarray(truth), predictions["value"].to_numpy(float), predictions)
    return {name: float(score) for name, score in found.items() if np.isfinite(score)}


def baseline_of(task: Task, truth: np.ndarray, predictions: pd.DataFrame) -> pd.DataFrame:
    """What can be said without a model: the predictions' own `baseline`, or else the best constant."""
    if task == "multiclass":
        shares = pd.Series(truth).value_counts(normalize=True)
        return pd.DataFrame({"value": shares.max(), "predicted": shares.idxmax()}, range(len(truth)))
    constant = np.mean(truth) if task == "binary" else np.median(truth)
    value = np.nan_to_num(np.broadcast_to(predictions.get("baseline", np.nan), len(truth)), nan=constant)
    said = True if task == "binary" else value
    return pd.DataFrame({"value": value, "predicted": said, "low": np.nan, "high": np.nan})


def with_baseline(task: Task, truth: np.ndarray, predictions: pd.DataFrame) -> dict[str, float]:
    """`metrics`, with the headline's `baseline` and `lift`, and the share of the baseline's loss `saved`."""
    found = metrics(task, truth, predictions)
    if not found:
        return found
    plain = baseline_of(task, truth, predictions)
    ours, theirs = (float(losses(task, truth, each).mean()) for each in (predictions, plain))
    yes = float(np.mean(truth)) if task == "binary" else 0
    found["baseline"] = {"binary": 2 * yes / (1 + yes), "regression": theirs, "multiclass": 1 - theirs}[task]
    if HEADLINE[task] in found:
        found["lift"] = lift(task, found[HEADLINE[task]], found["baseline"])
    return found | ({"saved": 1 - ours / theirs} if theirs else {})


def lift(task: Task, score: float, baseline: float) -> float:
    """By how much the headline score is better."""
    return baseline - score if task == "regression" else score - baseline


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
