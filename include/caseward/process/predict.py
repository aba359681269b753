"""What is predicted, and when a case is over."""

from datetime import timedelta
from typing import Any, Literal, Self

from pydantic import Field, StrictBool, field_validator, model_validator

from caseward.process.automaton import automaton_of
from caseward.process.code import Code
from caseward.process.duration import Duration
from caseward.process.settings import Settings
from caseward.process.spans import Span

Period = Literal["week", "month", "quarter"]


class Attribute(Settings):
    name: str
    """The column. Its last value in the case counts, and it is never a feature."""
    equals: StrictBool | str = True
    """The value that makes the outcome true, in any letter case or spelling of a number."""


class RemainingTime(Settings):
    until: tuple[str, ...] = ()
    """Activities that end the wait. Without them, it ends with the complete case's last event."""


class NextActivity(Settings):
    pass


class Aggregate(Settings):
    per: Period = "month"
    """The calendar period, in `columns.timezone`, by whose start cases are grouped."""


class Predict(Settings):
    duration: Duration | None = None
    """Will the case miss a deadline?"""
    rule: str | None = None
    """Will the case satisfy this rule of temporal logic?"""
    activity: tuple[str, ...] | None = Field(None, min_length=1)
    """Will one of these activities occur?"""
    attribute: Attribute | None = None
    """Will a column have a given value when the case is complete?"""
    remaining_time: RemainingTime | None = None
    """How many days until the case ends?"""
    next_activity: NextActivity | None = None
    """Which activity comes next?"""
    custom: Code | None = None
    """Your own indicator."""
    aggregate: Aggregate = Aggregate()
    """How cases add up: the share with a yes or, for `remaining_time`, the mean duration."""

    @model_validator(mode="before")
    @classmethod
    def _bare_key_means_on(cls, given: Any) -> Any:
        # YAML reads a bare `remaining_time:` as null.
        if isinstance(given, dict) and len(asked := given.keys() - {"aggregate"}) == 1:
            return given | {
                key: {} for key in asked & {"remaining_time", "next_activity"} if given[key] is None
            }
        return given

    @field_validator("rule")
    @classmethod
    def _compiles(cls, rule: str | None) -> str | None:
        if rule is not None:
            automaton_of(rule)
        return rule

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        kinds = [kind for kind in type(self).model_fields if kind != "aggregate"]
        given = [kind for kind in kinds if getattr(self, kind) is not None]
        if not given:
            raise ValueError(f"give one of: {', '.join(kinds)}")
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)} are given; keep one, and put each under `targets`")
        if self.next_activity and self.aggregate != Aggregate():
            raise ValueError("next_activity has no aggregate; remove 'aggregate'")
        return self

    @property
    def until(self) -> tuple[str, ...]:
        """The activities that stop the clock of `duration` or `remaining_time`."""
        timed = self.duration or self.remaining_time
        return timed.until if timed else ()

    @property
    def kind(self) -> str:
        """The key of the indicator that is given."""
        return next(kind for kind, settings in self if settings is not None)


class Complete(Settings):
    activities: tuple[str, ...] = ()
    """A case is complete while its latest event is one of these. A later event reopens it."""
    once: tuple[str, ...] = ()
    """A case is complete for good once one of these has occurred. Later events are stored and ignored."""
    idle: Span | None = None
    """A case is also complete once it has had no event for this long."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.endings and self.idle is None:
            raise ValueError("give 'activities', 'once' or 'idle'")
        return self

    @property
    def endings(self) -> tuple[str, ...]:
        """The activities that complete a case, in either way."""
        return (*self.activities, *self.once)


IDLE_WHEN_UNSAID = timedelta(days=90)
