"""What goes live: one or more fits that vote, and their calibration."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from caseward.cases.history import History, Prefixes, timestamps
from caseward.days import DAY
from caseward.models.calibration import (
    FEWEST_CASES,
    Calibration,
    calibrate,
    interval_of,
    uncalibrated,
    with_best_threshold,
)
from caseward.models.cohort import Cohort, scores_on
from caseward.models.fit import Fit
from caseward.models.logistic import log_odds
from caseward.models.metrics import metrics
from caseward.models.reasons import top_reasons
from caseward.models.recalibration import Recalibration
from caseward.models.strategies import strategy_named
from caseward.models.survival.curves import DATES, LEVELS, days_at, through
from caseward.models.votes import Votes
from caseward.process import Process
from caseward.targets import indicator_on, timed_on
from caseward.targets.protocol import Labels, Task

LEANS_FROM = 0.05
"""The share of a model's importance from which it leans on a column."""
LIGHTEST = 0.05
MOST_MEMBERS = 12
Arrays = dict[str, Any]
"""A frame's columns. For one case, making a frame costs more than a member's vote."""


@dataclass(frozen=True)
class Member:
    fit: Fit
    age: int = 0
    """In updates."""
    weight: float = 1.0


@dataclass(frozen=True)
class Model:
    members: tuple[Member, ...]
    """The oldest first."""
    calibration: Calibration = field(default_factory=Calibration)
    recalibration: Recalibration = field(default_factory=Recalibration)
    """Only for a time-to-event model. It moves with each run, and is no part of a version."""

    @property
    def is_timed(self) -> bool:
        """Whether it has learned the time to an event. Its members all have, or none has."""
        return self.members[-1].fit.baseline is not None

    @property
    def task(self) -> Task:
        return self.members[-1].fit.task

    @property
    def fits(self) -> list[Fit]:
        return [member.fit for member in self.members]

    @property
    def shares(self) -> np.ndarray:
        weights = np.array([member.weight for member in self.members])
        return weights / weights.sum()

    def predict(self, process: Process, history: History, prefixes: Prefixes) -> pd.DataFrame:
        """A row per prefix: `value`, `predicted`, `low`, `high` and `certain`.

        A time-to-event model adds `baseline`, and `deadline` and `raw` to a risk or `DATES` to a time.
        """
        labels, votes = _undecided(process, history, prefixes)
        made = with_certain(self.task, self._answer(votes), labels)
        return pd.DataFrame(made | self._dates(made, process, history, prefixes))

    def explain(self, process: Process, history: History, prefixes: Prefixes) -> pd.DataFrame:
        """As `predict`, with `reasons`: what most raises each value. A certain outcome has none.

        A time-to-event model's risks get their `DATES` too.
        """
        return pd.DataFrame(self.explained(process, history, prefixes))

    def explained(self, process: Process, history: History, prefixes: Prefixes) -> Arrays:
        """The columns of `explain`."""
        labels, votes = _undecided(process, history, prefixes)
        answers = self._answer(votes)
        names = answers["predicted"] if self.task == "multiclass" else None
        found = iter(top_reasons(dict(zip(self.fits, self.shares, strict=True)), votes, names))
        made = with_certain(self.task, answers, labels)
        made |= self._dates(made, process, history, prefixes)
        if self.is_timed and self.task == "binary":
            days = self._days_left(made, Votes(process, history, prefixes) if labels.certain.any() else votes)
            made |= _as_dates(prefixes, days)
        reasons = ([] if certain else next(found) for certain in labels.certain.tolist())
        return made | {"reasons": np.fromiter(reasons, object)}

    def answer(self, votes: Votes) -> pd.DataFrame:
        """As `predict`, but by the fits alone, even where the outcome is certain."""
        return pd.DataFrame(self._answer(votes))

    def _answer(self, votes: Votes) -> Arrays:
        if not self.is_timed:
            return self.calibration.columns(self.task, self.mean_vote(votes))
        baseline = self.fits[-1].by_age(votes.encoder())
        mean = np.tensordot(self.shares, votes.of(self.fits), 1)
        if self.task == "regression":
            levels = -self.recalibration.undo(-logit(interval_of(votes.process.model)))
            low, value, high = (days_at(mean, level) for level in levels)
            return {"value": value, "predicted": value, "low": low, "high": high, "baseline": baseline}
        risk = expit(self.recalibration.apply(log_odds(mean[:, 0]), log_odds(baseline)))
        return self.calibration.columns(self.task, {"value": risk}) | {
            "baseline": baseline,
            "raw": mean[:, 0],
        }

    def _dates(self, made: Arrays, process: Process, history: History, prefixes: Prefixes) -> Arrays:
        if process.predict.duration:
            return {"deadline": timestamps(timed_on(history, process).deadlines(history, prefixes))}
        if self.task == "regression":
            days = [made["low"], made["value"], made["high"]]
            return _as_dates(prefixes, np.where(made["certain"], np.nan, days))
        return {}

    def _days_left(self, made: Arrays, votes: Votes) -> np.ndarray:
        """`DATES` by prefixes. The newest member's curve is shifted to have the risk at the deadline."""
        history, prefixes, fit = votes.history, votes.prefixes, self.fits[-1]
        curves = np.empty((len(prefixes), len(LEVELS)))
        for rows, encoder in votes.in_parts([fit]):
            curves[rows] = fit.curves(encoder)
        indicator = timed_on(history, votes.process)
        left = (indicator.deadlines(history, prefixes) - prefixes.at) / DAY
        in_time = np.where(made["certain"] | ~(left > 0), np.nan, -log_odds(made["value"]))
        days = [through(curves, left, in_time, level) for level in logit(interval_of(votes.process.model))]
        has_ended = indicator.ends(history).at[history.case_of_row[prefixes.rows]] <= prefixes.at
        return np.where(has_ended, np.nan, days)

    def mean_vote(self, votes: Votes) -> pd.DataFrame:
        """Of a model that is not timed: the weighted mean as `value`, and any name `predicted`."""
        cast = votes.of(self.fits)
        if self.task != "multiclass":
            return pd.DataFrame(
                {"value": sum(s * vote[:, 0] for s, vote in zip(self.shares, cast, strict=True))}
            )
        names = pd.Index(sorted({name for fit in self.fits for name in fit.names}))
        total = np.zeros((len(votes.prefixes), len(names)))
        for fit, share, vote in zip(self.fits, self.shares, cast, strict=True):
            total[:, names.get_indexer(fit.names)] += share * vote
        return pd.DataFrame({"value": total.max(axis=1), "predicted": names[total.argmax(axis=1)]})

    def importance(self) -> dict[str, float]:
        """Each of the user's columns' share of what was learned. Clock features count as the time."""
        total: Counter[str] = Counter()
        for fit, share in zip(self.fits, self.shares, strict=True):
            # How far ahead a time-to-event model is asked is no fact about the case.
            gains = fit.gains * [feature.kind != "ahead" for feature in fit.features]
            parts = share * gains / (gains.sum() or 1)
            for index in np.flatnonzero(parts):
                feature = fit.features[index]
                own = "time" if feature.kind == "clock" or feature.value.startswith("time") else "activity"
                name = feature.value if feature.kind == "function" else fit.columns[feature.column or own]
                total[name] += parts[index]
        return {column: float(part / total.total()) for column, part in total.most_common()}

    def calibrated(self, process: Process, history: History, heldout_cases: np.ndarray) -> "Model":
        """Calibrated on cases that no member has seen. Too few of them leave the calibration as it is."""
        return self.calibrated_on(Cohort(process, history, heldout_cases))

    def calibrated_on(self, cohort: Cohort) -> "Model":
        """A time-to-event model learns only its threshold here.

        The level of a cohort that is a horizon old would mislead it, since it has seen younger cases.
        """
        settings, calibration = cohort.process.model, None
        if not self.is_timed:
            calibration = calibrate(self.task, self.mean_vote(cohort), cohort.truth, cohort.case, settings)
        elif self.task == "binary" and cohort.cases >= FEWEST_CASES:
            calibration = with_best_threshold(
                Calibration(), self.answer(cohort)["value"].to_numpy(), settings
            )
        return replace(self, calibration=self.calibration.followed_by(calibration))

    def with_newest(self, fit: Fit) -> "Model":
        """With this fit in the place of the newest one."""
        return replace(self, members=(*self.members[:-1], replace(self.members[-1], fit=fit)))


def _as_dates(prefixes: Prefixes, days: np.ndarray) -> dict[str, pd.DatetimeIndex]:
    return {
        name: timestamps(np.ceil(prefixes.at + each * DAY)) for name, each in zip(DATES, days, strict=True)
    }


def _undecided(process: Process, history: History, prefixes: Prefixes) -> tuple[Labels, Votes]:
    """The labels of all the prefixes, and the votes on those whose outcome is not yet certain."""
    labels = indicator_on(history, process).labels(history, prefixes)
    return labels, Votes(process, history, prefixes[~labels.certain])


def with_certain(task: Task, answers: pd.DataFrame | Arrays, labels: Labels) -> Arrays:
    """The answers for the undecided prefixes, and between them the outcomes that are certain."""
    value = np.ones(len(labels.value)) if task == "multiclass" else labels.value.astype(float)
    bound = value if task == "regression" else np.full(len(value), np.nan)
    predicted = value == 1 if task == "binary" else labels.value
    columns = {
        "value": value.copy(),
        "predicted": predicted.copy(),
        "low": bound.copy(),
        "high": bound.copy(),
    }
    columns |= {name: np.full(len(value), np.nan) for name in answers if name not in columns}
    for name, column in columns.items():
        column[~labels.certain] = np.asarray(answers[name])
    return columns | {"certain": labels.certain}


def next_model(
    process: Process, live: Model | None, fit: Fit, history: History, unseen_cases: np.ndarray
) -> Model:
    """The model that follows `live`, which has not been trained on `unseen_cases`."""
    return successor(process, live, fit, Cohort(process, history, unseen_cases))


def successor(process: Process, live: Model | None, fit: Fit, unseen: Cohort) -> Model:
    if live and live.is_timed != (fit.baseline is not None):
        live = None
    calibration = live.calibration if live else uncalibrated(process.model)
    if process.model.costs:
        calibration = replace(calibration, threshold=uncalibrated(process.model).threshold)
    if live is None or not strategy_named(process.update.strategy).keeps_earlier_models:
        return Model((Member(fit),), calibration)
    earlier = live.members
    if len(earlier) > 1 and _fell_short(
        Model(earlier[-1:], live.calibration), unseen, process.update.threshold
    ):
        earlier = earlier[:-1]
    aged = [
        Member(old.fit, old.age + 1, float(np.exp(-(old.age + 1) / process.update.decay))) for old in earlier
    ]
    kept = [member for member in aged if member.weight >= LIGHTEST]
    return Model((*kept, Member(fit))[-MOST_MEMBERS:], calibration)


def _fell_short(last: Model, unseen: Cohort, threshold: float | None) -> bool:
    measure = {"binary": "f1", "regression": "skill", "multiclass": "accuracy"}[last.task]
    score = metrics(last.task, unseen.truth, last.answer(unseen)).get(measure)
    if score is None:
        return False
    return score < (min(0.5, _constant_guess(last.task, unseen.truth)) if threshold is None else threshold)


def _constant_guess(task: Task, truth: np.ndarray) -> float:
    """The score of always saying yes, the median, or the commonest name."""
    if task == "multiclass":
        return float(pd.Series(truth).value_counts(normalize=True).max())
    return float(2 * truth.mean() / (1 + truth.mean())) if task == "binary" else 0.0


def score(process: Process, model: Model, history: History, cases: np.ndarray) -> dict[str, float]:
    """On labelled cases. Prefixes whose outcome was already certain do not count."""
    cohort = Cohort(process, history, cases)
    return scores_on(cohort, model.task, model.answer(cohort))
