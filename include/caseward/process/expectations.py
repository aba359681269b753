"""What each delivery is expected to hold. The library is too slow to import whenever a DAG is parsed."""

import re
from datetime import date, datetime
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from caseward.process.expectation_types import ARGUMENTS
from caseward.process.settings import Settings, nearest

Bound = int | float | date | datetime


class Expectation(Settings):
    model_config = ConfigDict(extra="allow")

    type: str
    """Such as `expect_column_values_to_be_in_set`. Its other arguments stand beside the common ones here."""
    on_failure: Literal["quarantine", "hold", "warn"] = "warn"
    """Set the unexpected rows aside, store nothing of the delivery, or store it all and raise an alert."""
    column: str | None = None
    """As the log's header has it, in any letter case."""
    mostly: float | None = Field(None, ge=0, le=1)
    """The share of values that must pass. Without it, all."""
    min_value: Bound | None = None
    """A number, a date or a time."""
    max_value: Bound | None = None
    """A number, a date or a time."""
    value_set: tuple[Any, ...] | None = None
    """Texts, numbers or dates."""
    regex: re.Pattern[str] | None = None
    """Searched for in the value as it is written."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and (arguments := ARGUMENTS.get(_snake_case(str(given.get("type"))))):
            known = ["type", "on_failure", *arguments, "description", "notes", "meta"]
            for key in given:
                if key not in known:
                    raise ValueError(f"unknown key '{key}'; {nearest(str(key), known)}")
            for key, required in arguments.items():
                if required and given.get(key) is None:
                    raise ValueError(f"{given['type']} needs '{key}'; add it")
        return given

    @field_validator("type")
    @classmethod
    def _known_type(cls, name: str) -> str:
        if _snake_case(name) not in ARGUMENTS:
            hint = nearest(_snake_case(name), ARGUMENTS)
            raise ValueError(f"'{name}' is not an expectation that can judge a delivery; {hint}")
        return _snake_case(name)

    @model_validator(mode="after")
    def _bounds_make_a_range(self) -> Self:
        kinds = {isinstance(bound, date) for bound in self.bounds.values()}
        if len(kinds) > 1 or (not kinds and "strict_min" in ARGUMENTS[self.type]):
            raise ValueError("give 'min_value', 'max_value' or both, as numbers or as dates")
        if kinds == {False} and list(self.bounds.values()) != sorted(self.bounds.values()):
            raise ValueError("'min_value' is above 'max_value'; swap them")
        return self

    @property
    def bounds(self) -> dict[str, Any]:
        return self.model_dump(include={"min_value", "max_value"}, exclude_none=True)

    @property
    def arguments(self) -> dict[str, Any]:
        """For the library."""
        given = self.model_dump(mode="python", include=set(ARGUMENTS[self.type]), exclude_none=True)
        return given | ({"regex": self.regex.pattern} if self.regex else {})


def _snake_case(name: str) -> str:
    """The library also calls a type by its class, such as ExpectColumnToExist."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
