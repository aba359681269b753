"""When a model is retrained."""

from datetime import timedelta
from typing import Any

from pydantic import model_validator

from caseward.process.settings import Settings
from caseward.process.spans import Span

NOT_BUILT = ("accuracy", "drift")


class Periodic(Settings):
    every: Span = timedelta(days=30)
    """The time from one retraining to the next."""


class Triggers(Settings):
    periodic: Periodic | None = None
    """Retrain by the calendar."""

    @model_validator(mode="before")
    @classmethod
    def _listed_means_on(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for name in NOT_BUILT:
            if name in given:
                raise ValueError(f"the '{name}' trigger is not built yet; remove it")
        # YAML reads a bare `periodic:` as null, which must not switch the trigger off.
        listed: dict[str, Any] = {name: {} if block is None else block for name, block in given.items()}
        return listed or {name: {} for name in cls.model_fields}
