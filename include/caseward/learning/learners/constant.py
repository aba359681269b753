"""What is learned from rows that all have the same label."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from caseward.learning.learners.protocol import Learned


@dataclass(frozen=True)
class Constant(Learned):
    outputs: list[float]
    width: int

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return np.tile(self.outputs, (len(matrix), 1))

    def pushes(self, matrix: np.ndarray, output: np.ndarray, topics: sparse.csr_array) -> np.ndarray:
        return np.zeros((len(matrix), topics.shape[1]))

    def gains(self) -> np.ndarray:
        return np.zeros(self.width)
