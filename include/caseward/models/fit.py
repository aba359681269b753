"""One training's result: its features, its buckets and what was learned in each."""

import gzip
import json
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from importlib.metadata import version

import numpy as np
from lightgbm.basic import LightGBMError
from scipy import sparse
from scipy.special import expit

from caseward.cases.history import History
from caseward.days import DAY
from caseward.errors import UserError
from caseward.models.features.bucketings import BUCKETINGS, Buckets
from caseward.models.features.encoder import FEW_ROWS, Encoder
from caseward.models.features.feature import Feature
from caseward.models.features.functions import faults_on
from caseward.models.learners import LEARNERS, STORED, estimator
from caseward.models.learners.protocol import Constant, Learned, Target
from caseward.models.logistic import log_odds
from caseward.models.survival.ahead import AHEAD, Ahead
from caseward.models.survival.baseline import Baseline
from caseward.models.survival.calendar import Rhythm
from caseward.models.survival.curves import LEVELS, days_at, quantiles
from caseward.models.training_table import NothingToLearn, training_table
from caseward.process import Process
from caseward.process.model import ModelSettings
from caseward.targets import indicator_on
from caseward.targets.protocol import Task
from caseward.version import VERSION

__all__ = ["Fit", "NothingToLearn", "UnreadableFit", "fit_cases", "library_versions"]

FORMAT = 2
"""Format 1 is the same, but knows no time-to-event learning."""
STORED_TASKS = {"binary": "yes_no", "regression": "number", "multiclass": "category"}
"""As the format spells them."""


class UnreadableFit(UserError):
    """The bytes are damaged, or of a format that this version does not read."""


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
    baseline: Baseline | None = None
    """Only a time-to-event fit has one, and `AHEAD` as its last features."""
    horizons: tuple[float, ...] = ()
    """The seconds ahead at which it is asked, to trace a case's distribution."""

    @property
    def outputs(self) -> int:
        return len(LEVELS) if self.baseline and self.task == "regression" else max(len(self.names), 1)

    @cached_property
    def gains(self) -> np.ndarray:
        return np.sum([learned.gains() for learned in self.learned], axis=0)

    @cached_property
    def used(self) -> list[int]:
        """The features that it reads."""
        return sorted({*np.flatnonzero(self.gains).tolist(), *self.buckets.columns})

    def predict(self, encoder: Encoder) -> np.ndarray:
        """Prefixes by outputs. Those of a time-to-event fit are the risk, or else its `curves`."""
        if self.baseline and self.task == "regression":
            return self.curves(encoder)
        return self._answers(self._matrix(encoder))

    def curves(self, encoder: Encoder) -> np.ndarray:
        """Prefixes by `LEVELS`: the days within which each case ends."""
        assert self.baseline
        matrix, going = self._matrix(encoder), []
        together = len(self.horizons) - 1 if len(matrix) <= FEW_ROWS else 1
        for horizons in np.reshape(self.horizons[:-1], (-1, together)):
            rows = np.tile(np.arange(len(matrix)), together)
            asked, prefixes = matrix[rows], encoder.prefixes[rows]
            ahead = Ahead(encoder.process, encoder.history, prefixes, np.repeat(horizons, len(matrix)))
            asked[:, -len(AHEAD) :] = ahead.features(self.baseline)
            going.append(log_odds(self._answers(asked)).reshape(together, -1).T)
        # No case has been watched up to the last horizon, so only the baseline can speak of it.
        going.append(np.minimum(going[-1][:, -1:], self._ahead(encoder, self.horizons[-1])[:, -1:]))
        return quantiles(np.array(self.horizons) / DAY, np.hstack(going))

    def by_age(self, encoder: Encoder) -> np.ndarray:
        """What a time-to-event fit's baseline says: the risk, or the median of the days left."""
        if self.task == "binary":
            return expit(self._ahead(encoder)[:, -1])
        going = np.column_stack([self._ahead(encoder, horizon)[:, -1] for horizon in self.horizons])
        return days_at(quantiles(np.array(self.horizons) / DAY, going), 0)

    def add_contributions(
        self, total: np.ndarray, encoder: Encoder, output: np.ndarray, topics: sparse.csr_array
    ) -> None:
        """To `total`, which is prefixes by topics. A row whose output is -1 gets none."""
        matrix = self._matrix(encoder)
        for learned, rows in self._divided(matrix):
            contributions = learned.contributions(matrix[rows], np.maximum(output[rows], 0), topics)
            contributions[output[rows] < 0] = 0
            total[rows] += contributions

    def _matrix(self, encoder: Encoder) -> np.ndarray:
        if self in encoder.matrices:
            return encoder.matrices[self]
        matrix = encoder.matrix(self.features, self.used)
        if self.baseline:
            matrix[:, -len(AHEAD) :] = self._ahead(encoder)
        if len(matrix) <= FEW_ROWS:
            encoder.matrices[self] = matrix
        return matrix

    def _ahead(self, encoder: Encoder, horizon: float | None = None) -> np.ndarray:
        """Without a horizon: up to each deadline, or else over the time that cases usually have left."""
        assert self.baseline
        asked = encoder.process, encoder.history, encoder.prefixes
        if horizon is not None or self.task != "binary":
            ahead = Ahead(*asked, horizon or float(np.median(self.horizons)))
        elif (undated := np.isnan(encoder.time_left)).any():
            ahead = Ahead(*asked, np.where(undated, self.horizons[-1], encoder.time_left), True)
        else:
            ahead = encoder.to_deadlines
        return ahead.features(self.baseline)

    def _answers(self, matrix: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(matrix), max(len(self.names), 1)))
        for learned, rows in self._divided(matrix):
            outputs[rows] = learned.predict(matrix[rows])
        return outputs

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
            if (found := stored.pop("format")) not in (1, FORMAT):
                raise ValueError(f"it has format {found}, and this version reads formats up to {FORMAT}")
            parts = {
                "task": {spelt: task for task, spelt in STORED_TASKS.items()}[stored["task"]],
                "names": tuple(stored["names"]),
                "features": tuple(Feature(*feature) for feature in stored["features"]),
                "buckets": Buckets(**stored["buckets"]),
                "learned": tuple(STORED[kind](**fields) for kind, fields in stored["learned"]),
            }
            if baseline := stored.get("baseline"):
                parts["baseline"] = Baseline(**baseline | {"rhythm": Rhythm(**baseline["rhythm"])})
            fit = cls(**stored | parts | {"horizons": tuple(stored.get("horizons", ()))})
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
    table = training_table(process, history, cases, keep)
    for fault in faults_on(history).values():
        raise fault
    bucketing = BUCKETINGS["zero" if keep else process.features.bucketing]
    buckets = bucketing(table.features, table.matrix, process.features.buckets)
    learned = tuple(
        _learn(table.matrix[rows], table.target[rows], process.model)
        for _, rows in _rows_by_bucket(buckets, table.matrix)
    )
    written = (*process.features.case, *process.features.event, process.columns.activity)
    columns = {process.columns.in_frame(name): name for name in written} | {"time": process.columns.time}
    return Fit(
        task=indicator_on(history, process).task,
        names=table.names,
        features=table.features,
        columns=columns,
        buckets=buckets,
        learned=learned,
        rows=len(table.matrix),
        versions=library_versions(),
        baseline=table.baseline,
        horizons=table.horizons,
    )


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
