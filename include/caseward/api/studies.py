"""Studies of a past log: the backtest, and its change points."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import pandas as pd

from caseward.api.inputs import event_frame, for_target
from caseward.backtest.days import Days, days_predictions, runs_of
from caseward.cases.history import History
from caseward.errors import UserError
from caseward.models.strategies import STRATEGIES
from caseward.monitoring import change_points
from caseward.process import Process
from caseward.process.spans import parse_span


@dataclass(frozen=True, repr=False)
class BacktestResult:
    scores: pd.DataFrame
    """A row per strategy: `skill` over a model that knows only a case's age, `auc`, and more."""
    predictions: pd.DataFrame
    """A row per strategy, run and open case."""

    def __repr__(self) -> str:
        return repr(self.scores)

    def _repr_html_(self) -> str:
        return self.scores.round(3).to_html()


def run_backtest(
    process: Process,
    log: pd.DataFrame,
    every: str | timedelta | None = None,
    strategies: Sequence[str] = tuple(STRATEGIES),
    target: str | None = None,
) -> BacktestResult:
    """Production's own days on a past log, as `caseward backtest` runs them. Without `every`, 20 runs."""
    process, events = for_target(process, target), event_frame(log)
    try:
        span = parse_span(every) if isinstance(every, str) else every
        variants = {name: process.updated_by(strategy=name) for name in strategies}
    except ValueError as error:
        raise UserError(str(error)) from None
    days = Days(process, events, variants)
    days.run(runs_of(events, span))
    scores = pd.DataFrame([days.summary(name) for name in variants], pd.Index(variants, name="strategy"))
    return BacktestResult(scores, days_predictions(days, variants))


def find_change_points(log: pd.DataFrame) -> pd.DataFrame:
    """A row per change: its `time`, the `case_index` of the first case after it, and a `description`."""
    events = event_frame(log)
    points = change_points.find_change_points(History.of(events, events["time"].max(), complete=None))
    rows = [(point.time, point.case_index, point.describe()) for point in points]
    return pd.DataFrame(rows, columns=["time", "case_index", "description"])
