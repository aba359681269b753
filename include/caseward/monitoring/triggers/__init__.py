"""The triggers, by their names in the process file."""

from collections.abc import Callable
from typing import Any

from caseward.monitoring.situation import Situation
from caseward.monitoring.triggers import periodic
from caseward.monitoring.verdict import Verdict
from caseward.process.triggers import Triggers

Trigger = Callable[[Any, Situation], Verdict]
"""Takes its own block of settings, and the situation."""

TRIGGERS: dict[str, Trigger] = {"periodic": periodic.check}


def check_all(triggers: Triggers, situation: Situation) -> list[Verdict]:
    return [TRIGGERS[name](settings, situation) for name, settings in triggers if settings is not None]
