"""How the model is kept up to date."""

from datetime import timedelta
from typing import Annotated, Literal, get_args

from pydantic import Field, PlainSerializer, PlainValidator, WithJsonSchema, WrapValidator

from caseward.process.code import IMPORT_PATH, is_import_path
from caseward.process.monitoring import Triggers
from caseward.process.settings import Settings
from caseward.process.spans import PATTERN, Span, format_span, parse_span

StrategyName = Literal["baseline", "cumulative", "non_cumulative", "ensemble", "sampling", "drift"]


NameOrPath = Annotated[
    StrategyName,
    WrapValidator(lambda given, as_name: given if is_import_path(given) else as_name(given)),
    PlainSerializer(str),
    WithJsonSchema(
        {"anyOf": [{"enum": list(get_args(StrategyName))}, {"type": "string", "pattern": IMPORT_PATH}]}
    ),
]


def parse_window(given: object) -> int | timedelta:
    if not str(given).strip().isdecimal():
        return parse_span(given)
    if (cases := int(str(given))) < 2:
        raise ValueError("a window holds at least 2 cases")
    return cases


def format_window(window: int | timedelta) -> int | str:
    return window if isinstance(window, int) else format_span(window)


Window = Annotated[
    int | timedelta,
    PlainValidator(parse_window),
    PlainSerializer(format_window),
    WithJsonSchema({"anyOf": [{"type": "integer"}, {"type": "string", "pattern": PATTERN, "title": "span"}]}),
]


class Update(Settings):
    strategy: NameOrPath = "ensemble"
    """Which cases a retraining learns from. It may be an import path, such as `my_module:MyStrategy`."""
    window: Window = 3000
    """A number of cases, or a span such as `180d`."""
    min_cases: int = Field(50, ge=2)
    """The fewest cases that a model is trained on. A smaller window lowers it."""
    max_cases: int = Field(50_000, ge=2)
    """The most cases that a model is trained on. More are sampled."""
    max_events: int = Field(1_000_000, ge=100)
    """The most events in the cases that a retraining loads at once. Past that, it takes fewer cases."""
    decay: float = Field(3, gt=0, allow_inf_nan=False)
    """A model (`ensemble`) or a case (`sampling`) that is x updates old weighs e^(-x/decay)."""
    threshold: float | None = Field(None, ge=0, le=1)
    """`ensemble` drops its last model if it scored under this. Default: 0.5, less for rare outcomes."""
    drift_wait: Span | None = None
    """How long `drift` waits after a drift before it trains on the cases since."""
    min_new_cases: int = Field(20, ge=1)
    """A trigger waits until this many cases have been labelled since the last retraining."""
    cooldown: Span = timedelta(days=7)
    """The least time from a deployment or retraining to one for drift or accuracy. A rejection doubles it."""
    queue: str | None = Field(None, min_length=1, max_length=256)
    """The Airflow queue of the retrain DAG. Default: `CASEWARD_RETRAIN_QUEUE`, or else Airflow's own."""
    triggers: Triggers = Triggers.model_validate({})
    """When to retrain. Any trigger that is listed can fire; with none listed, all can."""
