from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from caseward.alerts.alert import Severity


@dataclass(frozen=True)
class Finding:
    """Something that a person should hear of. It opens an incident, or updates the open one."""

    title: str
    since: datetime
    details: list[str]
    data: dict[str, Any]
    """JSON that a page can draw as it is."""
    severity: Severity = "warning"
    action: str | None = None
    """What a person should do."""


@dataclass(frozen=True)
class Verdict:
    """What one trigger or check found in one run."""

    trigger: str
    state: Literal["fired", "quiet", "too_little_data"]
    summary: str
    numbers: dict[str, Any] = field(default_factory=dict)
    finding: Finding | None = None
    """It is stored with the incident, not with the verdict."""

    @property
    def fired(self) -> bool:
        return self.state == "fired"
