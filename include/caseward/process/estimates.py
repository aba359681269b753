"""What a scenario says about one feature."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    model_validator,
)

from caseward.process.settings import Settings

Statistic = Literal["mean", "std", "share"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Number = Annotated[float, Field(allow_inf_nan=False)]


def listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


# YAML reads an unquoted yes or 2026-01-01 as something other than text. Null is the missing value.
Value = Annotated[
    str | None,
    BeforeValidator(
        lambda given: given if given is None or isinstance(given, list | dict) else str(given),
        json_schema_input_type=str | float | bool | None,
    ),
]


class Prior(Settings):
    location: Number | None = None
    """A normal prior: the likeliest value during the event."""
    spread: Number | None = Field(None, gt=0)
    """A normal prior: its standard deviation, which is how unsure the expert is."""
    low: Number | None = None
    """A uniform prior: the lowest value."""
    high: Number | None = None
    """A uniform prior: the highest value."""
    relative: bool = False
    """Whether the numbers are multiples of the training data's value."""

    @model_validator(mode="after")
    def _is_normal_or_uniform(self) -> Self:
        given = {key for key in ("location", "spread", "low", "high") if getattr(self, key) is not None}
        if given not in ({"location", "spread"}, {"low", "high"}):
            raise ValueError("give location and spread (a normal prior), or low and high (a uniform one)")
        if self.width <= 0:
            raise ValueError("low must be less than high")
        return self

    @property
    def uniform(self) -> bool:
        return self.location is None

    @property
    def centre(self) -> float:
        return ((self.low or 0) + (self.high or 0)) / 2 if self.location is None else self.location

    @property
    def width(self) -> float:
        """The spread, or half of the range."""
        return self.spread or ((self.high or 0) - (self.low or 0)) / 2

    @property
    def stated(self) -> list[float]:
        return [value for value in (self.location, self.low, self.high) if value is not None]


class SharePrior(Prior):
    value: Value
    """The category whose share of the rows is estimated; `null` for the missing values."""


class Range(Settings):
    min: Number | None = None
    """The lowest value in the subgroup, itself included."""
    max: Number | None = None
    """The highest value in the subgroup, itself included."""

    @model_validator(mode="after")
    def _holds_something(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min must not be more than max")
        return self


Condition = Annotated[
    Annotated[Range, Tag("range")]
    | Annotated[
        tuple[Value, ...],
        Field(min_length=1),
        BeforeValidator(listed, json_schema_input_type=Value | list[Value]),
        Tag("values"),
    ],
    Discriminator(lambda given: "range" if isinstance(given, dict | Range) else "values"),
]
Subgroup = frozenset[tuple[str, Range | tuple[str | None, ...]]]


class Estimate(Settings):
    feature: Text
    """A column, `count of <activity>`, `wait before <activity>` or `prediction`, in any letter case."""
    where: dict[Text, Condition] = Field(default_factory=dict)
    """The subgroup that changes: for each feature a range, a value or a list of values."""
    mean: Prior | None = None
    """The feature's mean during the event."""
    std: Prior | None = None
    """Its standard deviation."""
    share: SharePrior | None = None
    """The share of the rows, from 0 to 1, that hold one value."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if not self.priors:
            raise ValueError("give a prior for at least one of mean, std and share")
        for statistic, prior in (("std", self.std), ("share", self.share)):
            if prior and min(prior.stated) < 0:
                raise ValueError(f"a {statistic} cannot be negative")
        if self.share and not self.share.relative and max(self.share.stated) > 1:
            raise ValueError("a share lies between 0 and 1; write 5% as 0.05, or add 'relative: true'")
        return self

    @property
    def priors(self) -> dict[Statistic, Prior]:
        given: dict[Statistic, Prior | None] = {"mean": self.mean, "std": self.std, "share": self.share}
        return {statistic: prior for statistic, prior in given.items() if prior}

    @property
    def subgroup(self) -> Subgroup:
        return frozenset((feature.casefold(), condition) for feature, condition in self.where.items())
