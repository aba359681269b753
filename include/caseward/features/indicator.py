"""An indicator remembers its passes over a history, so all work on that history shares one."""

from weakref import WeakKeyDictionary

from caseward.cases.history import History
from caseward.indicators import indicator_for
from caseward.indicators.protocol import Indicator
from caseward.process import Process

_indicators: WeakKeyDictionary[History, dict[str, Indicator]] = WeakKeyDictionary()


def indicator_on(history: History, process: Process) -> Indicator:
    known = _indicators.setdefault(history, {})
    if (key := process.model_dump_json(include={"predict", "complete", "columns"})) not in known:
        known[key] = indicator_for(process)
    return known[key]
