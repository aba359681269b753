"""What is predicted, and when its value becomes certain."""

from collections.abc import Callable

from caseward.indicators.activity import ActivityIndicator
from caseward.indicators.attribute import AttributeIndicator
from caseward.indicators.duration import DurationIndicator
from caseward.indicators.next_activity import NextActivityIndicator
from caseward.indicators.protocol import Indicator
from caseward.indicators.remaining_time import RemainingTimeIndicator
from caseward.indicators.rule import RuleIndicator
from caseward.process import Process

INDICATORS: dict[str, Callable[..., Indicator]] = {
    "duration": DurationIndicator,
    "rule": RuleIndicator,
    "activity": ActivityIndicator,
    "attribute": AttributeIndicator,
    "remaining_time": RemainingTimeIndicator,
    "next_activity": NextActivityIndicator,
}
"""By their keys under `predict`. Each is made from that key's settings and the process."""


def indicator_for(process: Process) -> Indicator:
    kind = process.predict.kind
    return INDICATORS[kind](getattr(process.predict, kind), process)
