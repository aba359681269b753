"""The triggers, by their names in the process file."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from caseward.monitoring.situation import Situation
from caseward.monitoring.triggers import accuracy, drift, periodic
from caseward.monitoring.verdict import Verdict
from caseward.process.triggers import Triggers

Trigger = Callable[[Any, Situation], Verdict]
"""Takes its own block of settings, and the situation."""

TRIGGERS: dict[str, Trigger] = {"periodic": periodic.check, "accuracy": accuracy.check, "drift": drift.check}


def check_all(triggers: Triggers, situation: Situation) -> list[Verdict]:
    verdicts = (TRIGGERS[name](settings, situation) for name, settings in triggers.listed.items())
    return [_until_caught_up(verdict, situation) for verdict in verdicts]


def _until_caught_up(verdict: Verdict, situation: Situation) -> Verdict:
    """A model that has learned half of a change no longer stands out in a test, and is still half wrong."""
    change, lineage = situation.changes.get(verdict.trigger), situation.lineage
    if verdict.fired or change is None or not lineage.updates_since(change) or lineage.caught_up(change):
        return verdict
    return replace(verdict, state="fired", summary=f"still catching up with the change of {change:%Y-%m-%d}")
