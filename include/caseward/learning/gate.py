"""Whether a challenger may go live: it may, unless it is clearly worse."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np
import pandas as pd

from caseward.cases.history import History
from caseward.learning.cohort import Cohort
from caseward.learning.metrics import losses
from caseward.learning.model import Model
from caseward.learning.scores import scores_on
from caseward.learning.tuning import Tuning, tune, untuned
from caseward.process import Process

FEWEST_CASES = 30
FOLDS = 5
CONFIDENCE = 0.975
SMALLEST_LOSS = 0.02
"""A rise in loss of less than this share does not matter, however sure it is."""
LOSS_NAMES = {"yes_no": "Brier score", "number": "mean error", "category": "error rate"}


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["first", "passed", "worse", "too_little_data"]
    reason: str
    challenger_scores: dict[str, float]
    live_scores: dict[str, float]


def judge(
    process: Process, challenger: Model, live: Model | None, history: History, cases: np.ndarray
) -> Verdict:
    """Compares on cases that neither was trained on. The challenger's own tuning is not used."""
    cohort, task = Cohort(process, history, cases), challenger.task
    new = _tuned_on_other_cases(challenger, cohort, live.tuning if live else untuned(process.model))
    if live is None:
        return Verdict("first", "there is no live model to compare with", scores_on(cohort, task, new), {})
    old = live.answer(cohort)
    scores = scores_on(cohort, task, new), scores_on(cohort, task, old)
    if cohort.cases < FEWEST_CASES:
        reason = f"only {cohort.cases} cases to compare on; a verdict needs {FEWEST_CASES}"
        return Verdict("too_little_data", reason, *scores)

    new_loss, old_loss = (
        pd.Series(losses(task, cohort.truth, each)).groupby(cohort.case).mean() for each in (new, old)
    )
    rise = new_loss - old_loss
    clear = rise.mean() > NormalDist().inv_cdf(CONFIDENCE) * rise.sem()
    worse = clear and rise.mean() > max(SMALLEST_LOSS * old_loss.mean(), 1e-3)
    reason = (
        f"{'clearly' if worse else 'not clearly'} worse on {cohort.cases:,} cases: {LOSS_NAMES[task]} "
        f"{new_loss.mean():.4g} against the live model's {old_loss.mean():.4g}"
    )
    return Verdict("worse" if worse else "passed", reason, *scores)


def _tuned_on_other_cases(model: Model, cohort: Cohort, earlier: Tuning) -> pd.DataFrame:
    raw, settings = model.mean_vote(cohort), cohort.process.model
    fold_of = pd.factorize(cohort.case)[0] % FOLDS
    parts = []
    for fold in range(FOLDS):
        other = fold_of != fold
        tuning = tune(model.task, raw[other], cohort.truth[other], cohort.case[other], settings)
        parts.append(earlier.followed_by(tuning).apply(model.task, raw[~other]).set_axis(raw.index[~other]))
    return pd.concat(parts).sort_index()
