"""Reading what production has stored."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import pandas as pd

from caseward.api.inputs import for_target
from caseward.api.predictor import Predictor
from caseward.db.connection import Store, Transaction
from caseward.errors import UserError
from caseward.models.predictions import list_open_cases
from caseward.models.registry import list_versions
from caseward.monitoring.accuracy.store import accuracy_series
from caseward.process import Process

T = TypeVar("T")


@dataclass(frozen=True)
class StoredProcess:
    """One target in a store. Each call reads afresh and changes nothing, and no connection stays open."""

    process: Process = field(repr=False)
    _url: str | None = field(repr=False)

    def model(self) -> Predictor:
        """The live model."""
        if live := self._read(lambda tx: Predictor._live_in(tx, self.process)):
            return live
        raise UserError(f"{self.process.title} has no live model; `caseward status` says what it waits for")

    def predictions(self) -> pd.DataFrame:
        """The open cases as of the last run, with the columns of `caseward cases --json`."""
        return pd.DataFrame(self._read(list_open_cases))

    def accuracy(self) -> pd.DataFrame:
        """A row per day and subgroup, as `caseward accuracy --json` gives them."""
        return pd.DataFrame(self._read(accuracy_series))

    def versions(self) -> pd.DataFrame:
        """A row per version, as `caseward models --json` gives them."""
        return pd.DataFrame(self._read(list_versions))

    def _read(self, reader: Callable[[Transaction], T]) -> T:
        with Store(self._url) as store, store.reading(self.process.name, self.process.target) as tx:
            return reader(tx)


def connect(process: Process, url: str | None = None, target: str | None = None) -> StoredProcess:
    """Without a URL: the store at `CASEWARD_DATABASE_URL`, or else the embedded one."""
    return StoredProcess(for_target(process, target), url)
