"""What is known of a process's feed. Times are seconds since 1970, and days count from 1970."""

from dataclasses import dataclass, field


@dataclass
class Feed:
    """The defaults are those of a log that is complete."""

    first_event: float | None = None
    latest_event: float | None = None
    watermark: float | None = None
    """Up to when nearly all events have arrived. Only before it does silence mean that nothing happened."""
    present: float | None = None
    """The time at which open cases are scored: that of the run, unless the feed has fallen behind."""
    longest_pause: int = 1
    """The most days from one day with events to the next, in recent weeks."""
    gaps: list[list[int]] = field(default_factory=list)
    """Ranges of days in which events that decide outcomes are missing."""
    untrained: list[list[int]] = field(default_factory=list)
    """Ranges of days. The cases that began on them are kept out of training and of the gate."""
    unmonitored: list[list[int]] = field(default_factory=list)
    """Those of these days that drift and accuracy leave out too."""
    late_runs: list[list[float]] = field(default_factory=list)
    """The time of each recent run that brought late events, and how late they were."""
    filled_later: list[str] = field(default_factory=list)
    """The attributes that the source usually writes onto rows that it has already delivered."""
    profiled_by: str | None = None
    """A fingerprint of the settings that the daily profile follows."""
    recount: int | None = None
    """The first day whose counts for drift and accuracy are out of date."""

    def recount_from(self, day: int | None) -> None:
        if day is not None:
            self.recount = min(day, self.recount or day)
