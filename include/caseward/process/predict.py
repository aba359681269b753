"""What is predicted."""

from caseward.process.settings import Settings
from caseward.process.spans import Span


class Duration(Settings):
    over: Span
    """The deadline, from the case's first event."""
    until: tuple[str, ...] = ()
    """Activities that stop the clock. Without them, it stops when the case is complete."""


class Predict(Settings):
    duration: Duration | None = None
    """Will the case miss a deadline?"""
    rule: str | None = None
    """Will the case satisfy this rule of temporal logic?"""
