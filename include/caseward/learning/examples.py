"""The labelled prefixes that a model learns from or is judged on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from caseward.cases.history import History, Prefixes
from caseward.features.column import rows_between
from caseward.features.indicator import indicator_on
from caseward.process import Process


@dataclass(frozen=True)
class Examples:
    prefixes: Prefixes
    truth: np.ndarray
    case: np.ndarray

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, which: np.ndarray) -> "Examples":
        return Examples(self.prefixes[which], self.truth[which], self.case[which])


def examples_of(process: Process, history: History, cases: np.ndarray, most: int | None = None) -> Examples:
    """A seeded sample of the cases' events and snapshots whose label is known, but was not then."""
    indicator, cases = indicator_on(history, process), np.unique(np.asarray(cases, int))
    events = history.at_events(rows_between(history.first_row[cases], history.last_row[cases]))
    snapshots = indicator.snapshots(history, cases)
    prefixes = Prefixes(np.append(events.rows, snapshots.rows), np.append(events.at, snapshots.at))
    prefixes = prefixes[np.lexsort((prefixes.at, prefixes.rows))]
    labels = indicator.labels(history, prefixes)
    found = Examples(prefixes, labels.value, history.case_of_row[prefixes.rows])
    found = found[pd.notna(labels.value) & ~labels.certain]

    lots = np.random.default_rng(0).random(len(found))
    shuffled = np.argsort(found.case + lots)
    place_in_case = np.arange(len(found)) - np.searchsorted(found.case, found.case)
    kept = shuffled[place_in_case < process.model.prefixes_per_case]
    most = most or process.model.max_prefixes
    if len(kept) > most:
        kept = np.random.default_rng(0).choice(kept, most, replace=False)
    return found[np.sort(kept)]
