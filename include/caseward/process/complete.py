"""When a case is over."""

from datetime import timedelta
from typing import Self

from pydantic import model_validator

from caseward.process.settings import Settings
from caseward.process.spans import Span


class Complete(Settings):
    activities: tuple[str, ...] = ()
    """A case is complete while its latest event is one of these. A later event reopens it."""
    idle: Span | None = None
    """A case is also complete once it has had no event for this long."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.activities and self.idle is None:
            raise ValueError("give 'activities', 'idle' or both")
        return self


IDLE_WHEN_UNSAID = timedelta(days=90)
