"""The scenario file: events that experts expect, and what to do about each."""

from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    TypeAdapter,
    model_validator,
)

from caseward.process.code import Code
from caseward.process.estimates import Estimate, Text, listed
from caseward.process.settings import Settings
from caseward.process.spans import Span
from caseward.process.yaml_file import read_settings

THRESHOLD = 5.0
Level = Literal["low", "moderate", "high"]


class Scope(Settings):
    name: str | None = None
    """The model or process that the scenario is about. Without it, any."""
    version: Annotated[
        tuple[PositiveInt, ...],
        BeforeValidator(
            lambda given: () if given == "any" else listed(given),
            json_schema_input_type=Literal["any"] | int | list[int],
        ),
    ] = ()
    """`any`, a version, or a list of versions."""

    def covers(self, name: str | None, version: int | None) -> bool:
        named = name is None or self.name is None or name.casefold() == self.name.casefold()
        return named and (version is None or not self.version or version in self.version)


class Season(Settings):
    months: tuple[Annotated[int, Field(ge=1, le=12)], ...] = Field(min_length=1)
    """The season's months, from 1 to 12."""
    likelihood: Level
    """How likely the event is in those months."""


class Understanding(Settings):
    severity: Level | None = None
    """How much the event harms the model."""
    transition: Literal["sudden", "gradual"] | None = None
    """How fast it sets in."""
    duration: Span | None = None
    """How long it lasts."""
    recurring: bool | None = None
    """Whether it comes back."""
    likelihood: Level = "moderate"
    """How likely it is. Each level is three times as likely as the one below."""
    seasons: tuple[Season, ...] = ()
    """Months with another likelihood. The first season that fits counts."""

    def likelihood_at(self, time: datetime | None) -> Level:
        fitting = (season.likelihood for season in self.seasons if time and time.month in season.months)
        return next(fitting, self.likelihood)


class Response(Settings):
    action: Literal["none", "retrain", "reactivate", "fallback", "call", "start_dag"]
    """`none` declares the event harmless; `fallback` uses a simpler model for a while."""
    mode: Literal["notify", "ask", "auto"] = "ask"
    """Only tell, wait for approval, or act at once."""
    version: PositiveInt | None = None
    """For `reactivate`: the version. Without it, the one trained for a confirmed occurrence."""
    duration: Span | None = None
    """For `fallback`: how long. Without it, the scenario's duration, or else 7 days."""
    function: Code | None = None
    """For `call`: your own function."""
    dag: str | None = Field(None, pattern=r"^[A-Za-z0-9_.-]+$")
    """For `start_dag`: the DAG's id."""
    timeout: Span = timedelta(days=1)
    """For `ask`: how long an approval may take. After that nothing is done."""

    @model_validator(mode="after")
    def _fits_the_action(self) -> Self:
        needed = {"function": "call", "dag": "start_dag"}
        for key, action in ({"version": "reactivate", "duration": "fallback"} | needed).items():
            if key in needed and self.action == action and not getattr(self, key):
                raise ValueError(f"the action '{action}' needs '{key}'; add it")
            if getattr(self, key) and self.action != action:
                raise ValueError(f"'{key}' belongs to the action '{action}'; remove it or change the action")
        return self


class Scenario(Settings):
    name: Text = Field(max_length=100)
    """Names the scenario in alerts and commands."""
    model: Scope = Scope()
    """Which model it is about."""
    description: Text
    """What happens, for whoever is on call."""
    estimates: tuple[Estimate, ...] = Field(min_length=1)
    """What the event does to the features. All of them hold together."""
    understanding: Understanding = Understanding()
    """What else is known about the event."""
    response: Response | None = None
    """What to do. Without it the scenario is only reported, and holds no retraining back."""

    @model_validator(mode="after")
    def _says_each_thing_once(self) -> Self:
        said = Counter(
            (estimate.feature.casefold(), statistic, estimate.subgroup, getattr(prior, "value", None))
            for estimate in self.estimates
            for statistic, prior in estimate.priors.items()
        )
        (feature, statistic, *_), times = said.most_common(1)[0]
        if times > 1:
            raise ValueError(f"the {statistic} of '{feature}' is estimated twice; keep one")
        return self

    @property
    def feature_columns(self) -> set[str]:
        """Whatever it speaks of. Some of those may be the log's columns."""
        return {name for each in self.estimates for name in (each.feature, *each.where)}

    @property
    def harmless(self) -> bool:
        return self.response is not None and self.response.action == "none"

    @property
    def fallback_duration(self) -> timedelta:
        return (self.response and self.response.duration) or self.understanding.duration or timedelta(days=7)


def _names_differ(scenarios: tuple[Scenario, ...]) -> tuple[Scenario, ...]:
    for name, times in Counter(scenario.name.casefold() for scenario in scenarios).items():
        if times > 1:
            raise ValueError(f"{times} scenarios are called '{name}'; give each a name of its own")
    return scenarios


def _a_list(given: Any) -> Any:
    if isinstance(given, dict):
        raise ValueError("scenarios are a list; begin each one with '- name:'")
    return () if given is None else given


SCENARIOS: TypeAdapter[tuple[Scenario, ...]] = TypeAdapter(
    Annotated[tuple[Scenario, ...], BeforeValidator(_a_list), AfterValidator(_names_differ)]
)


def load_scenarios(path: Path) -> tuple[Scenario, ...]:
    return read_settings(path, SCENARIOS)
