"""Yes/no facts about each case: one observation per case, since its events are not independent."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from caseward.cases.history import History
from caseward.monitoring.change_points.g_test import Proportions

Kind = Literal["activity", "repeat", "order", "duration", "wait"]
MOST_PER_KIND = 1_000
MOST_WAITS = 30
QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
EVERY_CASE = -1


class Trait(NamedTuple):
    kind: Kind
    activities: tuple[str, ...] = ()


@dataclass(frozen=True)
class Traits:
    names: list[Trait]
    has: sparse.csr_array
    """A row per case and a column per name, holding 1 or 0."""
    trials_column: np.ndarray
    """Per column, the one that marks the cases to which it applies, or EVERY_CASE."""
    seconds: dict[Trait, np.ndarray] = field(default_factory=dict)
    """For a duration or a wait, its length per case; NaN where a case has none."""

    def __getitem__(self, cases: np.ndarray) -> "Traits":
        lengths = {trait: seconds[cases] for trait, seconds in self.seconds.items()}
        return Traits(self.names, self.has[cases], self.trials_column, lengths)

    def __add__(self, other: "Traits") -> "Traits":
        moved = np.where(other.trials_column == EVERY_CASE, EVERY_CASE, other.trials_column + len(self.names))
        has = sparse.hstack([self.has, other.has], format="csr")
        return Traits(
            self.names + other.names, has, np.append(self.trials_column, moved), self.seconds | other.seconds
        )

    def proportions(self, hits: np.ndarray, cases: np.ndarray | int) -> Proportions:
        """From counts per column (the last axis) over so many cases."""
        trials = np.where(self.trials_column == EVERY_CASE, cases, hits[..., self.trials_column])
        return Proportions(hits, trials)

    def count(self, cases: np.ndarray | slice) -> Proportions:
        has = self.has[cases]
        return self.proportions(has.sum(axis=0), has.shape[0])


def control_flow(history: History, seen: np.ndarray | None = None) -> Traits:
    """Which activities each case holds, which it repeats, and which directly follow which.

    `seen` is a mask of rows that keeps a prefix of each case, such as its first week.
    """
    rows = np.arange(len(history.events)) if seen is None else np.flatnonzero(seen)
    codes, activities = history.codes("activity")
    names, cases, size = list(activities), len(history.case_ids), len(activities)
    later = rows[history.position[rows] > 0]

    times_held, held = _commonest(history.case_of_row[rows], codes[rows], cases)
    times_followed, pairs = _commonest(
        history.case_of_row[later], codes[later - 1] * size + codes[later], cases
    )
    traits = [
        *(Trait("activity", (names[code],)) for code in held),
        *(Trait("repeat", (names[code],)) for code in held),
        *(Trait("order", (names[pair // size], names[pair % size])) for pair in pairs),
    ]
    has = sparse.hstack([times_held > 0, times_held > 1, times_followed > 0], format="csr", dtype=np.int32)
    return Traits(traits, has, np.full(len(traits), EVERY_CASE))


def timing(history: History) -> Traits:
    """Whether each case, and its first wait for each common activity, passes the usual lengths."""
    codes, activities = history.codes("activity")
    seconds = {Trait("duration"): history.times[history.last_row] - history.started_at}
    later = np.flatnonzero(history.position > 0)
    counts = np.bincount(codes[later])
    for code in np.argsort(-counts, kind="stable")[: min(MOST_WAITS, np.count_nonzero(counts))]:
        seconds[Trait("wait", (activities[code],))] = first_waits(history, later[codes[later] == code])

    names: list[Trait] = []
    trials_column: list[int] = []
    columns = []
    for trait, lengths in seconds.items():
        # The first bound is passed by every case that has a length, and so marks them.
        bounds = np.append(-np.inf, np.unique(np.nanquantile(lengths, QUANTILES)))
        columns.append(sparse.csr_array(lengths[:, None] > bounds, dtype=np.int32))
        trials_column += [len(names)] * len(bounds)
        names += [trait] * len(bounds)
    return Traits(names, sparse.hstack(columns, format="csr"), np.array(trials_column), seconds)


def first_waits(history: History, rows: np.ndarray) -> np.ndarray:
    """Per case, the seconds from the previous event to the first of these rows; NaN without one."""
    cases, firsts = np.unique(history.case_of_row[rows], return_index=True)
    waits = np.full(len(history.case_ids), np.nan)
    waits[cases] = history.times[rows[firsts]] - history.times[rows[firsts] - 1]
    return waits


def _commonest(cases: np.ndarray, keys: np.ndarray, size: int) -> tuple[sparse.csr_array, np.ndarray]:
    """How often each case has each of the commonest keys, and those keys."""
    distinct, column, counts = np.unique(keys, return_inverse=True, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[:MOST_PER_KIND]
    table = sparse.csr_array((np.ones(len(keys), np.int32), (cases, column)), shape=(size, len(distinct)))
    return table[:, kept], distinct[kept]
