"""Does a change that costs accuracy raise a warning?

From a start date on, the new cases of a real log trade their durations: at random, or the slow ones with
the fast ones. Their attributes and steps stay, and so does the share of late cases. Production's days run
in memory. The cost is the share of the skill that is lost against the unchanged log, at the same runs.
"""

import sys
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
from live_events import PLANS, Plan
from live_reference import Cases, by_age, in_days

from caseward.alerts.outbox import ALERTS
from caseward.backtest.days import Days
from caseward.process import Process

LOGS = ("incidents", "helpdesk", "sepsis")
"""The model has no skill to lose on the fines."""
HARMFUL = 1 / 3


@dataclass(frozen=True)
class Outcome:
    skill: float
    warned_after: int | None
    """In days."""


def traded(plan: Plan, events: pd.DataFrame, start: pd.Timestamp, how: str) -> pd.DataFrame:
    began = events.groupby("case")["time"].transform("min")
    ages = (events["time"] - began).dt.total_seconds()
    ends = events["activity"].isin(plan.question.until) & (began >= start) & (ages > 0)
    took = ages[ends].groupby(events["case"]).min().sort_values()
    others = took.to_numpy()[::-1] if how == "reversed" else np.random.default_rng(0).permutation(took)
    own, new = (events["case"].map(each).fillna(1) for each in (took, pd.Series(others, took.index)))
    moved = np.where(ages <= own, ages * new / own, ages + new - own)
    return events.assign(time=began + pd.to_timedelta(np.round(moved), "s")).sort_values(
        "time", kind="stable"
    )


def watched(plan: Plan, events: pd.DataFrame, start: pd.Timestamp, stop: pd.Timestamp) -> Outcome:
    process = Process.model_validate(plan.question.process())
    frame = events.rename(columns=process.columns.in_frame)
    frame = frame.astype(dict.fromkeys(frame, "str") | {"time": "datetime64[us, UTC]"})
    days = Days(process, frame.reset_index(drop=True), {"file": process})
    days.run(pd.date_range(events["time"].min().ceil("D"), stop, freq=f"{plan.every}D").to_pydatetime())

    log, made = Cases(plan.question, events), days.predictions("file")
    cases, at = log.ids.get_indexer(made["case_id"]), in_days(made["as_of"])
    asked = (log.start[cases] >= start.timestamp() / 86_400) & (at < np.minimum(log.end, log.deadline)[cases])
    cases, at = cases[asked], at[asked]
    late = log.end[cases] > log.deadline[cases]
    ours, plain = (np.mean((risk - late) ** 2) for risk in (made["value"][asked], by_age(log, cases, at)))
    alerts = days.view("file").find(
        ALERTS, kind=["drift", "harm", "accuracy"], severity=["warning", "critical"]
    )
    delays = [(each.as_of - start).days for each in alerts if each.as_of > start]
    return Outcome(1 - ours / plain, min(delays, default=None))


def main() -> None:
    print("| Log | Start | Change | Skill | Skill lost | Days to a warning |\n|---|---|---|--:|--:|--:|")
    warned = []
    for name in sys.argv[1:] or LOGS:
        plan, events = PLANS[name], PLANS[name].question.events()
        began = events.groupby("case")["time"].transform("min")
        for start in pd.to_datetime(plan.starts, utc=True):
            stop = start + timedelta(weeks=2 * plan.weeks_after - 2, days=plan.question.days)
            kept = events[began.between(start - timedelta(weeks=plan.weeks_before), stop)]
            usual = watched(plan, kept, start, stop)
            for how in ("unchanged", "random", "reversed"):
                found = (
                    usual
                    if how == "unchanged"
                    else watched(plan, traded(plan, kept, start, how), start, stop)
                )
                lost = 1 - found.skill / usual.skill
                if lost >= HARMFUL and usual.skill > 0:
                    warned.append(found.warned_after is not None)
                cells = (
                    name,
                    f"{start:%Y-%m-%d}",
                    how,
                    f"{found.skill:.3f}",
                    f"{lost:.0%}",
                    found.warned_after,
                )
                print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print(f"\n{sum(warned)} of the {len(warned)} changes that cost a third of the skill raised a warning.")


if __name__ == "__main__":
    main()
