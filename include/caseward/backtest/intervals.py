"""The protocol's calendar: when the model is updated, from which cases, and what it then predicts."""

from dataclasses import dataclass

import numpy as np

from caseward.cases.history import History
from caseward.errors import UserError
from caseward.process import Process
from caseward.targets import indicator_on

FEWEST_TEST_CASES = 100


@dataclass(frozen=True, eq=False)
class Interval:
    ended: np.ndarray
    """The cases that had ended by the update, oldest first."""
    ends: np.ndarray
    rows: np.ndarray
    """The events, of any case, after this update and up to the next."""

    @property
    def start(self) -> float:
        return float(self.ends[-1])


def intervals_of(process: Process, history: History, train: int, step: int) -> list[Interval]:
    """An update after `train` cases have ended, and after every `step` more."""
    ends = np.maximum(history.completed_at, indicator_on(history, process).outcomes(history).decided_at)
    order = np.lexsort((history.started_at, ends))[: np.isfinite(ends).sum()]
    ends = ends[order]
    if len(ends) < train + FEWEST_TEST_CASES:
        cure = "lower --train" if len(ends) > FEWEST_TEST_CASES + 1 else "use a longer log"
        check = ", or check `complete` in the process file" if len(ends) < len(history.case_ids) else ""
        raise UserError(
            f"--train {train}: {len(ends):,} of {len(history.case_ids):,} cases are complete, and a "
            f"backtest needs {FEWEST_TEST_CASES} more than it first trains on; {cure}{check}"
        )
    by_time = np.argsort(history.times, kind="stable")
    passed = np.searchsorted(history.times[by_time], ends, "right")
    found = [
        Interval(
            order[:known],
            ends[:known],
            np.sort(by_time[passed[known - 1] : passed[min(known + step, len(ends)) - 1]]),
        )
        for known in range(train, len(ends) - FEWEST_TEST_CASES + 1, step)
    ]
    if not any(len(interval.rows) for interval in found):
        raise UserError(f"--train {train}: no event comes after the first update; check `columns.time`")
    return found
