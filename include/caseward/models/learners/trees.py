"""LightGBM's trees, kept as its own text format."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import lightgbm
import numpy as np
from scipy import sparse

from caseward.models.features.column import rows_between
from caseward.models.learners.protocol import Learned
from caseward.process.model import ModelSettings


def tree_count(settings: ModelSettings, rows: int) -> int:
    return settings.trees or max(round(1.9 * rows ** (1 / 3)), 30)


@dataclass(frozen=True)
class Trees(Learned):
    text: str

    @classmethod
    def grown(
        cls,
        matrix: np.ndarray,
        labels: np.ndarray,
        settings: ModelSettings,
        weights: np.ndarray | None = None,
        start: np.ndarray | None = None,
        **own: Any,
    ) -> Self:
        parameters = {
            "num_threads": settings.threads,
            "deterministic": True,
            "force_col_wise": True,
            "seed": 0,
            "verbosity": -1,
            "max_bin": 63,
            "feature_fraction_bynode": settings.feature_share,
            "min_data_in_leaf": int(np.clip(len(labels) // 20, 1, 5)),
        } | own
        booster = lightgbm.train(
            parameters,
            lightgbm.Dataset(matrix, labels, weight=weights, init_score=start),
            tree_count(settings, len(labels)),
            keep_training_booster=True,
        )
        return cls(booster.model_to_string())

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return np.reshape(self._booster.predict(matrix, num_threads=1), (len(matrix), -1))

    def contributions(self, matrix: np.ndarray, output: np.ndarray, topics: sparse.csr_array) -> np.ndarray:
        """Credits each split on a row's path with the change in value that it made (Saabas's method).

        LightGBM's `pred_contrib` (TreeSHAP) takes 22 s for 20,000 road traffic fines, and this 0.2 s.
        """
        paths, first_leaf = self._paths
        leaves = np.reshape(self._booster.predict(matrix, pred_leaf=True, num_threads=1), (len(matrix), -1))
        rounds = (leaves + first_leaf).reshape(len(matrix), -1, self._booster.num_model_per_iteration())
        reached = rounds[np.arange(len(matrix)), :, output]
        if len(matrix) == 1:  # One case is common in the service, and SciPy's overhead would be most of it.
            starts, lengths = paths.indptr[reached[0]], np.diff(paths.indptr)[reached[0]]
            cells = rows_between(starts, starts + lengths - 1)
            credits = np.bincount(paths.indices[cells], paths.data[cells], paths.shape[1])
            return credits[None] @ topics.toarray()
        row_starts = np.arange(len(matrix) + 1, dtype=np.int32) * reached.shape[1]
        shape = (len(matrix), paths.shape[0])
        reaches = sparse.csr_array((np.ones(reached.size, np.float32), reached.ravel(), row_starts), shape)
        return reaches @ (paths @ topics).toarray()

    def gains(self) -> np.ndarray:
        gains = self._booster.feature_importance("gain")
        return np.where(self._booster.feature_importance("split") > 0, np.maximum(gains, 1e-12), 0)

    @cached_property
    def _booster(self) -> lightgbm.Booster:
        return lightgbm.Booster(model_str=self.text)

    @cached_property
    def _paths(self) -> tuple[sparse.csr_array, np.ndarray]:
        """Per leaf of any tree, each feature's credit; and where each tree's leaves begin."""
        trees = self._booster.dump_model()["tree_info"]
        first_leaf = np.cumsum([0, *(tree["num_leaves"] for tree in trees)], dtype=np.int32)
        credits: list[tuple[float, int, int]] = []

        def visit(node: dict[str, Any], first: int) -> tuple[list[int], float, float]:
            """The leaves under a node, their mean value, and their training rows."""
            if "split_feature" not in node:
                leaf = first + node.get("leaf_index", 0)
                return [leaf], node["leaf_value"], max(node.get("leaf_count", 1), 1)
            children = [visit(node["left_child"], first), visit(node["right_child"], first)]
            rows = sum(count for _, _, count in children)
            mean = sum(value * count for _, value, count in children) / rows
            for leaves, value, _ in children:
                credits.extend((value - mean, leaf, node["split_feature"]) for leaf in leaves)
            return children[0][0] + children[1][0], mean, rows

        for tree, first in zip(trees, first_leaf.tolist(), strict=False):
            visit(tree["tree_structure"], first)
        values, leaves, features = np.reshape(credits, (-1, 3)).T
        shape = (first_leaf[-1], self._booster.num_feature())
        places = leaves.astype(int), features.astype(int)
        return sparse.csr_array((values, places), shape, np.float32), first_leaf[:-1]
