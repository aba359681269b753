"""The cases to fit a model on, read so that no transaction has to stay open for the fit."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from caseward.cases.history import History
from caseward.db.connection import Store
from caseward.models.histories import load_history, read_workload
from caseward.process import Process


def read_history(store: Store, process: Process, case_ids: Sequence[str], as_of: datetime) -> History:
    def workload(queues: np.ndarray, days: np.ndarray) -> np.ndarray:
        with store.reading(process.name) as tx:
            return read_workload(tx, queues, days)

    with store.reading(process.name, process.target) as tx:
        return replace(load_history(tx, process, case_ids, as_of), workload=workload)
