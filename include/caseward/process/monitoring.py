"""What is watched, and when a model is retrained."""

from datetime import date, timedelta
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from caseward.process.code import Code
from caseward.process.settings import Settings
from caseward.process.spans import Span

NAMES = ("periodic", "accuracy", "drift")


class Periodic(Settings):
    every: Span = timedelta(days=30)
    """The time from one retraining to the next."""


class Accuracy(Settings):
    """With no settings, it compares the model with its own quality at deployment."""

    below: float | None = Field(None, gt=0, le=1)
    """Fire when F1, or the accuracy of a next activity, is clearly under this."""
    above: float | None = Field(None, gt=0, allow_inf_nan=False)
    """For `remaining_time`: fire when the mean error, in days, is clearly over this."""
    falling_for: Span | None = None
    """Fire when each week has been worse than the one before for this long, and clearly so in all."""

    @field_validator("falling_for")
    @classmethod
    def _is_weeks(cls, span: timedelta | None) -> timedelta | None:
        if span and not timedelta(weeks=1) <= span <= timedelta(weeks=26):
            raise ValueError("whole weeks are compared, so give from 7d to 182d")
        return span

    def check_suits(self, indicator: str) -> None:
        wrong, right = ("below", "above") if indicator == "remaining_time" else ("above", "below")
        if getattr(self, wrong) is not None:
            raise ValueError(
                f"update.triggers.accuracy: the limit for {indicator} is '{right}', not '{wrong}'"
            )


class Drift(Settings):
    """It takes no settings. `monitoring.false_alarm_every` sets how readily it fires."""


class Triggers(Settings):
    periodic: Periodic | None = None
    """Retrain by the calendar."""
    accuracy: Accuracy | None = None
    """Retrain when the predictions that were made turn out worse."""
    drift: Drift | None = None
    """Retrain when features, control flow or predictions move away from the training cases."""
    custom: tuple[Code, ...] = ()
    """Your own triggers. Each goes by its import path."""
    combine: Literal["any", "all"] = "any"
    """Whether one of the listed triggers is enough for a retraining, or all must fire at once."""

    @model_validator(mode="before")
    @classmethod
    def _listed_means_on(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        # YAML reads a bare `periodic:` as null, which must not switch the trigger off.
        listed = [name for name in NAMES if name in given] or (() if given.get("custom") else NAMES)
        return given | {name: {} for name in listed if given.get(name) is None}

    @property
    def listed(self) -> dict[str, Settings]:
        built_in = {name: block for name in NAMES if (block := getattr(self, name))}
        return built_in | {code.use: code for code in self.custom}


class Monitoring(Settings):
    false_alarm_every: Span = timedelta(days=1461)
    """How often a false alarm is tolerable, from all drift and accuracy tests together."""
    subgroups: tuple[str, ...] = ()
    """Columns by whose value, at a case's first event, accuracy is also measured and tested."""
    max_silence: Span | None = None
    """The longest time without an event that raises no alert. Without it, the log's own rhythm sets it."""
    days_off: tuple[date, ...] = ()
    """Dates on which the process rests, besides the holidays of `features` or of a deadline's calendar."""
    lateness: Span | None = None
    """How long events may take to arrive after later ones have. Without it, the last five weeks show it."""
    volume_factor: float = Field(2, gt=1, allow_inf_nan=False)
    """A week with this many times more, or fewer, new cases than usual raises an alert."""
