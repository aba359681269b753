"""Whether a challenger may go live: it must be shown to be about as good as its rival, or better."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np
import pandas as pd

from caseward.models.calibration import calibrate
from caseward.models.cohort import Cohort, scores_on
from caseward.models.features.feature import Feature
from caseward.models.metrics import losses
from caseward.models.model import Model
from caseward.models.wording import LOSS_NAMES
from caseward.targets.protocol import Task

FEWEST_CASES, FEWEST_FOR_A_TEST = 30, 10
FOLDS = 5
CONFIDENCE = 0.975
SMALLEST_LOSS = 0.02
"""A first model may lose to the baseline by this share, however surely."""
TOLERATED_LOSS = 0.1
"""A challenger may lose by this share, however surely. The cohort shares the quirks of one period, and
the challenger is tried without its newest cases. A greater rise that could be chance waits for more cases."""
NEGLIGIBLE = 0.01
"""Nor does a rise matter that is under this share of the loss of a constant guess."""


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["first", "passed", "worse", "candidate"]
    reason: str
    challenger_scores: dict[str, float]
    live_scores: dict[str, float]


def judge(challenger: Model, rival: Model, cohort: Cohort, rival_name: str | None) -> Verdict:
    """On cases that neither was trained on, each as it would serve.

    Only the challenger is calibrated on the cohort. A live model that wins keeps its calibration, so to
    forgive it a wrong level would keep that level in production.

    Without a name, the rival is the baseline that knows only a case's age. Nothing else could serve
    in the challenger's place, so it need only not be clearly worse.
    """
    task = challenger.task
    new = _calibrated_on_other_cases(challenger, cohort)
    old = rival.answer(cohort) if rival_name else _calibrated_on_other_cases(rival, cohort)
    scores = scores_on(cohort, task, new), scores_on(cohort, task, old) if rival_name else {}
    if rival_name and cohort.cases < FEWEST_CASES:
        reason = f"only {cohort.cases} cases to compare on; a verdict needs {FEWEST_CASES}"
        return Verdict("candidate", reason, *scores)
    if cohort.cases < FEWEST_FOR_A_TEST:
        return Verdict("first", f"only {cohort.cases} cases to compare with the baseline on", *scores)

    new_loss, old_loss = (
        pd.Series(losses(task, cohort.truth, each)).groupby(cohort.case).mean() for each in (new, old)
    )
    # A version has one Brier score: that of its verdict, in which each case counts once.
    for shown, loss in zip(scores, (new_loss, old_loss), strict=True):
        if shown and task == "binary":
            shown["brier"] = float(loss.mean())
    rise, floor = new_loss - old_loss, NEGLIGIBLE * _constant_loss(task, cohort.truth) + 1e-4
    clear = rise.mean() > NormalDist().inv_cdf(CONFIDENCE) * rise.sem()
    figures = (
        f"on {cohort.cases:,} cases: {LOSS_NAMES[task]} {new_loss.mean():.4g} against "
        f"{old_loss.mean():.4g} for {rival_name or 'the baseline that knows only the age of a case'}"
    )
    if clear and rise.mean() > max(
        (TOLERATED_LOSS if rival_name else SMALLEST_LOSS) * old_loss.mean(), floor
    ):
        return Verdict("worse", f"clearly worse {figures}", *scores)
    if rival_name and rise.mean() > max(TOLERATED_LOSS * old_loss.mean(), floor):
        return Verdict("candidate", f"worse, though not clearly, {figures}", *scores)
    return Verdict("passed" if rival_name else "first", f"not clearly worse {figures}", *scores)


def is_age(feature: Feature) -> bool:
    return feature == Feature("clock", value="age")


def _constant_loss(task: Task, truth: np.ndarray) -> float:
    if task == "multiclass":
        return 1 - float(pd.Series(truth).value_counts(normalize=True).max())
    return float(np.var(truth) if task == "binary" else np.abs(truth - np.median(truth)).mean())


def _calibrated_on_other_cases(model: Model, cohort: Cohort) -> pd.DataFrame:
    if model.is_timed:
        return model.calibrated_on(cohort).answer(cohort)
    raw, settings = model.mean_vote(cohort), cohort.process.model
    fold_of = pd.factorize(cohort.case)[0] % FOLDS
    parts = []
    for fold in range(FOLDS):
        other = fold_of != fold
        calibration = calibrate(model.task, raw[other], cohort.truth[other], cohort.case[other], settings)
        parts.append(
            model.calibration.followed_by(calibration)
            .apply(model.task, raw[~other])
            .set_axis(raw.index[~other])
        )
    return pd.concat(parts).sort_index()
