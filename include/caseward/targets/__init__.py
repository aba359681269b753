"""What is predicted, and when its value becomes certain."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from caseward import user_code
from caseward.cases.history import History
from caseward.process import Process
from caseward.targets.by_events import ActivityIndicator, AttributeIndicator, RuleIndicator
from caseward.targets.duration import DurationIndicator
from caseward.targets.protocol import Indicator, TimedIndicator
from caseward.targets.suffix import NextActivityIndicator, RemainingTimeIndicator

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
    if code := process.predict.custom:
        return user_code.instance_of(Indicator, code.use, code.parameters, process)
    kind = process.predict.kind
    return INDICATORS[kind](getattr(process.predict, kind), process)


_indicators: WeakKeyDictionary[History, dict[str, Indicator]] = WeakKeyDictionary()


def indicator_on(history: History, process: Process) -> Indicator:
    known = _indicators.setdefault(history, {})
    if (key := process.model_dump_json(include={"predict", "complete", "columns"})) not in known:
        known[key] = indicator_for(process)
    return known[key]


def timed_on(history: History, process: Process) -> TimedIndicator:
    """For a process that predicts `duration` or `remaining_time`."""
    indicator = indicator_on(history, process)
    assert isinstance(indicator, TimedIndicator)
    return indicator
