"""Scoring a few cases between two runs, as a run at that time would. It takes no lock and writes nothing.

What a run learns from all cases together, the queues' counts and the recalibration, is that of the last one.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial

import numpy as np
import pandas as pd

from caseward.cases.events import Events
from caseward.days import time_of
from caseward.db.connection import Row, State, Transaction
from caseward.events.store.received import EventsSoFar, latest_waiting
from caseward.feed.watermark import carried_forward
from caseward.log.parsing import Chunk
from caseward.models.features import model_attributes
from caseward.models.histories import in_pages, indexes_of, read_workload
from caseward.models.model import Model
from caseward.models.registry import DEPLOYMENTS, Deployment, Version
from caseward.models.scoring import as_last_run
from caseward.models.serving import current_version, load_model
from caseward.process import Process

MOST_REMEMBERED = 50_000
"""Queues on days. A caller who names many a past time must not fill the memory."""


class QueueSums:
    """Remembers the moving sums of one state of a process. Only a run changes them, and it changes that."""

    def __init__(self, state: State | None) -> None:
        self._state = state
        self._known: dict[tuple[int, int], np.ndarray] = {}

    def serves(self, state: State) -> bool:
        return state == self._state and len(self._known) < MOST_REMEMBERED

    def read(self, tx: Transaction, queues: np.ndarray, days: np.ndarray) -> np.ndarray:
        asked = list(zip(queues.ravel().tolist(), np.tile(days, len(queues)).tolist(), strict=True))
        if new := [each for each in set(asked) if each not in self._known]:
            self._known.update(zip(new, read_workload(tx, *np.transpose(new)).T, strict=True))
        return np.transpose([self._known[each] for each in asked]).reshape(-1, *queues.shape)


class Scorer:
    """For one process. It keeps each target's model and the queues' sums for as long as they are current."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self._targets = process.each_target()
        self._loaded: dict[str, tuple[Deployment, tuple[Version, Model] | None]] = {}
        self._sums = QueueSums(None)

    def score(
        self, tx: Transaction, case_ids: Sequence[str], as_of: datetime, shown: Chunk | None = None
    ) -> list[Row]:
        """A row per target for each case with an event by `as_of`. Without a model, its prediction is None.

        The `shown` events count as if they were stored.
        """
        if not (sums := self._sums).serves(tx.state):
            self._sums = sums = QueueSums(tx.state)
        tx = _as_of(tx, self.process, as_of, shown)
        tx.cache["workload"] = partial(sums.read, tx)
        live = [(target, *self._live(tx.on(target.target), target)) for target in self._targets]
        rows: list[Row] = []
        for page, history in in_pages(tx, self.process, case_ids, self._attributes):
            cases = indexes_of(history, page)
            present = history.at_present(cases)
            for target, version, model in live if len(cases) else ():
                made = model.explained(target, history, present) if model else {}
                columns = {
                    "case": history.case_ids[cases].tolist(),
                    "position": (history.lengths[cases] - 1).tolist(),
                    "present": list(map(time_of, present.at)),
                } | {"prediction" if name == "value" else name: _plain(each) for name, each in made.items()}
                common = {"target": target.target, "model": version, "as_of": as_of}
                rows += [
                    {"prediction": None, "reasons": []} | common | dict(zip(columns, values, strict=True))
                    for values in zip(*columns.values(), strict=True)
                ]
        return rows

    @cached_property
    def _attributes(self) -> set[str]:
        """Not before a request: it may import the team's code, whose fault must stop no other process."""
        return model_attributes(self.process)

    def _live(self, tx: Transaction, target: Process) -> tuple[int | None, Model | None]:
        latest = tx.first(DEPLOYMENTS, fingerprint=tx.target.fingerprint)
        if latest is None:
            return None, None
        deployment, live = self._loaded.get(target.target, (None, None))
        if deployment != latest:
            version = current_version(tx, target)
            live = (version, load_model(tx, version)) if version else None
            self._loaded[target.target] = latest, live
        return (latest.version, as_last_run(tx, *live)) if live else (None, None)


def _plain(column: np.ndarray | pd.DatetimeIndex) -> list:
    return [None if value is pd.NaT else value for value in column.tolist()]


def _as_of(tx: Transaction, process: Process, as_of: datetime, shown: Chunk | None) -> Transaction:
    """A view in which the clock and the feed have moved on."""
    feed = tx.state.feed
    if tx.state.clock is None or as_of > tx.state.clock:
        times = [latest_waiting(tx, as_of), *(shown.events["time"].tolist() if shown else ())]
        latest = max((time.timestamp() for time in times if time and time <= as_of), default=None)
        feed = carried_forward(feed, as_of.timestamp(), latest)
        feed = replace(feed, counted_until=tx.clock.timestamp() if tx.state.clock else None)
    view = replace(tx, state=replace(tx.state, clock=as_of, feed=feed), cache={})
    view.cache[Events] = EventsSoFar(tx, process.columns, shown)
    return view
