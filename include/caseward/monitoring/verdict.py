from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Verdict:
    """What one trigger found in one run."""

    trigger: str
    state: Literal["fired", "quiet", "too_little_data"]
    summary: str
    numbers: dict[str, Any] = field(default_factory=dict)

    @property
    def fired(self) -> bool:
        return self.state == "fired"
