"""Replaces a model that was trained on a small part of the window, as more cases come in.

It needs no setting. It runs where there is no periodic trigger, since a young process would
otherwise keep its first, small model for ever."""

from datetime import timedelta

from caseward.monitoring.verdict import Verdict

GROWTH = 4


def is_over(window: int | timedelta, trained_on: int, trained_span: timedelta) -> bool:
    """Whether a model has had half a window."""
    return (trained_on / window if isinstance(window, int) else trained_span / window) >= 0.5


def check(
    window: int | timedelta, trained_on: int, trained_span: timedelta, new_cases: int
) -> Verdict | None:
    if is_over(window, trained_on, trained_span):
        return None
    wanted = min(GROWTH * trained_on, window) if isinstance(window, int) else GROWTH * trained_on
    available = trained_on + new_cases
    return Verdict(
        "warm_up",
        "fired" if available >= wanted else "quiet",
        f"the model knows {trained_on:,} of {available:,} cases, and is replaced at {wanted:,}",
        {"trained_on": trained_on, "available": available},
    )


def check_truncation(trained_on: int, whole_cases: int) -> Verdict:
    """For a model that learned from the remains of cases that began before the log did."""
    return Verdict(
        "warm_up",
        "fired" if whole_cases >= trained_on else "quiet",
        f"the model knows cases cut short by the log's start; "
        f"{whole_cases:,} of {trained_on:,} whole ones are in",
        {"trained_on": trained_on, "available": whole_cases},
    )
