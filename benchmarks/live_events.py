"""Does the daily loop name an event that is put into a real log, with that log's own drift around it?

    python benchmarks/live_events.py [--others] [LOG ...]

A trial runs production's days around a start date, with both scenarios of the log described. From that
date on, new cases undergo one of the two events, or a third that nobody described. `--others` takes start
dates that played no part in the method's development.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from live_accuracy import QUESTIONS, Production, Question

from caseward.alerts.outbox import ALERTS
from caseward.process.scenarios import load_scenarios


@dataclass(frozen=True)
class Surge:
    """One value of a column takes about half of the cases."""

    column: str
    value: str

    def estimate(self) -> dict:
        return {"feature": self.column, "share": {"value": self.value, "location": 0.55, "spread": 0.1}}

    def apply(self, events: pd.DataFrame, later: pd.Series) -> pd.DataFrame:
        cases, column = events["case"][later].unique(), self.column.casefold()
        taken = events["case"].isin(cases[np.random.default_rng(0).random(len(cases)) < 0.45])
        return events.assign(**{column: events[column].mask(taken, self.value)})


@dataclass(frozen=True)
class Scale:
    """A number is multiplied, and the expert's guess is 10% off."""

    column: str
    factor: float

    def estimate(self) -> dict:
        prior = {"location": 1.1 * self.factor, "spread": 0.2 * self.factor, "relative": True}
        return {"feature": self.column, "mean": prior}

    def apply(self, events: pd.DataFrame, later: pd.Series) -> pd.DataFrame:
        column = self.column.casefold()
        numbers = pd.to_numeric(events[column]) * np.where(later, self.factor, 1)
        return events.assign(**{column: numbers.astype("str")})


@dataclass(frozen=True)
class Delay:
    """The wait before an activity is multiplied, and the rest of the case comes that much later."""

    activity: str
    factor: float

    def estimate(self) -> dict:
        prior = {"location": self.factor, "spread": 0.3 * self.factor, "relative": True}
        return {"feature": f"wait before {self.activity}", "mean": prior}

    def apply(self, events: pd.DataFrame, later: pd.Series) -> pd.DataFrame:
        waits = events.groupby("case")["time"].diff().dt.total_seconds().fillna(0)
        added = (self.factor - 1) * waits * (later & (events["activity"] == self.activity))
        return moved_to(events, events["time"] + pd.to_timedelta(added.groupby(events["case"]).cumsum(), "s"))


Event = Surge | Scale | Delay


@dataclass(frozen=True)
class Plan:
    starts: list[str]
    other_starts: list[str]
    described: dict[str, Event]
    undescribed: Event
    weeks_before: int = 30
    weeks_after: int = 6
    every: int = 3


PLANS = {
    "incidents": Plan(
        ["2016-04-11", "2016-04-28"], ["2016-04-20"],
        {"outage": Surge("category", "Category 46"), "short_staffed": Delay("Resolved", 3)},
        Surge("category", "Category 53"), weeks_after=3, every=2,
    ),
    "helpdesk": Plan(
        ["2011-04-04", "2012-02-06"], ["2012-10-10"],
        {"bad_release": Surge("product", "Value 4"), "short_staffed": Delay("Take in charge ticket", 4)},
        Surge("workgroup", "Value 3"),
    ),
    "sepsis": Plan(
        ["2014-08-04", "2014-10-20"], ["2014-06-11"],
        {"younger_patients": Scale("Age", 0.7), "wards_full": Delay("Admission NC", 4)},
        Scale("Leucocytes", 2.5),
    ),
    "fines": Plan(
        ["2007-05-07", "2009-09-07"], ["2004-03-10"],
        {"tariff_rise": Scale("amount", 2), "lorry_checks": Surge("vehicleClass", "C")},
        Surge("vehicleClass", "M"), weeks_before=60, every=6,
    ),
}  # fmt: skip


def moved_to(events: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    return events.assign(time=times.dt.round("s").dt.as_unit("us")).sort_values("time", kind="stable")


def around(
    name: str, events: pd.DataFrame, start: pd.Timestamp, after: timedelta
) -> tuple[Question, pd.DataFrame, pd.Series]:
    """The question and the cases of a trial, and which events are of cases that began from its start."""
    plan, began = PLANS[name], events.groupby("case")["time"].transform("min")
    kept = began.between(start - timedelta(weeks=plan.weeks_before), start + after)
    question = replace(QUESTIONS[name], every=plan.every, stop=f"{start + after:%Y-%m-%d}")
    return question, events[kept], began[kept] >= start


def trials(name: str, starts: list[str]) -> Iterator[dict]:
    plan, events = PLANS[name], QUESTIONS[name].events().sort_values("time", kind="stable")
    process = QUESTIONS[name].process(QUESTIONS[name].late)
    scenarios = [
        {"name": key, "description": key, "estimates": [each.estimate()]}
        for key, each in plan.described.items()
    ]
    with TemporaryDirectory() as folder:
        (file := Path(folder, "scenarios.yaml")).write_text(json.dumps(scenarios))
        process._described = load_scenarios(file)
    for start in pd.to_datetime(starts, utc=True):
        question, kept, later = around(name, events, start, timedelta(weeks=plan.weeks_after))
        for truth, event in [*plan.described.items(), (None, plan.undescribed)]:
            alerts = Production(question, process, event.apply(kept, later)).tx.find(ALERTS)
            said = sorted(((each.as_of - start).days, each.scenario) for each in alerts if each.scenario)
            named = {scenario for day, scenario in said if day >= 0}
            yield {
                "log": name,
                "start": f"{start:%Y-%m-%d}",
                "event": truth,
                "slow-down": isinstance(event, Delay),
                "days": next((day for day, scenario in said if day >= 0 and scenario == truth), np.nan),
                "wrong": bool(named - {truth}),
                "named before": sum(day < 0 for day, _ in said),
            }


if __name__ == "__main__":
    rows = []
    for log in [word for word in sys.argv[1:] if word != "--others"] or PLANS:
        for row in trials(log, PLANS[log].other_starts if "--others" in sys.argv else PLANS[log].starts):
            print(row, flush=True)
            rows.append(row)
    table = pd.DataFrame(rows).eval("right = days.notna() and not wrong", engine="python")
    for title, part in (("described events", table["event"].notna()), ("slow-downs", table["slow-down"])):
        print(f"Named right: {table['right'][part].sum()} of {part.sum()} {title}")
    print(f"Median days: {table['days'].median():g}. A wrong cause: {table['wrong'].sum()} of {len(table)}")
