"""How a model is learned."""

from typing import Literal

from caseward.process.settings import Settings


class ModelSettings(Settings):
    learner: Literal["boosting"] = "boosting"
    """The learning algorithm."""
