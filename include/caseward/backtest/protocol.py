"""The protocol's loop: update, then predict every event up to the next update."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from caseward.backtest.intervals import Interval, intervals_of
from caseward.backtest.track import FitCache, Track
from caseward.cases.history import History
from caseward.models.features.feature import Feature
from caseward.models.metrics import metrics
from caseward.models.model import Model, with_certain
from caseward.models.votes import Votes
from caseward.process import Process
from caseward.targets import indicator_on
from caseward.targets.protocol import Labels


@dataclass(frozen=True)
class Round:
    """One interval's results, by strategy."""

    interval: Interval
    labels: Labels
    models: dict[str, Model]
    predictions: dict[str, pd.DataFrame]

    def judged(self, undecided: bool) -> np.ndarray:
        """Which of its events have a known label and, if asked, were not yet certain."""
        return pd.notna(self.labels.value) & ~(undecided & self.labels.certain)

    def scores(self, strategy: str, undecided: bool = False) -> dict[str, float]:
        rows, task = self.judged(undecided), self.models[strategy].task
        scores = metrics(task, self.labels.value[rows], self.predictions[strategy][rows])
        # The protocol counts an interval with no yes, true or predicted, as an F1 of 0.
        return {"f1": 0.0} | scores if task == "binary" and scores else scores


class Backtest:
    def __init__(
        self,
        process: Process,
        history: History,
        train: int,
        step: int,
        strategies: Iterable[str],
        keep: Callable[[Feature], bool] | None = None,
    ) -> None:
        self.process, self.history, self.train, self.step = process, history, train, step
        self.indicator = indicator_on(history, process)
        self.intervals = intervals_of(process, history, train, step)
        self.fit_cache = FitCache(process, history, keep)
        sizes = {"window": train, "max_cases": max(process.update.max_cases, train)}
        self.tracks = {name: Track(process.updated_by(strategy=name, **sizes)) for name in strategies}

    def rounds(self) -> Iterator[Round]:
        """Runs the tracks forward, so it can be called only once."""
        for interval in self.intervals:
            self.fit_cache.begin_interval()
            for track in self.tracks.values():
                track.update(interval, self.fit_cache)
            yield self._predict(interval)

    def _predict(self, interval: Interval) -> Round:
        models = {name: track.model for name, track in self.tracks.items() if track.model}
        prefixes = self.history.at_events(interval.rows)
        labels = self.indicator.labels(self.history, prefixes)
        votes = Votes(self.process, self.history, prefixes[~labels.certain])
        votes.of([fit for model in models.values() for fit in model.fits])  # one encoding for them all
        predictions = {
            name: pd.DataFrame(with_certain(model.task, model.answer(votes), labels))
            for name, model in models.items()
        }
        return Round(interval, labels, models, predictions)


def scores_by_interval(rounds: Sequence[Round], strategy: str, undecided: bool = False) -> pd.DataFrame:
    return pd.DataFrame([each.scores(strategy, undecided) for each in rounds], dtype=float)


def mean_scores(rounds: Sequence[Round], strategy: str, undecided: bool = False) -> dict[str, float]:
    return scores_by_interval(rounds, strategy, undecided).mean().to_dict()
