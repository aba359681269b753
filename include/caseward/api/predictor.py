"""Fitting and predicting with no database. Both are steps of production's day, on a store in memory."""

from dataclasses import dataclass
from html import escape

import pandas as pd

from caseward.api.inputs import Time, event_frame, for_target, time_or_end
from caseward.cases.store import case_ids_where
from caseward.db.connection import Transaction
from caseward.engine.day import retrain
from caseward.engine.decision import request_by_hand
from caseward.engine.memory import MemoryStore
from caseward.errors import UserError
from caseward.feed.clock import update_cases
from caseward.models.features import model_attributes
from caseward.models.histories import in_pages, indexes_of
from caseward.models.model import Model
from caseward.models.registry import Version
from caseward.models.scoring import as_last_run
from caseward.models.serving import current_version, load_model
from caseward.process import Process
from caseward.process.alerts import Alerts
from caseward.targets import indicator_for

FIRST_COLUMNS = ["case", "prediction", "predicted", "low", "high", "certain", "reasons"]


@dataclass(frozen=True, repr=False)
class Predictor:
    """A calibrated model of one target. `fit` and `StoredProcess.model` make one."""

    process: Process
    _version: Version
    _model: Model

    @classmethod
    def _live_in(cls, tx: Transaction, process: Process) -> "Predictor | None":
        live = current_version(tx, process)
        return cls(process, live, as_last_run(tx, live, load_model(tx, live))) if live else None

    @property
    def version(self) -> int:
        return self._version.version

    @property
    def scores(self) -> pd.Series:
        """On the latest cohort, which was held out for the gate."""
        return pd.Series(self._version.scores, name="held out", dtype=float)

    @property
    def importance(self) -> pd.Series:
        """Each of the log's columns' share of what was learned."""
        return pd.Series(self._model.importance(), name="importance", dtype=float)

    def predict(self, log: pd.DataFrame, as_of: Time | None = None) -> pd.DataFrame:
        """A row per case that is open at `as_of`, the most at risk first. Later events are not seen."""
        process = self.process
        with _store_at(process, log, as_of).reading(process.name, process.target) as tx:
            open_ids, parts = sorted(case_ids_where(tx, completed_at=None)), []
            for page, history in in_pages(tx, process, open_ids, model_attributes(process)):
                cases = indexes_of(history, page)
                made = self._model.explain(process, history, history.at_present(cases))
                parts.append(
                    made.rename(columns={"value": "prediction"}).assign(case=history.case_ids[cases])
                )
        made = pd.concat(parts) if parts else pd.DataFrame(columns=FIRST_COLUMNS)
        made = made[FIRST_COLUMNS + list(made.columns.drop(FIRST_COLUMNS))]
        return made.sort_values(["prediction", "case"], ascending=[False, True], ignore_index=True)

    def __repr__(self) -> str:
        return (
            f"{self.process.title}, version {self.version}: {indicator_for(self.process).describe()}. "
            f"Trained on {self._version.cases:,} cases as of {self._version.as_of:%Y-%m-%d}."
        )

    def _repr_html_(self) -> str:
        lines = [repr(self), f"The gate: {self._version.verdict_reason}", *self._version.warnings]
        tables = (each.to_frame().T.round(3).to_html() for each in (self.scores, self.importance))
        return "".join([*(f"<p>{escape(line)}</p>" for line in lines), *tables])


def fit(
    process: Process, log: pd.DataFrame, as_of: Time | None = None, target: str | None = None
) -> Predictor:
    """The model that a first run at `as_of` would put live. Later events are not seen."""
    process = for_target(process, target).model_copy(update={"alerts": Alerts()})  # Nobody reads a digest.
    store = _store_at(process, log, as_of)
    done = retrain(store, process, request_by_hand(store, process, "fit", "caseward.fit"))
    with store.reading(process.name, process.target) as tx:
        if predictor := Predictor._live_in(tx, process):
            return predictor
    raise UserError(f"{process.title}: {done.result}")


def _store_at(process: Process, log: pd.DataFrame, as_of: Time | None) -> MemoryStore:
    events = event_frame(log)
    store = MemoryStore(process.name, events)
    update_cases(store, process, time_or_end(as_of, events))
    return store
