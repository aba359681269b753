"""Which cases and features a change is judged on, where other events came before it or go on beside it."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from caseward.days import WEEK, day_of
from caseward.db.connection import Transaction
from caseward.models import registry
from caseward.monitoring.drift.episodes import features_behind, features_in
from caseward.monitoring.drift.periods import Periods
from caseward.monitoring.drift.store import add_fair_predictions, columns_of, periods_since
from caseward.monitoring.incidents import Incident
from caseward.process import Process
from caseward.process.scenarios import Scenario
from caseward.scenarios.terms import Terms

NAMED, LAST_SIGN = "scenario", "last_sign"
"""In an episode's findings: the scenario that it was identified as, and the last day that showed it."""


def topics_of(scenario: Scenario) -> list[str]:
    return sorted({estimate.feature.casefold() for estimate in scenario.estimates})


def features_of(scenario: Scenario) -> set[str]:
    return features_behind(topics_of(scenario))


@dataclass(frozen=True)
class Background:
    unusual: tuple[tuple[int, int], ...]
    """Ranges of days that are no reference: another event moved these features then."""
    explained: frozenset[str]
    """Other features, which an event beside this one is moving."""

    @classmethod
    def of(
        cls, episodes: Iterable[Incident], process: Process, features: set[str], own: Incident | None = None
    ) -> "Background":
        scenarios, unusual, explained = {each.name: each for each in process.described}, [], set[str]()
        for other in episodes:
            if own and other.since > own.since and not other.closed_at:
                explained |= features_in(other)
            if (own and other.id == own.id) or not (scenario := scenarios.get(other.findings.get(NAMED, ""))):
                continue
            first, last = day_of(other.since), other.findings[LAST_SIGN]
            if own and first > day_of(own.since) and features & features_of(scenario):
                continue
            if not other.closed_at and not features & features_of(scenario):
                explained |= features_of(scenario)
            elif other.ending in ("absorbed", "harmless") and last >= day_of(other.found_at) - 1:
                unusual.append((0, first))  # It has become the usual.
            else:
                unusual.append((first - 1, last + 1))
        return cls(tuple(unusual), frozenset(explained - features))

    @property
    def first_free_day(self) -> int:
        """The last cases of one event, mixed with usual ones, can look like another."""
        return max((stop for _, stop in self.unusual), default=0)

    def rivals(self, scenarios: Iterable[Scenario]) -> list[Scenario]:
        return [each for each in scenarios if not features_of(each) <= self.explained]

    def tables(
        self,
        tx: Transaction,
        process: Process,
        periods: Periods,
        scenarios: list[Scenario],
        also: Iterable[str] = (),
    ) -> list[pd.DataFrame]:
        """The earlier and the recent cases: the model's columns, what the scenarios name, and `also`."""
        terms, live = Terms.used_in(scenarios), registry.live_version(tx)
        assert live is not None
        if terms.prediction:
            add_fair_predictions(tx, process, periods)
        columns = {
            name: first
            for name, first in columns_of(process, live, terms.columns).items()
            if name.casefold() not in self.explained - set(map(str.casefold, terms.columns))
        }
        activities = {name.strip().casefold(): name for name in (*also, *terms.activities)}
        return terms.narrowed(*periods.tables(columns, [*activities.values()]))


def usual_table(tx: Transaction, process: Process) -> pd.DataFrame | None:
    """The cases that a change of the last four weeks would be judged against. None without a model."""
    if not registry.live_version(tx):
        return None
    periods = periods_since(tx, process, day_of(tx.watermark) - 4 * WEEK + 1)
    tables = Background((), frozenset()).tables(tx, process, periods, list(process.described))
    return max(tables, key=len)
