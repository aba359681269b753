"""From the experts' names for features to a log's columns and activities, and to a model's inputs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import pandas as pd

from caseward.errors import UserError
from caseward.models.features.feature import Feature
from caseward.monitoring.observations import COUNT, PREDICTION, WAIT
from caseward.process import Process
from caseward.process.scenarios import Scenario
from caseward.scenarios.quantities import claims_of
from caseward.scenarios.tables import Table


@dataclass(frozen=True)
class Terms:
    columns: list[str]
    counted: list[str]
    awaited: list[str]
    prediction: bool

    @classmethod
    def of(cls, features: Iterable[str]) -> "Terms":
        names = list({name.casefold(): name for name in features}.values())
        return cls(
            [name for name in names if not _is_derived(name)],
            [name[len(COUNT) :] for name in names if name.casefold().startswith(COUNT)],
            [name[len(WAIT) :] for name in names if name.casefold().startswith(WAIT)],
            PREDICTION in map(str.casefold, names),
        )

    @classmethod
    def used_in(cls, scenarios: Iterable[Scenario]) -> "Terms":
        estimates = (estimate for scenario in scenarios for estimate in scenario.estimates)
        return cls.of(name for estimate in estimates for name in (estimate.feature, *estimate.where))

    @property
    def activities(self) -> list[str]:
        return [*self.counted, *self.awaited]

    def narrowed(self, *tables: pd.DataFrame) -> list[pd.DataFrame]:
        """Without the columns that the log never fills, and without the prediction unless it is named."""
        names = list(tables[0].columns)
        absent = [name for name in names if all(table[name].isna().all() for table in tables)]
        unwanted = [name for name in absent if not name.casefold().startswith(WAIT) and name != PREDICTION]
        unwanted += [] if self.prediction else [PREDICTION]
        return [table.drop(columns=unwanted, errors="ignore") for table in tables]

    def untouched(self, process: Process) -> Callable[[Feature], bool]:
        """Whether an input of a model stays as it was when these features move."""
        columns = set(map(process.columns.in_frame, self.columns))
        counted = {name.strip().casefold() for name in self.counted}
        clock = {*(("gap", "idle") if self.activities else ()), *(("events",) if counted else ())}

        def stays(feature: Feature) -> bool:
            if feature.kind == "clock":
                return feature.value not in clock
            if feature.column == "activity":
                return feature.value.casefold() not in counted
            # Every further event adds to the counts and sums of its other columns too.
            return feature.column not in columns and not (counted and feature.kind in ("count", "sum"))

        return stays


def judgeable(scenarios: Iterable[Scenario], *tables: pd.DataFrame) -> tuple[list[Scenario], list[str]]:
    """The scenarios that these tables can test, and what is wrong with each of the others."""
    read = [Table(table, role) for table, role in zip(tables, ("training", "recent"), strict=False)]
    sound, problems = [], []
    for scenario in scenarios:
        try:
            claims_of(scenario, *read)
            sound.append(scenario)
        except UserError as error:
            problems.append(str(error))
    return sound, problems


def _is_derived(name: str) -> bool:
    return name.casefold() == PREDICTION or name.casefold().startswith((COUNT, WAIT))
