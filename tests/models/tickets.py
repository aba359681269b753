"""Simulated tickets: those of the slow team take longer, and are escalated."""

import numpy as np
import pandas as pd

from caseward.cases.history import History
from tests.builders import START, day, process_with

QUESTIONS = {
    "binary": {"duration": {"over": "5d"}},
    "regression": {"remaining_time": {}},
    "multiclass": {"next_activity": {}},
}


def tickets(count=300, seed=0, slow_team="B", first_day=0, noise=0.0):
    """A ticket starts each day. Under `noise`, that share of them behaves as the other team's."""
    rng = np.random.default_rng(seed)
    team = rng.choice(["A", "B"], count)
    slow = (team == slow_team) ^ (rng.random(count) < noise)
    took = np.where(slow, rng.uniform(6, 9, count), rng.uniform(1, 4, count))
    numbers = first_day + np.arange(count)
    steps = [("New", 0), (np.where(slow, "Escalated", "Active"), 0.5), ("Closed", took)]
    events = pd.concat(
        pd.DataFrame(
            {
                "case": [f"T{number:05}" for number in numbers],
                "activity": activity,
                "time": START + pd.to_timedelta(np.round((numbers + age) * 1440), unit="min"),
                "team": team,
                "amount": rng.integers(1, 1000, count).astype(str),
            }
        )
        for activity, age in steps
    )
    return events.astype({"time": "datetime64[us, UTC]"}).reset_index(drop=True)


def ticket_process(task="binary", features=None, model=None, **changes):
    return process_with(
        predict=QUESTIONS[task],
        features={"case": ["Team"], "event": ["Amount"]} | (features or {}),
        model={"trees": 20, "learning_rate": 0.3, "feature_share": 0.8} | (model or {}),
        **changes,
    )


def history_of(events, process, as_of=None):
    return History.of(events, as_of or day(10_000), process.complete)
