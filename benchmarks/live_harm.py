"""Does a change that costs accuracy raise a warning?

From a start date on, the new cases of a real log trade their durations: at random, or the slow ones with
the fast ones. Only a case's end moves, and its steps after that are dropped. The share of late cases stays.
The cost is the share of the skill that is lost against the unchanged log, at the same runs.
"""

import sys
from datetime import timedelta

import numpy as np
import pandas as pd
from live_accuracy import QUESTIONS, Production, Question
from live_events import PLANS, around, moved_to

from caseward.alerts.outbox import ALERTS
from caseward.days import DAY

LOGS = ("incidents", "helpdesk", "sepsis")
"""On the fines the model has little skill to lose."""
HARMFUL = 1 / 3


def traded(question: Question, events: pd.DataFrame, later: pd.Series, how: str) -> pd.DataFrame:
    began = events.groupby("case")["time"].transform("min")
    ages = (events["time"] - began).dt.total_seconds()
    took = ages[events["activity"].isin(question.until) & later & (ages > 0)].groupby(events["case"]).min()
    took = took.sort_values()
    others = took.to_numpy()[::-1] if how == "reversed" else np.random.default_rng(0).permutation(took)
    own, new = (events["case"].map(each).fillna(0) for each in (took, pd.Series(others, took.index)))
    times = began + pd.to_timedelta(np.where(ages < own, ages, ages + new - own), "s")
    kept = (ages >= own) | (ages < new)
    return moved_to(events[kept], times[kept])


def watched(question: Question, events: pd.DataFrame, start: pd.Timestamp) -> tuple[float, int | None]:
    """The skill on the cases since the start, and the days to the first warning."""
    run = Production(question, question.process(question.late), events)
    alerts = run.tx.find(ALERTS, kind=["drift", "harm", "accuracy"], severity=["warning", "critical"])
    delays = [(each.as_of - start).days for each in alerts if each.as_of > start]
    return run.skill(start.timestamp() / DAY), min(delays, default=None)


def main() -> None:
    print("| Log | Start | Change | Skill | Skill lost | Days to a warning |\n|---|---|---|--:|--:|--:|")
    warned = []
    for name in sys.argv[1:] or LOGS:
        events = QUESTIONS[name].events().sort_values("time", kind="stable")
        watch = timedelta(weeks=2 * PLANS[name].weeks_after - 2, days=QUESTIONS[name].days)
        for start in pd.to_datetime(PLANS[name].starts[1:] + PLANS[name].other_starts, utc=True):
            question, kept, later = around(name, events, start, watch)
            found = {"none": watched(question, kept, start)}
            found |= {
                how: watched(question, traded(question, kept, later, how), start)
                for how in ("random", "reversed")
            }
            for how, (skill, days) in found.items():
                lost = 1 - skill / found["none"][0]
                if lost >= HARMFUL and found["none"][0] > 0:
                    warned.append(days is not None)
                print(
                    f"| {name} | {start:%Y-%m-%d} | {how} | {skill:.3f} | {lost:.0%} | {days or '-'} |",
                    flush=True,
                )
    print(f"\n{sum(warned)} of the {len(warned)} changes that cost a third of the skill raised a warning.")


if __name__ == "__main__":
    main()
