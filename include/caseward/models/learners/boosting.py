"""Gradient boosting."""

import numpy as np

from caseward.models.learners.protocol import Target
from caseward.models.learners.trees import Trees, tree_count
from caseward.process.model import ModelSettings

OBJECTIVES = {"binary": "binary", "regression": "l1", "multiclass": "multiclass"}
# Absolute error is learned in smaller steps than the others, so it needs more in all.
TOTAL_RATE = {"binary": 4, "regression": 6, "multiclass": 4}


def learn(matrix: np.ndarray, target: Target, settings: ModelSettings) -> Trees:
    return Trees.grown(
        matrix,
        target.values,
        settings,
        objective=OBJECTIVES[target.task],
        num_class=target.outputs,
        num_leaves=settings.leaves or int(np.clip(np.sqrt(len(matrix) / target.outputs) / 4, 16, 48)),
        learning_rate=settings.learning_rate
        or min(TOTAL_RATE[target.task] / tree_count(settings, len(matrix)), 0.5),
        lambda_l2=1 if target.task == "multiclass" else 0.1,
        # Prefixes of one case look alike, so the best cut is often one that picks out single cases.
        extra_trees=True,
    )
