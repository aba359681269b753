"""A score in words. It never stands without its baseline."""

from collections.abc import Mapping, Sequence
from typing import Any

from caseward.models.metrics import BASELINES
from caseward.targets.protocol import Task

SCORE_NAMES = {"binary": "F1", "regression": "mean error in days", "multiclass": "accuracy"}
LOSS_NAMES = {"binary": "Brier score", "regression": "mean error", "multiclass": "error rate"}
WORTH_HAVING = 0.01
"""A model that saves less of the baseline's loss than this adds nothing."""


def against_baseline(task: Task, scores: Mapping[str, Any]) -> str:
    """To follow the headline score. Empty for one that was stored without a baseline."""
    if scores.get("lift") is None:
        return ""
    words = f", against {scores['baseline']:.2f} for {BASELINES[task]} (lift {scores['lift']:+.2f})"
    if (saved := scores.get("saved")) is None:
        return words
    if saved < WORTH_HAVING:
        return f"{words}; the model adds nothing to the baseline"
    return f"{words}; it saves {saved:.0%} of the baseline's {LOSS_NAMES[task]}"


def of_versions(versions: Sequence[int]) -> str:
    first, last = min(versions), max(versions)
    return f"version {first}" if first == last else f"versions {first} to {last}"
