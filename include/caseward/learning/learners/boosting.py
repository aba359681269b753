"""Gradient boosting."""

import numpy as np

from caseward.learning.learners.protocol import Target
from caseward.learning.learners.trees import Trees
from caseward.process.model import ModelSettings

OBJECTIVES = {"yes_no": "binary", "number": "l1", "category": "multiclass"}


def learn(matrix: np.ndarray, target: Target, settings: ModelSettings) -> Trees:
    return Trees.grown(
        matrix,
        target.values,
        settings,
        objective=OBJECTIVES[target.task],
        num_class=target.outputs,
        num_leaves=settings.leaves or 24,
        learning_rate=settings.learning_rate,
        lambda_l2=1 if target.task == "category" else 0.1,
        # Prefixes of one case look alike, so the best cut is often one that picks out single cases.
        extra_trees=True,
    )
