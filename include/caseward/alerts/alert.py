from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Severity = Literal["info", "warning", "critical"]


@dataclass(frozen=True)
class Alert:
    key: str
    """Names the cause within the process. A second alert with the same key is dropped."""
    as_of: datetime
    kind: str
    severity: Severity
    title: str
    """The conclusion, in one line."""
    details: list[str] = field(default_factory=list)
    """Paragraphs of plain text: the evidence first, then what to do."""
