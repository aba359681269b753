"""What every learner takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from caseward.indicators.protocol import Task
from caseward.process.model import ModelSettings


@dataclass(frozen=True)
class Target:
    task: Task
    values: np.ndarray
    """1 or 0, a number, or the index of a name. Not all the same."""
    outputs: int
    """The number of names; 1 for the other tasks."""


class Learned(ABC):
    """A dataclass whose fields are plain JSON."""

    @abstractmethod
    def predict(self, matrix: np.ndarray) -> np.ndarray:
        """Rows by outputs: the probability of yes, the number, or each name's probability."""

    @abstractmethod
    def pushes(self, matrix: np.ndarray, output: np.ndarray, topics: sparse.csr_array) -> np.ndarray:
        """Rows by topics: how far each topic's features raise the row's given output.

        `topics` is features by topics, and holds the weight with which a feature counts.
        """

    @abstractmethod
    def gains(self) -> np.ndarray:
        """Per feature, how much it is relied on. A feature with none is never read."""


Learner = Callable[[np.ndarray, Target, ModelSettings], Learned]
