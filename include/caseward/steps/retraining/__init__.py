"""A retraining: select, train, evaluate, deploy. Each stage stores its result for the next."""

from caseward.steps.retraining.request import pending, request_by_hand
from caseward.steps.retraining.stages import deploy, evaluate, select, train

__all__ = ["deploy", "evaluate", "pending", "request_by_hand", "select", "train"]
