"""A finished backtest as figures, a recommendation and a file of predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from caseward.backtest.protocol import Backtest, Round, mean_scores, scores_by_interval
from caseward.models.metrics import HEADLINE, LOWER_IS_BETTER
from caseward.models.strategies import by_cost
from caseward.process.spans import format_span

NEGLIGIBLE = 0.005
"""A gap of this share of the best score is never worth a dearer strategy."""


@dataclass(frozen=True)
class Recommendation:
    strategy: str
    within_noise: list[str]
    """The strategies that cannot be told from the best, the cheapest first."""
    reason: str
    settings: str
    """An `update:` block for the process file."""


def summary(backtest: Backtest, rounds: Sequence[Round]) -> dict[str, dict[str, Any]]:
    """Per strategy, its mean scores over the intervals and what its training cost."""
    return {
        name: {"f1": None, "auc": None}
        | mean_scores(rounds, name)
        | {
            "undecided": mean_scores(rounds, name, undecided=True),
            "trainings": len(track.fits),
            "training_rows": sum(fit.rows for fit in track.fits),
            "training_cpu_seconds": round(sum(backtest.fit_cache.cpu_seconds[fit] for fit in track.fits), 2),
        }
        for name, track in backtest.tracks.items()
    }


def recommend(backtest: Backtest, rounds: Sequence[Round]) -> Recommendation | None:
    """The cheapest strategy within one standard error of the best; None if no event was undecided."""
    measure = HEADLINE[backtest.indicator.task]
    by_strategy = {
        name: scores_by_interval(rounds, name, undecided=True).get(measure)
        for name in by_cost(backtest.tracks)
    }
    if any(scores is None for scores in by_strategy.values()):
        return None
    scores = pd.DataFrame(by_strategy).dropna() * (-1 if measure in LOWER_IS_BETTER else 1)
    best, close = str(scores.mean().idxmax()), within_noise(scores)
    if len(scores.columns) == 1:
        reason = f"Only {best} was tried."
    elif len(scores) == 1:
        reason = "One interval cannot tell the strategies apart, since none has updated yet; lower --step."
    elif len(close) == 1:
        reason = f"On undecided cases, {best} beats the others by more than the noise between intervals."
    else:
        reason = f"On undecided cases, {', '.join(close)} are within noise; {close[0]} is the cheapest."
    return Recommendation(close[0], close, reason, _update_block(backtest, close[0]))


def within_noise(scores: pd.DataFrame) -> list[str]:
    """The columns that trail the highest by at most one standard error of their differences."""
    best = scores.mean().idxmax()
    gaps = scores.rsub(scores[best], axis="index")
    return list(scores.columns[gaps.mean() <= np.fmax(gaps.sem(), NEGLIGIBLE * abs(scores[best].mean()))])


def _update_block(backtest: Backtest, strategy: str) -> str:
    lines = ["update:", f"  strategy: {strategy}", f"  window: {backtest.train}"]
    starts = [interval.start for interval in backtest.intervals]
    if strategy != "baseline" and len(starts) > 1:
        # The latest pace, since that is the one that production will meet.
        every = timedelta(days=max(round(np.diff(starts)[-5:].mean() / 86_400), 1))
        lines += [
            "  triggers:",
            f"    periodic: {{every: {format_span(every)}}}  # about {backtest.step:,} cases",
            "    accuracy: {}",
            "    drift: {}",
        ]
    return "\n".join(lines)


def write_predictions(backtest: Backtest, rounds: Sequence[Round], path: Path) -> None:
    """A row per strategy and predicted event."""
    history = backtest.history
    rows = np.concatenate([each.interval.rows for each in rounds])
    events = {
        "case": history.events["case"].array.take(rows),
        "position": history.position[rows],
        "time": history.events["time"].array.take(rows),
        "interval": np.repeat(np.arange(len(rounds)), [len(each.interval.rows) for each in rounds]),
    }
    truth = pd.Series(np.concatenate([each.labels.value for each in rounds]))
    parts = []
    for name in backtest.tracks:
        made = pd.concat([each.predictions[name] for each in rounds], ignore_index=True)
        if backtest.indicator.task == "regression":
            made["value"] = np.nan
        else:
            made = made.drop(columns=["low", "high"])
        made = made.rename(columns={"value": "probability"}).assign(truth=truth)
        parts.append(pd.DataFrame({"strategy": name, **events}).join(made))
    pd.concat(parts).to_parquet(path, index=False)
