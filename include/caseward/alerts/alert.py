from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")
DIGEST = "digest"


@dataclass(frozen=True)
class Section:
    heading: str
    facts: list[str] = field(default_factory=list)
    """Short lines, shown as a list."""
    link: str | None = None
    """Where the heading leads."""


@dataclass(frozen=True)
class Alert:
    """All its text is plain and of any length: the message cuts it, and interprets none of it."""

    key: str
    """Names the cause within the process. A second alert with the same key is dropped."""
    as_of: datetime
    kind: str
    severity: Severity
    title: str
    """The conclusion, in one line."""
    details: list[str] = field(default_factory=list)
    """Paragraphs that follow the title."""
    sections: list[Section] = field(default_factory=list)
    """Shown after the details, the most important first."""
    action: str | None = None
    """What was done, or what to do. It ends the message, however much else is cut."""
    path: str | None = None
    """A page of Airflow's, such as /caseward/tickets/incidents/3. Without one, the process's page."""
    incident_id: int | None = None
    """Once this incident is acknowledged, the alert is not sent."""
    routine: bool = False
    """It needs nobody, and so waits for the weekly summary."""
    scenario: str | None = None
    """The one that it names as the cause."""
    target_id: int | None = None
    """None for one about the whole process."""
