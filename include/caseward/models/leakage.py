"""Finds attributes that give the outcome away.

Many exports write a column's final value on every row of a case. A model that reads it looks
excellent on the past and fails on open cases. The sign is that the column alone, at a case's very
first event, all but settles the outcome, or tells much of it and takes away much of the later error.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from caseward.cases.history import History
from caseward.models.cohort import Cohort
from caseward.models.features import needed_columns
from caseward.models.features.feature import Feature
from caseward.models.fit import NothingToLearn, fit_cases
from caseward.models.metrics import HEADLINE, losses, metrics
from caseward.models.model import Member, Model
from caseward.process import Process
from caseward.process.model import ModelSettings
from caseward.targets import indicator_on
from caseward.targets.protocol import Task

MOST_CASES = 3000
FEWEST_OF_EACH = 15
SETTLES = 0.7
"""The share of the way from a model without attributes to a perfect one."""
LOSS_LEFT = 0.6
SMALLEST_GAIN = 0.1
QUICK = ModelSettings(trees=30, learning_rate=0.15, feature_share=0.6, max_prefixes=10_000)
STRENGTH = {"binary": "auc", "regression": "skill", "multiclass": "accuracy"}


@dataclass(frozen=True)
class Leak:
    column: str
    alone: float
    """What it reaches at first events, in `alone_measure`, with no other attribute."""
    alone_measure: str
    with_it: float | None
    without_it: float | None
    """The score on held-out cases, in `measure`, without any of the columns that were found."""
    measure: str

    def describe(self) -> str:
        text = (
            f"{self.column} may give the outcome away: at a case's first event, it alone reaches "
            f"{self.alone_measure} {self.alone:.2f}. If it is filled in later, remove it from `features`."
        )
        if self.with_it is None or self.without_it is None:
            return text
        return f"{text} Then expect {self.measure} {self.without_it:.3g}, not {self.with_it:.3g}."


def find_leakage(process: Process, history: History, cases: np.ndarray) -> list[Leak]:
    """The suspicious features, strongest first; none where the cases are too few to tell."""
    indicator = indicator_on(history, process)
    # A column that sets the deadline is meant to tell.
    names = {process.columns.in_frame(name): name for name in needed_columns(process)}
    names = {column: name for column, name in names.items() if column not in indicator.columns}
    trial = _Trial(process, history, cases, indicator.task)
    if not names or not trial.can_tell():
        return []
    try:
        bare, alone = trial.with_only(""), {column: trial.with_only(column) for column in names}
    except NothingToLearn:
        return []
    found = [column for column in names if alone[column].gives_away(bare, indicator.task)]
    if not found:
        return []
    with_them = trial.headline(lambda feature: True)
    without = trial.headline(lambda feature: feature.column not in found)
    measures = STRENGTH[indicator.task], HEADLINE[indicator.task]
    return [
        Leak(names[column], alone[column].at_first_event, measures[0], with_them, without, measures[1])
        for column in sorted(found, key=lambda column: -alone[column].at_first_event)
    ]


@dataclass(frozen=True)
class _Strength:
    at_first_event: float
    loss: float
    """Over all prefixes."""

    def gives_away(self, bare: "_Strength", task: Task) -> bool:
        gain = self.at_first_event - bare.at_first_event
        settles = gain >= SETTLES * (1 - bare.at_first_event)
        # An honest column often decides the route, and so much of the next activity.
        explains = task != "multiclass" and self.loss <= LOSS_LEFT * bare.loss
        return gain >= SMALLEST_GAIN and (settles or explains)


class _Trial:
    """Learns from a random half of the cases, and scores on the other."""

    def __init__(self, process: Process, history: History, cases: np.ndarray, task: Task) -> None:
        drawn = np.random.default_rng(0).permutation(np.unique(cases))[:MOST_CASES]
        self._process, self._task, self._training = process, task, drawn[::2]
        self._held_out = Cohort(process, history, drawn[1::2])
        self._first = Cohort(process, history, drawn[1::2], first_events=True)

    def can_tell(self) -> bool:
        truth = self._first.truth
        rarer = np.bincount(truth == 1, minlength=2).min() if self._task == "binary" else len(truth) / 2
        return bool(rarer >= FEWEST_OF_EACH)

    def with_only(self, column: str) -> _Strength:
        """Besides the activities and the clock."""
        quick = self._process.model_copy(update={"model": QUICK})
        model = self._model(quick, lambda feature: feature.column in ("", "activity", column))
        at_first = metrics(self._task, self._first.truth, model.answer(self._first)).get(
            STRENGTH[self._task], 0
        )
        loss = losses(self._task, self._held_out.truth, model.answer(self._held_out)).mean()
        return _Strength(max(at_first, 0.5 if self._task == "binary" else 0), float(loss))

    def headline(self, keep: Callable[[Feature], bool]) -> float | None:
        answers = self._model(self._process, keep).calibrated_on(self._held_out).answer(self._held_out)
        return metrics(self._task, self._held_out.truth, answers).get(HEADLINE[self._task])

    def _model(self, process: Process, keep: Callable[[Feature], bool]) -> Model:
        return Model((Member(fit_cases(process, self._held_out.history, self._training, keep)),))
