"""The figures behind the report. Its charts leave out events whose outcome was certain."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from caseward.backtest.protocol import Backtest, Round
from caseward.cases.history import Prefixes, timestamps
from caseward.days import DAY
from caseward.models.gate import is_age
from caseward.models.metrics import HEADLINE, metrics
from caseward.models.model import Member, Model
from caseward.models.votes import Votes
from caseward.targets.aggregate import absolute_error, aggregate

MOST_SQUARES = 30
ROWS_PER_SQUARE = 3000
LENGTHS = np.array([1, 2, 3, 4, 5, 6, 8, 11, 16, 21, 31, 51, 101])
FEWEST_EVENTS = 30


def age_only(backtest: Backtest) -> list[Round]:
    """The same backtest, under `non_cumulative`, of a model that knows only a case's age."""
    sizes = backtest.train, backtest.step
    return list(Backtest(backtest.process, backtest.history, *sizes, ["non_cumulative"], is_age).rounds())


def ageing(backtest: Backtest, rounds: Sequence[Round], strategy: str) -> pd.DataFrame:
    """Each update's newest fit (rows) against its own and each later interval (columns)."""
    task, history = backtest.indicator.task, backtest.history
    rounds = rounds[:: -(-len(rounds) // MOST_SQUARES)]
    models = [
        Model((Member(each.models[strategy].fits[-1]),), each.models[strategy].calibration) for each in rounds
    ]
    squares = np.full((len(rounds), len(rounds)), np.nan)
    for column, each in enumerate(rounds):
        judged = np.flatnonzero(each.judged(undecided=True))
        judged = np.sort(np.random.default_rng(0).permutation(judged)[:ROWS_PER_SQUARE])
        votes = Votes(backtest.process, history, history.at_events(each.interval.rows[judged]))
        votes.of([model.fits[0] for model in models[: column + 1]])
        for row, model in enumerate(models[: column + 1]):
            scores = metrics(task, each.labels.value[judged], model.answer(votes))
            squares[row, column] = scores.get(HEADLINE[task], np.nan)
    starts = timestamps(np.array([each.interval.start for each in rounds]))
    return pd.DataFrame(squares, starts, starts)


def pooled(backtest: Backtest, rounds: Sequence[Round], strategy: str) -> pd.DataFrame:
    """The predictions of all intervals, with their `truth` and prefix `length`."""
    return pd.concat(
        each.predictions[strategy].assign(
            truth=each.labels.value, length=backtest.history.position[each.interval.rows] + 1
        )[each.judged(undecided=True)]
        for each in rounds
    )


def by_prefix_length(backtest: Backtest, predictions: pd.DataFrame) -> pd.Series:
    task, found = backtest.indicator.task, {}
    for group, rows in predictions.groupby(np.searchsorted(LENGTHS, predictions["length"], "right")):
        low, high = LENGTHS[group - 1], rows["length"].max()
        if len(rows) >= FEWEST_EVENTS:
            score = metrics(task, rows["truth"].to_numpy(), rows).get(HEADLINE[task])
            found[f"{low}" if low == high else f"{low} to {high}"] = score
    return pd.Series(found, dtype=float)


def calibration(backtest: Backtest, predictions: pd.DataFrame) -> pd.Series:
    """What came true, by what was predicted, in tenths of the predictions."""
    task, truth = backtest.indicator.task, predictions["truth"].to_numpy()
    came_true = truth == predictions["predicted"].to_numpy() if task == "multiclass" else truth
    pairs = pd.DataFrame({"said": predictions["value"].to_numpy(), "true": came_true.astype(float)})
    tenths = pairs.groupby(np.ceil(pairs["said"].rank(pct=True) * 10))
    return tenths.agg("median" if task == "regression" else "mean").set_index("said")["true"]


def forecast_error(backtest: Backtest, rounds: Sequence[Round], strategy: str) -> float | None:
    """The aggregate forecast's mean error over the updates, for the cases of the period so far."""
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
    return absolute_error(forecast[-1], aggregate(started, final, final, *how))
