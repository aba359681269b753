"""The requests and the answers, as OpenAPI publishes them."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

MOST_EVENTS, MOST_BYTES = 1_000, 2_000_000


class Events(BaseModel):
    model_config = ConfigDict(extra="forbid")

    events: list[Annotated[dict[str, Any], Field(min_length=1)]] = Field(
        min_length=1, max_length=MOST_EVENTS, description="Each is an object with the log's own column names."
    )


class Question(Events):
    as_of: datetime | None = Field(None, description="UTC unless it has an offset. Without it, now.")

    @field_validator("as_of")
    @classmethod
    def _in_utc(cls, time: datetime | None) -> datetime | None:
        if time and not 1901 <= time.year <= 2199:
            raise ValueError("give a time from 1901 to 2199")
        return time and (time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC))


class Prediction(BaseModel):
    case: str
    target: str
    prediction: float | None = Field(description="A probability or a number. Null while there is no model.")
    predicted: bool | float | str | None = Field(None, description="Yes or no, the number, or the activity.")
    low: float | None = None
    high: float | None = None
    certain: bool | None = Field(None, description="Whether the outcome is already known.")
    model: int | None = Field(description="The version that answered.")
    reasons: list[str]
    as_of: datetime
    deadline: datetime | None = None
    earliest_at: datetime | None = None
    expected_at: datetime | None = Field(None, description="When the case's clock is expected to stop.")
    latest_at: datetime | None = None


class Answer(BaseModel):
    predictions: list[Prediction]


class Problem(BaseModel):
    field: str | None = Field(None, examples=["events[2]"])
    cause: str


class Refusal(BaseModel):
    detail: list[Problem]
