"""Replaces a model that was trained on a small part of the window, as more cases come in.

It needs no setting. It runs where there is no periodic trigger, since a young process would
otherwise keep its first, small model for ever.
"""

from datetime import timedelta

from caseward.monitoring.verdict import Verdict

GROWTH = 4


def check(
    window: int | timedelta, trained_on: int, trained_span: timedelta, new_cases: int
) -> Verdict | None:
    """None once a model has had half a window."""
    if isinstance(window, int):
        filled, wanted = trained_on / window, min(GROWTH * trained_on, window)
    else:
        filled, wanted = trained_span / window, GROWTH * trained_on
    if filled >= 0.5:
        return None
    available = trained_on + new_cases
    return Verdict(
        "warm_up",
        "fired" if available >= wanted else "quiet",
        f"the model knows {trained_on:,} of {available:,} cases, and is replaced at {wanted:,}",
        {"trained_on": trained_on, "available": available},
    )
