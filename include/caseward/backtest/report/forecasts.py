"""How far the aggregate forecast was from the final figure."""

from collections.abc import Sequence

import numpy as np

from caseward.backtest.protocol import Backtest, Round
from caseward.cases.history import Prefixes
from caseward.targets.aggregate import absolute_error, aggregate

DAY = 86_400


def forecast_error(backtest: Backtest, rounds: Sequence[Round], strategy: str) -> float | None:
    """The mean over updates of the error for the period under way, on its cases started by then."""
    if backtest.indicator.task == "multiclass":
        return None
    errors = [error for each in rounds if (error := _error_at(backtest, each, strategy)) is not None]
    return float(np.mean(errors)) if errors else None


def _error_at(backtest: Backtest, round_: Round, strategy: str) -> float | None:
    process, history, now = backtest.process, backtest.history, round_.interval.start
    outcomes, is_number = backtest.indicator.outcomes(history), backtest.indicator.task == "regression"
    # No period is longer than a quarter.
    cases = np.flatnonzero((history.started_at <= now) & (history.started_at > now - 93 * DAY))
    if not len(cases):
        return None
    started, decided_at = history.started_at[cases], outcomes.decided_at[cases]
    events_so_far = np.bincount(history.case_of_row, history.times <= now).astype(int)[cases]
    prefixes = Prefixes(history.first_row[cases] + events_so_far - 1, np.full(len(cases), now))
    predicted = round_.models[strategy].predict(process, history, prefixes)["value"].to_numpy()
    final = outcomes.value[cases]
    if is_number:
        took = (history.times[history.last_row[cases]] - started) / DAY
        final, predicted = np.where(np.isnan(decided_at), np.nan, took), predicted + (now - started) / DAY

    how = process.predict.aggregate.per, process.columns.timezone, np.zeros(len(cases)) if is_number else None
    forecast = aggregate(started, np.where(decided_at <= now, final, np.nan), predicted, *how)
    return absolute_error(forecast[-1:], aggregate(started, final, final, *how))
