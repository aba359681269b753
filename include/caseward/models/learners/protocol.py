"""What every learner takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from caseward.process.model import ModelSettings
from caseward.targets.protocol import Task


@dataclass(frozen=True)
class Target:
    task: Task
    values: np.ndarray
    """1 or 0, a number, or the index of a name. Not all the same."""
    outputs: int
    """The number of names; 1 for the other tasks."""
    weights: np.ndarray | None = None
    """How much each row counts. A learner may ignore them."""
    has_baseline: bool = False
    """Whether the last column holds log odds that a learner may start from."""
    density: float = 1
    """How many times the usual rows there are. More rows of the same cases are no more evidence."""

    def __getitem__(self, rows: np.ndarray | slice) -> "Target":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=self.values[rows], weights=weights)


class Learned(ABC):
    """A dataclass whose fields are plain JSON."""

    @abstractmethod
    def predict(self, matrix: np.ndarray) -> np.ndarray:
        """Rows by outputs: the probability of yes, the number, or each name's probability."""

    @abstractmethod
    def contributions(self, matrix: np.ndarray, output: np.ndarray, topics: sparse.csr_array) -> np.ndarray:
        """Rows by topics: how far each topic's features raise the row's given output.

        `topics` is features by topics, and holds the weight with which a feature counts.
        """

    @abstractmethod
    def gains(self) -> np.ndarray:
        """Per feature, how much it is relied on. A feature with none is never read."""


Learner = Callable[[np.ndarray, Target, ModelSettings], Learned]


@dataclass(frozen=True)
class Constant(Learned):
    """What is learned from rows that all have the same label."""

    outputs: list[float]
    width: int

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        return np.tile(self.outputs, (len(matrix), 1))

    def contributions(self, matrix: np.ndarray, output: np.ndarray, topics: sparse.csr_array) -> np.ndarray:
        return np.zeros((len(matrix), topics.shape[1]))

    def gains(self) -> np.ndarray:
        return np.zeros(self.width)
