"""Gradient boosting."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from caseward.models.learners.protocol import Target
from caseward.models.learners.trees import Trees, tree_count
from caseward.process.model import ModelSettings

OBJECTIVES = {"binary": "binary", "regression": "l1", "multiclass": "multiclass"}
# Absolute error is learned in smaller steps than the others, so it needs more in all.
TOTAL_RATE = {"binary": 4, "regression": 6, "multiclass": 4}
MOST_PER_TREE, FEWEST_DRAWN = 0.5, 2_000
"""Each tree of a time-to-event fit sees a sample of the rows, which is quicker and learns no less."""


class Corrections(Trees):
    """Trees that add to the log odds in the last column. Where they find nothing, those stand."""

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return expit(self._booster.predict(matrix, raw_score=True, num_threads=1) + matrix[:, -1])[:, None]

    def contributions(self, matrix: np.ndarray, output: np.ndarray, topics: sparse.csr_array) -> np.ndarray:
        return super().contributions(matrix, output, topics) + matrix[:, -1:] * topics.toarray()[-1]

    def gains(self) -> np.ndarray:
        gains = super().gains()
        return np.append(gains[:-1], max(gains[-1], 1e-12))


def learn(matrix: np.ndarray, target: Target, settings: ModelSettings) -> Trees:
    if target.has_baseline:
        return _correct(matrix, target, settings)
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


def _correct(matrix: np.ndarray, target: Target, settings: ModelSettings) -> Corrections:
    """A case gives many rows and has one end, so a leaf needs many rows before it is believed."""
    # The trees' size and number follow the evidence, and what holds a leaf back follows the rows of one tree.
    evidence = max(round(len(matrix) / target.density), 1)
    trees = tree_count(settings, evidence)
    drawn = min(max(min(evidence, MOST_PER_TREE * len(matrix)), FEWEST_DRAWN), len(matrix))
    return Corrections.grown(
        matrix,
        target.values,
        settings.model_copy(update={"trees": trees}),
        target.weights,
        matrix[:, -1],
        objective="binary",
        num_leaves=settings.leaves or int(np.clip(np.sqrt(evidence) / 8, 16, 32)),
        learning_rate=settings.learning_rate or min(5 / trees, 0.5),
        lambda_l2=min(1 / 200, 30 / evidence) * drawn,
        min_data_in_leaf=max(round(min(1 / 100, 40 / evidence) * drawn), 1),
        extra_trees=True,
        bagging_fraction=drawn / len(matrix),
        bagging_freq=1,
        bin_construct_sample_cnt=5_000,
    )
