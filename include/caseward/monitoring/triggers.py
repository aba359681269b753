"""The triggers, by their names in the process file."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from caseward.monitoring.accuracy.trigger import check_accuracy
from caseward.monitoring.drift.trigger import check_drift
from caseward.monitoring.situation import Situation
from caseward.monitoring.verdict import Verdict
from caseward.process.monitoring import Periodic, Triggers
from caseward.process.spans import format_span


def check_periodic(settings: Periodic, situation: Situation) -> Verdict:
    since = situation.as_of - situation.retrained_at
    days = since / timedelta(days=1)
    return Verdict(
        "periodic",
        "fired" if since >= settings.every else "quiet",
        f"{days:.1f} days since the last retraining, which is due every {format_span(settings.every)}",
        {"days": days},
    )


Trigger = Callable[[Any, Situation], Verdict]
"""Takes its own block of settings, and the situation."""

TRIGGERS: dict[str, Trigger] = {"periodic": check_periodic, "accuracy": check_accuracy, "drift": check_drift}


def check_all(triggers: Triggers, situation: Situation) -> list[Verdict]:
    verdicts = (TRIGGERS[name](settings, situation) for name, settings in triggers.listed.items())
    return [_until_caught_up(verdict, situation) for verdict in verdicts]


def _until_caught_up(verdict: Verdict, situation: Situation) -> Verdict:
    """A model that has learned half of a change no longer stands out in a test, and is still half wrong."""
    change, lineage = situation.changes.get(verdict.trigger), situation.lineage
    if verdict.fired or change is None or not lineage.updates_since(change) or lineage.caught_up(change):
        return verdict
    return replace(verdict, state="fired", summary=f"still catching up with the change of {change:%Y-%m-%d}")
