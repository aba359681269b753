"""One training's result: its features, its buckets and what was learned in each."""

import gzip
import json
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from importlib.metadata import version

import numpy as np
import pandas as pd
from lightgbm.basic import LightGBMError
from scipy import sparse
from threadpoolctl import threadpool_limits

from caseward.cases.history import History
from caseward.errors import UserError
from caseward.models.examples import examples_of
from caseward.models.features.bucketings import BUCKETINGS, Buckets
from caseward.models.features.encoder import Encoder
from caseward.models.features.feature import Feature
from caseward.models.features.functions import faults_on
from caseward.models.features.vocabulary import candidate_features
from caseward.models.learners import LEARNERS, STORED, estimator
from caseward.models.learners.protocol import Constant, Learned, Target
from caseward.models.screening import most_telling
from caseward.process import Process
from caseward.process.model import ModelSettings
from caseward.targets import indicator_on
from caseward.targets.protocol import Task
from caseward.version import VERSION

FORMAT = 1
STORED_TASKS = {"binary": "yes_no", "regression": "number", "multiclass": "category"}
"""As the format spells them."""
MOST_NAMES = 50


class UnreadableFit(UserError):
    """The bytes are damaged, or of a format that this version does not read."""


class NothingToLearn(UserError):
    """No prefix of the cases has a label that is known now and was open at the time."""


@cache
def library_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("lightgbm", "numpy", "pandas", "scikit-learn")}
    return {"caseward": VERSION, **libraries}


@dataclass(frozen=True, eq=False)
class Fit:
    task: Task
    names: tuple[str, ...]
    """What a category's outputs stand for."""
    features: tuple[Feature, ...]
    columns: dict[str, str]
    """The user's name for each of the event frame's columns."""
    buckets: Buckets
    learned: tuple[Learned, ...]
    rows: int
    """The number of prefixes that it was trained on."""
    versions: dict[str, str]
    """Of the libraries that it was trained with."""

    @cached_property
    def gains(self) -> np.ndarray:
        return np.sum([learned.gains() for learned in self.learned], axis=0)

    @cached_property
    def used(self) -> list[int]:
        """The features that it reads."""
        return sorted({*np.flatnonzero(self.gains).tolist(), *self.buckets.columns})

    def predict(self, encoder: Encoder) -> np.ndarray:
        matrix = encoder.matrix(self.features, self.used)
        outputs = np.empty((len(matrix), max(len(self.names), 1)))
        for learned, rows in self._divided(matrix):
            outputs[rows] = learned.predict(matrix[rows])
        return outputs

    def add_contributions(
        self, total: np.ndarray, encoder: Encoder, output: np.ndarray, topics: sparse.csr_array
    ) -> None:
        """To `total`, which is prefixes by topics. A row whose output is -1 gets none."""
        matrix = encoder.matrix(self.features, self.used)
        for learned, rows in self._divided(matrix):
            contributions = learned.contributions(matrix[rows], np.maximum(output[rows], 0), topics)
            contributions[output[rows] < 0] = 0
            total[rows] += contributions

    def _divided(self, matrix: np.ndarray) -> list[tuple[Learned, np.ndarray | slice]]:
        return [(self.learned[bucket], rows) for bucket, rows in _rows_by_bucket(self.buckets, matrix)]

    def to_bytes(self) -> bytes:
        learned = [
            [type(each).__name__, fields]
            for each, fields in zip(self.learned, asdict(self)["learned"], strict=True)
        ]
        stored = asdict(self) | {"format": FORMAT, "task": STORED_TASKS[self.task], "learned": learned}
        return gzip.compress(json.dumps(stored).encode(), compresslevel=6, mtime=0)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Fit":
        try:
            stored = json.loads(gzip.decompress(data))
            if (found := stored.pop("format")) != FORMAT:
                raise ValueError(f"it has format {found}, and this version reads format {FORMAT}")
            parts = {
                "task": {spelt: task for task, spelt in STORED_TASKS.items()}[stored["task"]],
                "names": tuple(stored["names"]),
                "features": tuple(Feature(*feature) for feature in stored["features"]),
                "buckets": Buckets(**stored["buckets"]),
                "learned": tuple(STORED[kind](**fields) for kind, fields in stored["learned"]),
            }
            fit = cls(**stored | parts)
            if len(fit.gains) != len(fit.features):
                raise ValueError("its features do not match its learner")
        except (
            OSError,
            EOFError,
            zlib.error,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            LightGBMError,
        ) as error:
            raise UnreadableFit(f"a stored model cannot be loaded ({error}); retrain or roll back") from error
        return fit


def fit_cases(
    process: Process, history: History, cases: np.ndarray, keep: Callable[[Feature], bool] | None = None
) -> Fit:
    """With `keep`, a model to compare with: it has only the features that pass, in one bucket."""
    task = indicator_on(history, process).task
    examples = examples_of(process, history, cases)
    if not len(examples):
        raise NothingToLearn(
            f"{process.name}: predict: the {len(cases):,} training cases hold nothing to learn, since each "
            "outcome is unknown or was certain from the first event; check the indicator against the log"
        )
    names: list[str] = []
    labels = examples.truth
    if task == "multiclass":
        names = sorted(pd.Series(labels).value_counts().index[:MOST_NAMES])
        labels = pd.Index(names).get_indexer(labels)
        examples, labels = examples[labels >= 0], labels[labels >= 0]

    encoder = Encoder(process, history, examples.prefixes)
    width = process.features.max_features or int(np.clip(len(cases) // 3, 100, 500))
    candidates = tuple(filter(keep, candidate_features(encoder)))
    with threadpool_limits(process.model.threads, "blas"):
        features = most_telling(candidates, encoder, Target(task, labels, max(len(names), 1)), width)
    matrix = encoder.matrix(features)
    del encoder  # it holds a second copy of the matrix
    for fault in faults_on(history).values():
        raise fault
    buckets = BUCKETINGS["zero" if keep else process.features.bucketing](
        features, matrix, process.features.buckets
    )
    learned = tuple(
        _learn(matrix[rows], Target(task, labels[rows], max(len(names), 1)), process.model)
        for _, rows in _rows_by_bucket(buckets, matrix)
    )
    written = (*process.features.case, *process.features.event, process.columns.activity)
    columns = {process.columns.in_frame(name): name for name in written} | {"time": process.columns.time}
    return Fit(task, tuple(names), features, columns, buckets, learned, len(matrix), library_versions())


def _learn(matrix: np.ndarray, target: Target, settings: ModelSettings) -> Learned:
    if np.ptp(target.values) > 0:
        return (estimator.learn if settings.estimator else LEARNERS[settings.learner])(
            matrix, target, settings
        )
    only = target.values[0]
    outputs = np.arange(target.outputs) == only if target.task == "multiclass" else [only]
    return Constant([float(output) for output in outputs], matrix.shape[1])


def _rows_by_bucket(buckets: Buckets, matrix: np.ndarray) -> list[tuple[int, np.ndarray | slice]]:
    if len(buckets.centres) == 1:
        return [(0, slice(None))]
    bucket_of = buckets.of(matrix)
    return [(bucket, np.flatnonzero(bucket_of == bucket)) for bucket in np.unique(bucket_of)]
