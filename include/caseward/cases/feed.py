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
    days_off: list[int] = field(default_factory=list)
    """The holidays and shutdowns of about the last year, and of the next weeks."""
    delayed: list[list[int]] = field(default_factory=list)
    """Ranges of days whose cases meet such days. Drift and accuracy leave them out."""
    late_runs: list[list[float]] = field(default_factory=list)
    """The time of each recent run that brought late events, and how late they were."""
    filled_later: list[str] = field(default_factory=list)
    """The attributes that the source usually writes onto rows that it has already delivered."""
    profiled_by: str | None = None
    """A fingerprint of the settings that the daily profile follows."""
    counted_until: float | None = None
    """Between runs: the time of the last one. The queues of later days have not been counted."""
    recount: int | None = None
    """The first day whose counts for drift and accuracy are out of date."""

    @property
    def lateness(self) -> float:
        """How long an event may take to arrive after later ones have."""
        return max(self.latest_event - self.watermark, 0) if self.latest_event and self.watermark else 0

    def recount_from(self, day: int | None) -> None:
        if day is not None:
            self.recount = min(day, self.recount or day)
