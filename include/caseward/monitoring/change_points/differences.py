"""What sets two groups of cases apart, as data and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from caseward.days import span_in_words
from caseward.monitoring.change_points.g_test import g_test
from caseward.monitoring.change_points.traits import Kind, Trait, Traits

SMALLEST_SLOWDOWN = 1.2
"""The factor by which a typical duration must grow or shrink to matter."""
SHORTEST_WAIT = 60
"""Nobody notices fewer seconds."""
TRACE = 0.1
"""A trait appeared or vanished if its smaller share is under this part of its larger."""
Cases = np.ndarray | slice


@dataclass(frozen=True)
class Difference:
    kind: Kind
    activities: tuple[str, ...]
    """For `order`, the earlier and the later one. For `duration`, none."""
    before: float
    after: float
    """Shares of cases; for `duration` and `wait`, typical seconds."""
    strength: float
    """The G statistic behind it."""

    @property
    def change(self) -> str:
        grew = self.after > self.before
        if self.kind in ("duration", "wait"):
            return "grew" if grew else "shrank"
        by_degree = "became more common" if grew else "became rarer"
        return appeared_or_vanished(self.before, self.after) or by_degree

    def describe(self) -> str:
        names = " directly followed by ".join(f"'{activity}'" for activity in self.activities)
        if self.kind in ("duration", "wait"):
            subject = f"the wait for {names}" if names else "the duration of a case"
            return f"{subject} {self.change} from {span_in_words(self.before)} to {span_in_words(self.after)}"
        subject = f"repeating {names}" if self.kind == "repeat" else names
        return f"{subject} {self.change} ({self.before:.0%} of cases, then {self.after:.0%})"


def appeared_or_vanished(before: float, after: float) -> Literal["appeared", "vanished"] | None:
    """Of two shares of cases."""
    if min(before, after) < TRACE * max(before, after):
        return "appeared" if after > before else "vanished"
    return None


def differences(traits: Traits, before: Cases, after: Cases, limit: float | np.ndarray) -> list[Difference]:
    """Those that matter and whose G statistic passes the limit, strongest first."""
    old, new = traits.count(before), traits.count(after)
    strengths = g_test(old, new)
    strongest: dict[Trait, int] = {}
    for column in sorted(np.flatnonzero(strengths > limit).tolist(), key=lambda column: -strengths[column]):
        strongest.setdefault(traits.names[column], column)

    found = []
    for trait, column in strongest.items():
        a, b = float(old[column].share), float(new[column].share)
        if trait in traits.seconds:
            a = _winsorised_mean(traits.seconds[trait][before])
            b = _winsorised_mean(traits.seconds[trait][after])
            if max(a, b) <= max(SMALLEST_SLOWDOWN * min(a, b), min(a, b) + SHORTEST_WAIT):
                continue
        found.append(Difference(*trait, a, b, float(strengths[column])))
    return found


def in_words(found: Sequence[Difference], most: int = 3) -> list[str]:
    """A phrase each. The strongest of each kind goes first, as one change moves many orders at once."""
    leaders = {difference.kind: difference for difference in reversed(found)}
    ranked = sorted(found, key=lambda difference: difference is not leaders[difference.kind])
    more = [f"and {len(found) - most:,} more"] if len(found) > most else []
    return [difference.describe() for difference in ranked[:most]] + more


def _winsorised_mean(seconds: np.ndarray) -> float:
    """The longest twentieth is cut down, so that a few stragglers do not set it."""
    known = seconds[~np.isnan(seconds)]
    return float(np.minimum(known, np.quantile(known, 0.95)).mean())
