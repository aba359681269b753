"""A period in which the feed broke an expectation that was learned from its history."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from caseward.days import written

Kind = Literal["events", "activity", "filled", "value", "type", "scale"]
NO_END = 100_000
"""A day after any other."""


@dataclass
class Break:
    kind: Kind
    subject: str
    """The activity, or the column by its name in the event frame."""
    since: int
    until: int | None
    """The first day that was as usual again."""
    cause: str
    """What happened, as the start of a sentence."""
    decides_outcomes: bool
    reach: int = 0
    """For how many days before it the cases that it touches began."""
    replacement: str | None = None
    """The activity or column that has appeared in the subject's place."""
    accepted_by: str | None = None
    accepted_at: datetime | None = None
    id: int | None = None

    @property
    def stop(self) -> int:
        return NO_END if self.until is None else self.until

    @property
    def touched(self) -> list[int]:
        """The days on which the cases that it touches began. It may have set in at any hour.

        Whole cohorts are left out, since leaving out those that were still open would keep the fast ones.
        After missing events come the remains of the cases that began meanwhile.
        """
        return [self.since - 1 - self.reach, self.stop + 1 + 2 * self.reach * (self.kind == "events")]

    @property
    def title(self) -> str:
        first = written(self.since)
        period = f"since {first}" if self.until is None else f"from {first} to {written(self.until - 1)}"
        place = f", and {self.replacement} has appeared in its place" if self.replacement else ""
        return f"{self.cause}{place} ({period})"

    def as_json(self) -> dict[str, Any]:
        days = {"since": written(self.since), "until": self.until and written(self.until)}
        shown = ("id", "kind", "subject", "title", "replacement", "accepted_by", "accepted_at")
        return {name: getattr(self, name) for name in shown} | days

    def is_same_as(self, other: "Break") -> bool:
        overlap = self.since < other.stop and other.since < self.stop
        return overlap and (self.kind, self.subject) == (other.kind, other.subject)
