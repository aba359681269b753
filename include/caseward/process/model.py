"""What a model may know about a case, and how it is learned."""

from collections.abc import Iterable
from datetime import date
from typing import Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from caseward.process.code import ImportPath
from caseward.process.settings import Settings


def public_holidays(place: str, years: Iterable[int]) -> list[date]:
    import holidays

    country, _, region = place.upper().partition("-")
    try:
        return list(holidays.country_holidays(country, region or None, years))
    except NotImplementedError:
        raise ValueError(
            f"no holidays are known for '{place}'; write an ISO code, such as ES or US-CA"
        ) from None


class Features(Settings):
    case: tuple[str, ...] = ()
    """Columns whose value at the case's first event is used."""
    event: tuple[str, ...] = ()
    """Columns that are followed along the case."""
    functions: tuple[ImportPath, ...] = ()
    """Your own features, such as `my_module:handovers`. Each is called with a case's past and the time."""
    encoding: Literal["aggregation", "last_state", "index"] = "aggregation"
    """How a case's events so far become one row."""
    positions: int = Field(20, ge=1, le=100)
    """How many of a case's first events the `index` encoding spells out."""
    max_features: int | None = Field(None, ge=20, le=2000)
    """The width of a row. Without it: a third of the training cases, from 100 (time to event: 300) to 500."""
    bucketing: Literal["zero", "prefix_length", "cluster"] = "zero"
    """One model for all prefixes, one per prefix length, or one per cluster of similar prefixes."""
    buckets: int = Field(8, ge=2, le=100)
    """The most buckets that `prefix_length` and `cluster` make."""
    load: bool | None = None
    """Whether a case sees its queues' length and pace. Without it: for `duration` and `remaining_time`."""
    holidays: str | None = None
    """The country whose public holidays slow the work, such as `ES`, or a region, such as `US-CA`."""

    @field_validator("holidays")
    @classmethod
    def _is_a_place(cls, place: str | None) -> str | None:
        if place is not None:
            public_holidays(place, ())
        return place


class Costs(Settings):
    miss: float = Field(gt=0, allow_inf_nan=False)
    """The cost of predicting no for a case that turns out yes."""
    false_alarm: float = Field(gt=0, allow_inf_nan=False)
    """The cost of predicting yes for a case that turns out no, in the same unit."""


class ModelSettings(Settings):
    learner: Literal["boosting", "random_forest", "naive_bayes"] = "boosting"
    """The learning algorithm."""
    estimator: ImportPath | None = None
    """In place of `learner`: a scikit-learn class or pipeline, or a function that makes one."""
    parameters: dict[str, JsonValue] = {}  # noqa: RUF012
    """The keyword arguments of `estimator`."""
    trusted: tuple[ImportPath, ...] = ()
    """Further types and functions that a stored `estimator` may hold."""
    time_to_event: bool = True
    """Learn `duration` and `remaining_time` as a distribution, from open cases too. `naive_bayes` cannot."""
    trees: int | None = Field(None, ge=1, le=5000)
    """The number of trees. Without it: from 30 for a small training set to 90 for a large one."""
    leaves: int | None = Field(None, ge=2, le=4096)
    """The most leaves in a tree. Without it: 16 to 48 for `boosting`, 128 for `random_forest`."""
    feature_share: float = Field(0.3, gt=0, le=1)
    """The share of the features that a split may choose from."""
    learning_rate: float | None = Field(None, gt=0, le=1)
    """How much each tree of `boosting` counts. Without it: the more trees, the less."""
    smoothing: float = Field(1, gt=0, allow_inf_nan=False)
    """The count that `naive_bayes` adds to everything it counts."""
    prefixes_per_case: int = Field(14, ge=1)
    """Where cases have more prefixes than this on average, a model is trained on a sample."""
    max_prefixes: int = Field(100_000, ge=100)
    """The most rows that a model is trained on. More are sampled."""
    threads: int = Field(1, ge=1, le=256)
    """Threads for training. Raise it only where that many cores are idle."""
    costs: Costs | None = None
    """Sets the threshold of a yes/no prediction. Without it, the threshold gives the best F1."""
    coverage: float = Field(0.8, gt=0, lt=1)
    """The share of true values that a number's interval is to hold."""

    @model_validator(mode="after")
    def _one_way_to_learn(self) -> Self:
        if self.estimator and self.learner != "boosting":
            raise ValueError("give either 'learner' or 'estimator'")
        if self.parameters and not self.estimator:
            raise ValueError("'parameters' are those of an 'estimator'; name one, or remove them")
        return self
