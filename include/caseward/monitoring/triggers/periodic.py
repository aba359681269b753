"""Fires when enough time has passed since the last retraining."""

from datetime import timedelta

from caseward.monitoring.situation import Situation
from caseward.monitoring.verdict import Verdict
from caseward.process.spans import format_span
from caseward.process.triggers import Periodic


def check(settings: Periodic, situation: Situation) -> Verdict:
    since = situation.as_of - situation.retrained_at
    days = since / timedelta(days=1)
    return Verdict(
        "periodic",
        "fired" if since >= settings.every else "quiet",
        f"{days:.1f} days since the last retraining, which is due every {format_span(settings.every)}",
        {"days": days},
    )
