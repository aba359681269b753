"""When to update: accuracy against the number of retrainings, for several sets of triggers.

A policy is asked at the start of each interval, so a small step lets it choose its moment.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from caseward.backtest.intervals import Interval
from caseward.backtest.monitor import Monitor
from caseward.backtest.run import Backtest, Round, always
from caseward.backtest.track import HOLD_OUT_EVERY, Track
from caseward.cases.cohorts import NEARLY_ALL
from caseward.cases.history import History
from caseward.learning.fit import NothingToLearn
from caseward.learning.metrics import metrics
from caseward.learning.model import Member, Model
from caseward.process import Process

POLICIES: dict[str, dict[str, Any]] = {
    "every 30d": {"periodic": {"every": "30d"}},
    "every 90d": {"periodic": {"every": "90d"}},
    "every 365d": {"periodic": {"every": "365d"}},
    "accuracy": {"accuracy": {}},
    "drift": {"drift": {}},
    "accuracy or drift": {"accuracy": {}, "drift": {}},
}
NAMES = ("never", "every step", *POLICIES, "process file")


class Triggered:
    """The policy of a backtest's one track: update when the process's triggers would."""

    def __init__(self, backtest: Backtest) -> None:
        self._backtest, self._deployments = backtest, 0
        [track], history, first = backtest.tracks.values(), backtest.history, backtest.intervals[0]
        fixed = backtest.indicator.horizon
        usual = np.quantile(first.ends - history.started_at[first.ended], NEARLY_ALL)
        self.monitor = Monitor(track.process, history, fixed.total_seconds() if fixed else float(usual))

    def __call__(self, track: Track, interval: Interval) -> bool:
        last = track.updates[-1]
        if len(track.updates) > self._deployments:
            self._deploy(track, last)
        return self.monitor.wants_retraining(_time(interval), interval.ended[len(last.ended) :])

    def _deploy(self, track: Track, interval: Interval) -> None:
        assert track.model is not None
        training = interval.ended[-self._backtest.train :]
        held_out = np.arange(len(training)) % HOLD_OUT_EVERY == 0
        trial = track.model
        if track.process.update.triggers.accuracy:
            try:
                trial = Model((Member(self._backtest.shop.fit(training[~held_out])),), track.model.tuning)
            except NothingToLearn:
                held_out[:] = False
        self.monitor.deploy(_time(interval), track.model, training, trial, training[held_out])
        self._deployments = len(track.updates)


def compare_policies(
    process: Process, history: History, train: int, step: int, strategy: str
) -> Iterator[dict[str, Any]]:
    """A row for each of NAMES."""
    for name in NAMES:
        settings = process.updated_by(triggers=POLICIES[name]) if name in POLICIES else process
        backtest = Backtest(settings, history, train, step, [strategy])
        triggered = Triggered(backtest)
        policy = {"never": lambda track, interval: False, "every step": always}.get(name, triggered)
        rounds = list(backtest.rounds(policy))
        yield {
            "policy": name,
            "retrainings": len(backtest.tracks[strategy].updates) - 1,
            "alerts": len(triggered.monitor.incidents),
            **_pooled(rounds, strategy, undecided=False),
            "undecided": _pooled(rounds, strategy, undecided=True),
        }


def _pooled(rounds: list[Round], strategy: str, undecided: bool) -> dict[str, float]:
    """Over all events at once, since a small step leaves an interval too few for a score of its own."""
    truth = np.concatenate([each.labels.value[each.judged(undecided)] for each in rounds])
    made = pd.concat([each.predictions[strategy][each.judged(undecided)] for each in rounds])
    return metrics(rounds[0].models[strategy].task, truth, made)


def _time(interval: Interval) -> datetime:
    return datetime.fromtimestamp(interval.start, UTC)
