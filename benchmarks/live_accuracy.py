"""How good production's stored predictions are on real logs, judged against the raw log.

    python benchmarks/live_accuracy.py [--no-gate | --remaining] [LOG ...]

Skill is the share of the Brier score that is saved against knowing only a case's age. Production's days run
in memory, which gives the same predictions as a replay.
"""

import os
import sys
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from caseward.alerts.outbox import ALERTS
from caseward.backtest.days import Days
from caseward.cases.history import seconds
from caseward.days import DAY
from caseward.engine.replay import run_times
from caseward.engine.status import forecast
from caseward.models.gate import judge
from caseward.models.histories import read_log
from caseward.models.registry import VERSIONS
from caseward.monitoring.accuracy.store import accuracy_series
from caseward.monitoring.store import INCIDENTS
from caseward.process import Process

REAL = Path(os.environ["CASEWARD_LOGS"]) / "real"
XES = {"case": "case:concept:name", "activity": "concept:name", "time": "time:timestamp"}
SERVICE_NOW = {"case": "number", "activity": "incident_state", "time": "sys_updated_at"}
LATEST_CASES = 3_000
NEVER = datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Question:
    """Will a case take more than `days` to reach one of `until`? All other settings are the defaults."""

    file: str
    days: int
    until: list[str]
    every: int
    """Days between runs. Never a multiple of 7, so that all weekdays are seen."""
    stop: str
    """Where the log stops being a fair picture of its process."""
    case: list[str]
    event: list[str]

    @property
    def idle_days(self) -> int:
        return max(3 * self.days, 90)

    @property
    def late(self) -> dict[str, Any]:
        return {"duration": {"over": f"{self.days}d", "until": self.until}}

    def events(self) -> pd.DataFrame:
        return read_log(self.process(self.late), REAL / self.file)

    def process(self, predict: dict[str, Any]) -> Process:
        spelling = {"time_format": "%d/%m/%Y %H:%M", "missing": ["?"]}
        return Process.model_validate(
            {
                "name": "trial",
                "columns": SERVICE_NOW | spelling if self.file.endswith(".zip") else XES,
                "complete": {"activities": self.until, "idle": f"{self.idle_days}d"},
                "predict": predict,
                "features": {"case": self.case, "event": self.event},
            }
        )


QUESTIONS = {
    "incidents": Question(
        "incident_event_log.zip", 5, ["Resolved", "Closed"], 1, "2016-06-01",
        ["contact_type", "location", "category", "subcategory"],
        ["priority", "impact", "urgency", "assignment_group", "reassignment_count", "reopen_count"],
    ),
    "helpdesk": Question(
        "helpdesk.xes.gz", 14, ["Resolve ticket", "Closed"], 6, "2013-11-01",
        ["customer", "product", "responsible_section", "service_type", "support_section", "workgroup"],
        ["org:resource", "seriousness_2", "service_level"],
    ),
    "sepsis": Question(
        "Sepsis.xes.gz", 7, [f"Release {kind}" for kind in "ABCDE"], 3, "2015-02-20",
        ["Age", "Diagnose", "DisfuncOrg", "Hypotensie", "InfectionSuspected", "SIRSCriteria2OrMore"],
        ["CRP", "LacticAcid", "Leucocytes", "org:group"],
    ),
    "permits": Question(
        "BPIC15_1.xes.gz", 60, ["01_HOOFD_510_2", "01_HOOFD_510_1", "01_HOOFD_495"], 13, "2015-01-01",
        ["case:Responsible_actor", "case:parts"], ["monitoringResource", "org:resource"],
    ),
    "fines": Question(
        "Road_Traffic_Fine_Management_Process.xes.gz", 180, ["Payment"], 45, "2006-01-01",
        ["amount", "article", "vehicleClass", "points"], ["org:resource", "notificationType"],
    ),
}  # fmt: skip
OTHERS = {f"permits_{n}": replace(QUESTIONS["permits"], file=f"BPIC15_{n}.xes.gz") for n in range(2, 6)}
OTHERS["receipt"] = Question(
    "receipt.xes.gz", 3, ["T10 Determine necessity to stop indication"], 2, "2012-01-01",
    ["case:channel", "case:department", "case:responsible"], ["org:resource", "org:group"],
)  # fmt: skip


class Production:
    """One question's days, and the truth. Times are days since 1970."""

    def __init__(self, question: Question, process: Process, events: pd.DataFrame) -> None:
        self.question, stop = question, datetime.fromisoformat(question.stop).replace(tzinfo=UTC)
        times = pd.Series(seconds(events["time"]) / DAY, events["case"].array)
        start = times.groupby(level=0).min()
        end = times[events["activity"].isin(question.until).to_numpy()].groupby(level=0).min()
        self.cases = pd.DataFrame({"start": start, "end": end.reindex(start.index, fill_value=np.inf)})
        self.cases["last"] = times.groupby(level=0).max()
        self.last_event = times.max()
        self.runs = run_times(events["time"].min().to_pydatetime(), stop, timedelta(question.every), stop)
        self.days = Days(process, events[events["time"] <= stop].reset_index(drop=True), {"file": process})
        self.tx, self.forecasts = self.days.view("file"), []
        for time in self.runs:
            self.days.run([time])
            self.forecasts += [(time, each) for each in forecast(self.tx, self.days.process)]

    @cached_property
    def made(self) -> pd.DataFrame:
        made = self.days.predictions("file").join(self.cases, on="case_id")
        return made.assign(at=seconds(made["as_of"]) / DAY)

    def skill(self, begun_from: float = -np.inf) -> float:
        allowed = self.question.days
        cases = self.cases.assign(due=self.cases["start"] + allowed)
        late, ours, plain = cases["end"] > cases["due"], 0.0, 0.0
        for now, made in self.made.groupby("at"):
            is_open = cases["start"].between(begun_from, now) & (
                now < cases[["end", "due"]].min(axis="columns")
            )
            asked = cases[is_open & (cases["due"] < self.last_event)]
            rule = pd.Series(by_age(cases, now - asked["start"], now, allowed), asked.index)
            said = made.set_index("case_id")["value"].reindex(asked.index).fillna(rule)
            ours += np.square(said - late[asked.index]).sum()
            plain += np.square(rule - late[asked.index]).sum()
        return 1 - ours / plain

    def warnings(self) -> dict[str, float]:
        """Over the runs at which there was a model."""
        runs = [time for time in self.runs if time.timestamp() / DAY >= self.made["at"].min()]
        grave = {"severity": ["warning", "critical"]}
        incidents = self.tx.find(INCIDENTS, kind=["drift", "accuracy"], **grave)
        is_open = [
            any(each.opened_at <= time < (each.closed_at or NEVER) for each in incidents) for time in runs
        ]
        years = (runs[-1] - runs[0]) / timedelta(365)
        return {
            "warnings": len(self.tx.find(ALERTS, **grave)),
            "years": years,
            "in incident": np.mean(is_open),
        }

    def forecasts_held(self, truth: pd.Series) -> float:
        """Of those that a model made while some of their cases were undecided."""
        month, held = pd.to_datetime(self.cases["start"], unit="D").dt.to_period("M"), []
        for time, each in self.forecasts:
            if each.decided < each.cases and time.timestamp() / DAY >= self.made["at"].min():
                begun = (month == pd.Period(each.start, "M")) & (
                    self.cases["start"] <= time.timestamp() / DAY
                )
                held.append(each.low - 1e-9 <= truth[begun].mean() <= each.high + 1e-9)
        return float(np.mean(held))


def by_age(cases: pd.DataFrame, ages: pd.Series, now: float, allowed: float) -> np.ndarray:
    """The late share among the latest cases past their deadline that had reached each age."""
    known = cases[cases["start"] + allowed <= now].nlargest(LATEST_CASES, "start")
    took = np.sort(known["end"] - known["start"])
    return ((took > allowed).sum() + 0.5) / (len(took) - np.searchsorted(took, ages) + 1)


def deadline(question: Question) -> dict[str, float]:
    run = Production(question, question.process(question.late), question.events())
    verdicts = [each.verdict for each in run.tx.find(VERSIONS)]
    return {
        "skill": run.skill(),
        **run.warnings(),
        "forecasts held": run.forecasts_held(run.cases["end"] > run.cases["start"] + question.days),
        "versions": len(verdicts),
        "rejected": verdicts.count("worse"),
    }


def remaining(question: Question) -> dict[str, float]:
    """A case that never reaches `until` is waited for until it has gone idle."""
    run = Production(
        question, question.process({"remaining_time": {"until": question.until}}), question.events()
    )
    ends = run.cases["end"].where(run.cases["end"] < np.inf, run.cases["last"] + question.idle_days)
    made = run.made.query("not certain")
    left = made["case_id"].map(ends) - made["at"]
    return {
        "inside the 80%": left.between(made["low"], made["high"]).mean(),
        "true error": (left - made["value"]).abs().mean(),
        "reported": pd.DataFrame(accuracy_series(run.tx))["measured"].mean(),
        "error by age alone": (left - made["baseline"]).abs().mean(),
        "forecasts held": run.forecasts_held(ends - run.cases["start"]),
    }


def always_passing(*arguments: Any) -> Any:
    return replace(judge(*arguments), outcome="passed")


if __name__ == "__main__":
    names = [word for word in sys.argv[1:] if not word.startswith("--")] or list(QUESTIONS)
    measure, rows = remaining if "--remaining" in sys.argv else deadline, {}
    with (
        patch("caseward.retraining.stages.judge", always_passing)
        if "--no-gate" in sys.argv
        else nullcontext()
    ):
        for name in names:
            rows[name] = measure((QUESTIONS | OTHERS)[name])
            print(name, {key: round(float(value), 4) for key, value in rows[name].items()}, flush=True)
    table = pd.DataFrame(rows)
    print(table.assign(mean=table.mean(axis="columns")).T.round(3).to_string())
    if "warnings" in table.index:
        print(f"{table.loc['warnings'].sum() / table.loc['years'].sum():.1f} warnings a year")
