"""A deadline, as service agreements have it."""

import re
from datetime import date, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, field_validator, model_validator

from caseward.process.settings import Settings
from caseward.process.spans import Span, format_span

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
TIME_OF_DAY = r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"


def format_in_hours(span: timedelta) -> str:
    return format_span(span) if span % timedelta(days=1) else f"{span.days * 24}h"


# Written back without days, which `Duration` refuses beside business hours.
Allowance = Annotated[Span, PlainSerializer(format_in_hours)]


def parse_hours(hours: str) -> tuple[timedelta, timedelta]:
    """Opening and closing, from midnight. A night shift closes on the next day."""
    match = re.fullmatch(rf"\s*{TIME_OF_DAY}\s*[-\u2013]\s*{TIME_OF_DAY}\s*", hours)
    if not match:
        raise ValueError(f"'{hours}' is not a range of hours; write one like 09:00-17:00")
    opens, closes = (timedelta(hours=int(match[at]), minutes=int(match[at + 1])) for at in (1, 3))
    return opens, closes if closes > opens else closes + timedelta(days=1)


class Calendar(Settings):
    days: tuple[Weekday, ...] = Field(("mon", "tue", "wed", "thu", "fri"), min_length=1)
    """The days on which the clock runs."""
    hours: str | None = None
    """Business hours in `columns.timezone`, such as `09:00-17:00`. Without them, the whole day."""
    holidays: tuple[date, ...] = ()
    """Dates on which the clock does not run."""

    @field_validator("hours")
    @classmethod
    def _is_a_range(cls, hours: str | None) -> str | None:
        if hours is not None:
            parse_hours(hours)
        return hours


class DeadlinesBy(Settings):
    column: str
    """The column that picks the deadline, such as a priority. Its latest value counts."""
    over: dict[str, Allowance] = Field(min_length=1)
    """The time allowed, per value of the column."""

    def __hash__(self) -> int:
        return hash((self.column, frozenset(self.over.items())))


class Duration(Settings):
    over: Allowance | None = None
    """The time allowed, for every case to which `by` or `due` gives no other deadline."""
    until: tuple[str, ...] = ()
    """Activities that stop the clock. Without them, it stops when the case is complete."""
    by: DeadlinesBy | None = None
    """Another allowance for some values of a column."""
    due: str | None = None
    """A column that holds the deadline itself. Pauses and the calendar do not move it."""
    start: str | None = None
    """A column that holds the time at which the clock starts. Without it, the first event does."""
    paused_in: tuple[str, ...] = ()
    """Activities that pause the clock until the case's next other activity."""
    calendar: Calendar | None = None
    """The working days, business hours and holidays. Without it, the clock always runs."""

    @model_validator(mode="before")
    @classmethod
    def _days_are_unambiguous(cls, given: Any) -> Any:
        match given:
            case {"calendar": {"hours": str()}, "by": {"over": dict(spans)}}:
                written = [given.get("over"), *spans.values()]
            case {"calendar": {"hours": str()}}:
                written = [given.get("over")]
            case _:
                written = []
        for span in written:
            if re.fullmatch(r"[\d.\s]+[dw]\s*", str(span)):
                raise ValueError(
                    f"with business hours, '{span}' could count working days or days of 24 hours; "
                    "write the working hours, such as 16h for two days of 09:00-17:00"
                )
        return given

    @model_validator(mode="after")
    def _has_a_deadline(self) -> Self:
        if self.over is None:
            if self.due is None:
                raise ValueError("give 'over', such as 5d, or a 'due' column")
            for key in ("by", "start", "paused_in", "calendar"):
                if getattr(self, key):
                    raise ValueError(f"'{key}' does not move a due date; remove it, or add 'over'")
        return self
