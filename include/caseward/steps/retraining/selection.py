"""Which cases a retraining learns from, and on which it is judged."""

from dataclasses import dataclass

import numpy as np

from caseward.cases.cohorts import estimate_horizon, mature
from caseward.cases.history import seconds
from caseward.indicators import indicator_for
from caseward.process import Process
from caseward.steps.histories import load_history
from caseward.store import cases, registry
from caseward.store.connection import Transaction
from caseward.store.registry import Version
from caseward.strategies import Pool, Wait, strategy_named

FEWEST_HELD_OUT, MOST_HELD_OUT = 30, 2_000
MOST_UNSEEN = 5_000
SEARCHED_FOR_DRIFT = 20_000


@dataclass(frozen=True)
class Selection:
    chosen: list[str]
    """What the strategy chose, the oldest first."""
    held_out: list[str]
    """The latest cohort. The challenger is trained without it, and the live model never saw it."""
    unseen: list[str]
    """The cases since the live model was trained, which decide whether its newest member stays."""
    oldest_at: float
    newest_at: float
    horizon: float

    @property
    def trial(self) -> list[str]:
        held_out = set(self.held_out)
        return [case for case in self.chosen if case not in held_out]


def choose_cases(tx: Transaction, process: Process) -> Selection | Wait:
    now, known = tx.clock.timestamp(), cases.read_decisions(tx)
    started, decided = seconds(known["started_at"]), seconds(known["decided_at"])
    fixed = indicator_for(process).horizon
    horizon = fixed.total_seconds() if fixed else estimate_horizon(started, decided, now)
    if horizon is None:
        return Wait("most cases are still undecided, and those that are decided are only the fast ones")
    ready = mature(started, decided, now, horizon)
    ids, times = known["case"].to_numpy(object)[ready], started[ready]

    strategy = strategy_named(process.update.strategy)
    updates = [time.timestamp() for time in registry.update_times(tx)]
    drift_at = _latest_drift(tx, process, ids) if strategy.needs_drift else None
    chosen = strategy.select(Pool(times, updates, drift_at), process.update)
    if isinstance(chosen, Wait):
        return chosen

    live = registry.live_version(tx)
    unseen = ids[times > live.newest_case_at.timestamp()] if live else ids
    # Half of the new cases are left to the challenger, or it would have nothing new to show.
    held = min(max(len(unseen) // 2, FEWEST_HELD_OUT), len(unseen), len(chosen) // 4, MOST_HELD_OUT)
    return Selection(
        chosen=ids[chosen].tolist(),
        held_out=unseen[len(unseen) - held :].tolist(),
        unseen=unseen[-MOST_UNSEEN:].tolist() if live else [],
        oldest_at=float(times[chosen[0]]),
        newest_at=float(times[-1]),
        horizon=horizon,
    )


def count_new_cases(tx: Transaction, version: Version) -> int:
    """The cases that have become fit to learn from since this version was trained."""
    return cases.count_decided(tx, version.newest_case_at, tx.clock - version.horizon)


def _latest_drift(tx: Transaction, process: Process, case_ids: np.ndarray) -> float | None:
    from caseward.monitoring.change_points import find_change_points

    history = load_history(tx, process, case_ids[-SEARCHED_FOR_DRIFT:].tolist(), tx.clock)
    return max((change.time.timestamp() for change in find_change_points(history)), default=None)
