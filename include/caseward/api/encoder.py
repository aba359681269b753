"""Caseward's features and labels, for experiments in scikit-learn. Both have a row per event of the log."""

from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from caseward.api.inputs import event_frame, for_target
from caseward.cases.history import History, Prefixes
from caseward.cases.renaming import with_old_names
from caseward.cases.revisions import ARRIVAL
from caseward.models.features.encoder import Encoder
from caseward.models.features.feature import LATEST, Feature
from caseward.models.features.vocabulary import candidate_features
from caseward.process import Process
from caseward.targets import indicator_on


class PrefixEncoder(TransformerMixin, BaseEstimator):
    """Turns each event into the features of its case up to that event, by the process's `features`.

    `fit` learns the vocabulary. A number that is missing is NaN. Keep a case's events on one side of a split.
    """

    def __init__(self, process: Process, target: str | None = None) -> None:
        self.process, self.target = process, target

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        self.features_ = candidate_features(self._encoder(X))
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        check_is_fitted(self)
        return self._encoder(X).matrix(self.features_)

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(list(map(_name_of, self.features_)), object)

    def _encoder(self, log: pd.DataFrame) -> Encoder:
        process = for_target(self.process, self.target)
        return Encoder(process, *_at_each_event(process, log))


def label_events(process: Process, log: pd.DataFrame, target: str | None = None) -> pd.DataFrame:
    """Per event, the `label` that came true (missing while unknown), and whether it was `certain` by then."""
    process = for_target(process, target)
    history, prefixes = _at_each_event(process, log)
    labels = indicator_on(history, process).labels(history, prefixes)
    return pd.DataFrame({"label": labels.value, "certain": labels.certain}, log.index)


def _at_each_event(process: Process, log: pd.DataFrame) -> tuple[History, Prefixes]:
    """The prefixes are in the order of the log's rows."""
    events = with_old_names(process, event_frame(log)).assign(**{ARRIVAL: np.arange(len(log))})
    history = History.of(events, events["time"].max().to_pydatetime(), process.live_completion)
    return history, history.at_events(np.argsort(history.events[ARRIVAL].to_numpy()))


def _name_of(feature: Feature) -> str:
    """Such as `age`, `team is network` or `priority[0] is high`."""
    if not feature.column:
        return feature.value
    place = "" if feature.position == LATEST else f"[{feature.position}]"
    return f"{feature.column}{place} {feature.kind} {feature.value}".strip()
