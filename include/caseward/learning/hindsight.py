"""Finds attributes that give the outcome away.

Many exports write a column's final value on every row of a case. A model that reads it looks
excellent on the past and fails on open cases. The sign is that the column alone, at a case's very
first event, all but settles the outcome.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from caseward.cases.history import History
from caseward.features import needed_columns
from caseward.features.feature import Feature
from caseward.features.indicator import indicator_on
from caseward.learning.cohort import Cohort
from caseward.learning.fit import NothingToLearn, fit_cases
from caseward.learning.metrics import HEADLINE, metrics
from caseward.learning.model import Member, Model
from caseward.process import Process
from caseward.process.model import ModelSettings

MOST_CASES = 3000
FEWEST_OF_EACH = 15
SUSPICIOUS = 0.7
"""The share of the way from a model without attributes to a perfect one."""
SMALLEST_GAIN = 0.1
STRENGTH = {"yes_no": "auc", "number": "skill", "category": "accuracy"}


@dataclass(frozen=True)
class Hindsight:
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


def find_hindsight(process: Process, history: History, cases: np.ndarray) -> list[Hindsight]:
    """The suspicious features, strongest first; none where the cases are too few to tell."""
    indicator = indicator_on(history, process)
    task, strength = indicator.task, STRENGTH[indicator.task]
    # A column that sets the deadline is meant to tell.
    names = {process.columns.in_frame(name): name for name in needed_columns(process)}
    names = {column: name for column, name in names.items() if column not in indicator.columns}
    drawn = np.random.default_rng(0).permutation(np.unique(cases))[:MOST_CASES]
    training, held_out = drawn[::2], Cohort(process, history, drawn[1::2])
    first = held_out.prefixes.at == history.started_at[held_out.case]
    first &= history.position[held_out.prefixes.rows] == 0
    truth = held_out.truth[first]
    if (
        not names
        or min(len(truth) / 2, *(np.bincount(truth == 1, minlength=2) if task == "yes_no" else [np.inf]))
        < FEWEST_OF_EACH
    ):
        return []

    def scores(
        process: Process, keep: Callable[[Feature], bool], rows: np.ndarray | slice
    ) -> dict[str, float]:
        model = Model((Member(fit_cases(process, history, training, keep)),))
        return metrics(task, held_out.truth[rows], model.tuned_on(held_out).answer(held_out)[rows])

    quick = process.model_copy(update={"model": ModelSettings(max_prefixes=5000, feature_share=1)})

    def at_first_event(column: str) -> float:
        return scores(quick, lambda feature: feature.column in ("", "activity", column), first).get(
            strength, 0
        )

    try:
        bare = max(at_first_event(""), 0.5 if task == "yes_no" else 0)
        alone = {column: at_first_event(column) for column in names}
    except NothingToLearn:
        return []
    least = bare + max(SUSPICIOUS * (1 - bare), SMALLEST_GAIN)
    found = sorted((column for column in names if alone[column] >= least), key=lambda column: -alone[column])
    if not found:
        return []
    measure = HEADLINE[task]
    with_them = scores(process, lambda feature: True, slice(None)).get(measure)
    without = scores(process, lambda feature: feature.column not in found, slice(None)).get(measure)
    return [
        Hindsight(names[column], alone[column], strength, with_them, without, measure) for column in found
    ]
