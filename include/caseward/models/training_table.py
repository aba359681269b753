"""What a learner is given: a matrix of the most telling features, and a target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import ThreadpoolController

from caseward.cases.history import History, Prefixes
from caseward.errors import UserError
from caseward.models.examples import examples_of
from caseward.models.features.encoder import Encoder
from caseward.models.features.feature import Feature
from caseward.models.features.vocabulary import candidate_features
from caseward.models.learners.protocol import Target
from caseward.models.screening import most_telling
from caseward.models.survival.ahead import AHEAD, Ahead
from caseward.models.survival.baseline import Baseline
from caseward.models.survival.questions import Questions, questions_of
from caseward.process import Process
from caseward.targets import indicator_on, timed_on

MOST_NAMES = 50
Keep = Callable[[Feature], bool] | None
_thread_pools = cache(ThreadpoolController)  # Each new one searches all loaded libraries.


class NothingToLearn(UserError):
    """No prefix of the cases has a label that is known now and was open at the time."""


@dataclass(frozen=True)
class TrainingTable:
    features: tuple[Feature, ...]
    matrix: np.ndarray
    target: Target
    names: tuple[str, ...] = ()
    baseline: Baseline | None = None
    horizons: tuple[float, ...] = ()


def training_table(process: Process, history: History, cases: np.ndarray, keep: Keep) -> TrainingTable:
    table = (_of_questions if process.learns_time_to_event else _of_examples)(process, history, cases, keep)
    if table is None:
        raise NothingToLearn(
            f"{process.name}: predict: the {len(cases):,} training cases hold nothing to learn, since each "
            "outcome is unknown or was certain from the first event; check the indicator against the log"
        )
    return table


def _of_examples(process: Process, history: History, cases: np.ndarray, keep: Keep) -> TrainingTable | None:
    task, examples = indicator_on(history, process).task, examples_of(process, history, cases)
    if not len(examples):
        return None
    names: list[str] = []
    labels = examples.truth
    if task == "multiclass":
        names = sorted(pd.Series(labels).value_counts().index[:MOST_NAMES])
        labels = pd.Index(names).get_indexer(labels)
        examples, labels = examples[labels >= 0], labels[labels >= 0]
    target = Target(task, labels, max(len(names), 1))
    features, matrix = _encoded(process, history, examples.prefixes, target, len(cases), keep)
    return TrainingTable(features, matrix, target, tuple(names))


def _of_questions(process: Process, history: History, cases: np.ndarray, keep: Keep) -> TrainingTable | None:
    indicator, cases = timed_on(history, process), np.unique(np.asarray(cases, int))
    is_only_compared = keep is not None
    asked = questions_of(process, history, cases, indicator, dense=not is_only_compared)
    if not (asked.at_deadline.any() if indicator.task == "binary" else len(asked)):
        return None
    baseline, ahead = _better_baseline(process, history, cases, asked)
    # A feature tells if it goes with what the baseline gets wrong.
    surprise = np.bincount(asked.moment, asked.going - expit(ahead[:, -1]))
    features, own = _encoded(
        process, history, asked.moments, Target("regression", surprise, 1), len(cases), keep
    )
    matrix = np.empty((len(asked), len(features) + len(AHEAD)), np.float32, order="F")
    for column, values in enumerate(own.T):
        matrix[:, column] = values[asked.moment]
    matrix[:, len(features) :] = ahead
    target = Target("binary", asked.going, 1, asked.weights, has_baseline=True, density=asked.density)
    return TrainingTable((*features, *AHEAD), matrix, target, (), baseline, asked.usual_horizons)


def _better_baseline(
    process: Process, history: History, cases: np.ndarray, asked: Questions
) -> tuple[Baseline, np.ndarray]:
    """With each row's `AHEAD`. People rest at weekends and timers do not, so both clocks are tried."""
    ends = timed_on(history, process).ends(history)
    ahead = Ahead(process, history, asked.moments[asked.moment], asked.horizon, asked.at_deadline)
    baselines = (Baseline.of(process, history, cases, ends, rests) for rests in (False, True))
    tried = ((baseline, ahead.features(baseline)) for baseline in baselines)
    return min(tried, key=lambda each: np.square(expit(each[1][:, -1]) - asked.going).sum())


def _encoded(
    process: Process, history: History, prefixes: Prefixes, target: Target, cases: int, keep: Keep
) -> tuple[tuple[Feature, ...], np.ndarray]:
    encoder = Encoder(process, history, prefixes)
    narrowest = 300 if process.learns_time_to_event else 100  # Each column also has its queue's features.
    width = process.features.max_features or int(np.clip(cases // 3, narrowest, 500))
    candidates = tuple(filter(keep, candidate_features(encoder)))
    with _thread_pools().limit(limits=process.model.threads, user_api="blas"):
        features = most_telling(candidates, encoder, target, width)
    return features, encoder.matrix(features)
