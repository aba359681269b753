"""The triggers, by their names in the process file."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from caseward import user_code
from caseward.monitoring.accuracy.trigger import check_accuracy
from caseward.monitoring.drift.trigger import check_drift
from caseward.monitoring.situation import Situation
from caseward.monitoring.verdict import Verdict
from caseward.process.code import Code
from caseward.process.monitoring import Periodic, Triggers
from caseward.process.spans import format_span

GROWTH = 2
"""While it warms up, each model is trained on this many times as many cases as the last."""


def check_periodic(settings: Periodic, situation: Situation) -> Verdict:
    since = situation.as_of - situation.retrained_at
    days = since / timedelta(days=1)
    summary = f"{days:.1f} days since the last retraining, which is due every {format_span(settings.every)}"
    return Verdict("periodic", "fired" if since >= settings.every else "quiet", summary, {"days": days})


def check_custom(code: Code, situation: Situation) -> Verdict:
    with user_code.blamed_on(code.use):
        verdict = user_code.load(code.use)(code.parameters, situation)
        if not isinstance(verdict, Verdict):
            raise TypeError(f"it returned {type(verdict).__name__}, and not a caseward.Verdict")
    return replace(verdict, trigger=code.use, finding=None)


Trigger = Callable[[Any, Situation], Verdict]
"""Takes its own block of settings, and the situation."""

TRIGGERS: dict[str, Trigger] = {"periodic": check_periodic, "accuracy": check_accuracy, "drift": check_drift}


def check_all(triggers: Triggers, situation: Situation) -> list[Verdict]:
    verdicts = (
        TRIGGERS.get(name, check_custom)(settings, situation) for name, settings in triggers.listed.items()
    )
    return [_until_caught_up(verdict, situation) for verdict in verdicts]


def _until_caught_up(verdict: Verdict, situation: Situation) -> Verdict:
    """A model that has learned half of a change no longer stands out in a test, and is still half wrong."""
    change, lineage = situation.changes.get(verdict.trigger), situation.lineage
    if verdict.fired or change is None or not lineage.updates_since(change) or lineage.caught_up(change):
        return verdict
    return replace(verdict, state="fired", summary=f"still catching up with the change of {change:%Y-%m-%d}")


def is_warm(window: int | timedelta, trained_on: int, trained_span: timedelta) -> bool:
    """Whether a model has had half a window."""
    return (trained_on / window if isinstance(window, int) else trained_span / window) >= 0.5


def check_warm_up(window: int | timedelta, trained_on: int, new_cases: int) -> Verdict:
    """Replaces a model that is not yet warm, as more cases come in. It needs no setting.

    A young process would otherwise keep its first, small model for weeks, or for ever.
    """
    wanted = min(GROWTH * trained_on, window) if isinstance(window, int) else GROWTH * trained_on
    available = trained_on + new_cases
    summary = f"the model knows {trained_on:,} of {available:,} cases, and is replaced at {wanted:,}"
    numbers = {"trained_on": trained_on, "available": available}
    return Verdict("warm_up", "fired" if available >= wanted else "quiet", summary, numbers)


def check_truncation(trained_on: int, whole: int) -> Verdict:
    """For a model that learned from left-truncated cases: those that began before the log did."""
    summary = (
        f"the model knows cases cut short by the log's start; {whole:,} of {trained_on:,} whole ones are in"
    )
    numbers = {"trained_on": trained_on, "available": whole}
    return Verdict("warm_up", "fired" if whole >= trained_on else "quiet", summary, numbers)
