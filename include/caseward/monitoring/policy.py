"""From the triggers' verdicts to a retraining, without loops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from caseward.monitoring.situation import LATEST_CASES
from caseward.monitoring.verdict import Verdict
from caseward.process.spans import format_span
from caseward.process.update import Update

ALWAYS_ENOUGH = ("first_model", "warm_up", "settings")
RENEWED_SHARE = 0.1
MOST_DOUBLINGS = 3


@dataclass(frozen=True)
class LastRetraining:
    as_of: datetime
    cases: int
    rejections: int
    """How many challengers in a row have not gone live."""
    new_cases: Callable[[datetime | None], int]
    """Counts the cases labelled since then; given a time, only those that began after it."""


def due(update: Update, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The verdicts that ask for a retraining, once they are combined by any or all."""
    listed = update.triggers.listed
    fired = [verdict for verdict in verdicts if verdict.fired and verdict.trigger in listed]
    if update.triggers.combine == "all" and len(fired) < len(listed):
        fired = []
    return [verdict for verdict in verdicts if verdict.fired and verdict.trigger in ALWAYS_ENOUGH] + fired


def waits_for(
    update: Update,
    asking: Sequence[Verdict],
    changes: dict[str, datetime],
    last: LastRetraining,
    now: datetime,
) -> str | None:
    """None if the retraining may start. `changes` holds the start of each trigger's open incident."""
    if any(verdict.trigger == "settings" for verdict in asking):
        return None
    reasons = [_waits(update, verdict.trigger, changes.get(verdict.trigger), last, now) for verdict in asking]
    waiting = [reason for reason in reasons if reason]
    needs_all = update.triggers.combine == "all" and asking[0].trigger not in ALWAYS_ENOUGH
    return waiting[0] if waiting and (needs_all or len(waiting) == len(reasons)) else None


def _waits(
    update: Update, trigger: str, change: datetime | None, last: LastRetraining, now: datetime
) -> str | None:
    cooldown = update.cooldown * 2 ** min(last.rejections, MOST_DOUBLINGS)
    # `warm_up` goes on firing while its challengers lose.
    if (change or (trigger == "warm_up" and last.rejections)) and now < last.as_of + cooldown:
        return f"the cooldown of {format_span(cooldown)} ends on {last.as_of + cooldown:%Y-%m-%d}"
    if change is None:
        new, wanted = last.new_cases(None), update.min_new_cases
        return f"{new:,} of the {wanted:,} newly labelled cases that it needs" if new < wanted else None
    # Cases from before the change would only teach the old ways again.
    new = last.new_cases(change)
    wanted = max(update.min_new_cases, int(RENEWED_SHARE * min(last.cases, LATEST_CASES)))
    if new < wanted:
        return f"{new:,} of the {wanted:,} newly labelled cases that it needs from after {change:%Y-%m-%d}"
    return None
