"""What is watched, and how readily it raises an alarm."""

from datetime import timedelta

from pydantic import Field

from caseward.process.settings import Settings
from caseward.process.spans import Span


class Monitoring(Settings):
    false_alarm_every: Span = timedelta(days=1461)
    """How often a false alarm is tolerable, from all drift and accuracy tests together."""
    subgroups: tuple[str, ...] = ()
    """Columns by whose value, at a case's first event, accuracy is also measured and tested."""
    max_silence: Span | None = None
    """The longest time without an event that raises no alert. Without it, the log's own rhythm sets it."""
    lateness: Span | None = None
    """How long events may take to arrive after later ones have. Without it, the last five weeks show it."""
    volume_factor: float = Field(2, gt=1, allow_inf_nan=False)
    """A week with this many times more, or fewer, new cases than usual raises an alert."""
