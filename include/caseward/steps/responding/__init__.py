"""From a drift to its scenario, and from the scenario to a response."""

from caseward.steps.responding.actions import carry_out
from caseward.steps.responding.approval import answer, ask, asked_in, time_out
from caseward.steps.responding.identification import identify_scenarios
from caseward.steps.responding.undoing import undo
from caseward.steps.responding.verdicts import confirm, reject

__all__ = [
    "answer",
    "ask",
    "asked_in",
    "carry_out",
    "confirm",
    "identify_scenarios",
    "reject",
    "time_out",
    "undo",
]
