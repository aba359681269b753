"""The labelled prefixes that a model learns from or is judged on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from caseward.cases.history import History, Prefixes
from caseward.days import DAY
from caseward.models.features.column import rows_between
from caseward.process import Process
from caseward.targets import indicator_on, timed_on

FEW_PREFIXES = 2_000
LONG_CASE = 100
"""Past this many events, prefixes are thinned, so that one endless case cannot crowd out the rest."""


@dataclass(frozen=True)
class Examples:
    prefixes: Prefixes
    truth: np.ndarray
    case: np.ndarray

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, which: np.ndarray) -> "Examples":
        return Examples(self.prefixes[which], self.truth[which], self.case[which])


def examples_of(
    process: Process, history: History, cases: np.ndarray, most: int | None = None, events_only: bool = False
) -> Examples:
    """A seeded sample of the cases' events and snapshots whose label is known, but was not then."""
    indicator, cases = indicator_on(history, process), np.unique(np.asarray(cases, int))
    events = history.at_events(rows_between(history.first_row[cases], history.last_row[cases]))
    snapshots = events[:0] if events_only else indicator.snapshots(history, cases)
    prefixes = Prefixes(np.append(events.rows, snapshots.rows), np.append(events.at, snapshots.at))
    found = _labelled(process, history, prefixes[np.lexsort((prefixes.at, prefixes.rows))])

    # The chance rests on the past alone. A quota per case would favour short cases, and so one outcome.
    random = np.random.default_rng(0)
    kept = np.flatnonzero(random.random(len(found)) < LONG_CASE / (history.position[found.prefixes.rows] + 1))
    most = min(
        max(process.model.prefixes_per_case * len(cases), FEW_PREFIXES), most or process.model.max_prefixes
    )
    return found[np.sort(random.permutation(kept)[:most])]


def first_examples(process: Process, history: History, cases: np.ndarray) -> Examples:
    return _labelled(process, history, history.at_events(history.first_row[np.sort(cases)]))


def _labelled(process: Process, history: History, prefixes: Prefixes) -> Examples:
    labels = indicator_on(history, process).labels(history, prefixes)
    truth, case = labels.value, history.case_of_row[prefixes.rows]
    if process.learns_time_to_event and process.predict.remaining_time:
        # These rows only judge such a model. The slowest cases count with the time that they have had.
        so_far = (timed_on(history, process).ends(history).known_until[case] - prefixes.at) / DAY
        truth = np.where(np.isnan(truth) & (so_far > 0), so_far, truth)
    return Examples(prefixes, truth, case)[pd.notna(truth) & ~labels.certain]
