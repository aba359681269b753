"""Which cases a retraining learns from, and on which it is judged."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pandas as pd

from caseward.cases.cohorts import PLATEAU_AGES, estimate_horizon, mature
from caseward.cases.history import seconds
from caseward.cases.store import count_decided, latest_cases, outside
from caseward.db.connection import Transaction
from caseward.models import registry
from caseward.models.histories import load_history
from caseward.models.registry import Version
from caseward.models.strategies import Pool, Wait, strategy_named
from caseward.process import Process
from caseward.targets import indicator_for

FEWEST_HELD_OUT, MOST_HELD_OUT = 30, 2_000
MOST_UNSEEN = 5_000
FEW_YOUNG = 1_000
SEARCHED_FOR_DRIFT = 20_000
FIRST_READ = 50_000


@dataclass(frozen=True)
class Selection:
    chosen: list[str]
    """What the strategy chose, the oldest first."""
    held_out: list[str]
    """The latest cohort. The challenger is trained without it."""
    unseen: list[str]
    """The cases since the live model was trained, which decide whether its newest member stays."""
    oldest_at: float
    newest_at: float
    horizon: float

    stand_ins: list[str] = field(default_factory=list)
    """Older cases that take the cohort's place in the trial, where that would leave too few."""
    young: list[str] = field(default_factory=list)
    """The cases that are not yet mature. A time-to-event model learns from them what they have shown."""

    @property
    def trial(self) -> list[str]:
        held_out = set(self.held_out)
        return self.stand_ins + [case for case in self.chosen if case not in held_out]

    @property
    def is_unseen(self) -> bool:
        """Whether the live model never saw the cohort."""
        return set(self.held_out) <= set(self.unseen)


@dataclass(frozen=True)
class Mature:
    """Cases that are fit to learn from, the oldest first."""

    ids: np.ndarray
    times: np.ndarray
    events: np.ndarray
    horizon: float
    young: pd.DataFrame
    """The later ones, if the model can learn from them."""

    def latest(self, indexes: np.ndarray, most: int, most_events: int) -> list[str]:
        newest_first = indexes[::-1][:most]
        return self.ids[_within(newest_first, self.events, most_events)[::-1]].tolist()


def choose_cases(tx: Transaction, process: Process) -> Selection | Wait:
    strategy, most_events = strategy_named(process.update.strategy), process.update.max_events
    updates = [time.timestamp() for time in registry.update_times(tx)]
    ready = _mature_cases(tx, process, None if strategy.looks_past_window(len(updates)) else FIRST_READ)
    if ready is None:
        return Wait("most cases are still undecided, and those that are decided are only the fast ones")
    drift_at = _latest_drift(tx, process, ready) if strategy.needs_drift else None
    chosen = strategy.select(Pool(ready.times, updates, drift_at), process.update)
    if isinstance(chosen, Wait):
        return chosen
    chosen = np.sort(_within(np.random.default_rng(0).permutation(chosen), ready.events, most_events))

    live = registry.live_version(tx)
    unseen = np.flatnonzero(ready.times > (seen_until(process, live).timestamp() if live else -np.inf))
    everyone, quarter = np.arange(len(ready.ids)), min(len(chosen) // 4, MOST_HELD_OUT)
    if live is None:
        held = everyone[len(everyone) - quarter :]
    elif len(unseen) >= FEWEST_HELD_OUT:
        # Half of the new cases are left to the challenger, or it would have nothing new to show.
        held = everyone[-max(min(len(unseen) // 2, quarter), FEWEST_HELD_OUT) :]
    else:
        held = everyone[-min(max(quarter, FEWEST_HELD_OUT), len(everyone) // 2) :]
    left = np.setdiff1d(chosen, held)
    older = np.setdiff1d(everyone, np.union1d(chosen, held))[len(left) - len(chosen) :]
    return Selection(
        chosen=ready.ids[chosen].tolist(),
        held_out=ready.latest(held, len(held), most_events),
        stand_ins=ready.ids[older].tolist() if 2 * len(left) < len(chosen) else [],
        unseen=ready.latest(unseen, MOST_UNSEEN, most_events) if live else [],
        oldest_at=float(ready.times[chosen[0]]),
        newest_at=float(ready.times[-1]),
        horizon=ready.horizon,
        young=_young(ready, chosen, process) if strategy.follows_the_present else [],
    )


def seen_until(process: Process, version: Version) -> datetime:
    """It has seen nothing of the cases that began later."""
    return version.as_of if process.learns_time_to_event else version.newest_case_at


def _young(ready: Mature, chosen: np.ndarray, process: Process) -> list[str]:
    """A sample where they outnumber the chosen ones, or have more events than there is room for."""
    drawn = np.random.default_rng(0).permutation(len(ready.young))[: max(len(chosen), FEW_YOUNG)]
    room = process.update.max_events - ready.events[chosen].sum()
    drawn = drawn[np.cumsum(ready.young["events"].to_numpy()[drawn]) <= room]
    return ready.young["case_id"].take(np.sort(drawn)).tolist()


def count_new_cases(tx: Transaction, version: Version) -> int:
    """The cases that have become fit to learn from since this version was trained."""
    return count_decided(tx, version.newest_case_at, version.horizon)


def new_cases(tx: Transaction, process: Process, version: Version) -> list[str]:
    """The latest of the mature cases that it has not seen."""
    if (ready := _mature_cases(tx, process, FIRST_READ)) is None:
        return []
    new = np.flatnonzero(ready.times > seen_until(process, version).timestamp())
    return ready.latest(new, MOST_UNSEEN, process.update.max_events)


def _mature_cases(tx: Transaction, process: Process, latest: int | None) -> Mature | None:
    """Among all cases, or among the latest, reading further back until older ones cannot matter."""
    now, read = (
        tx.watermark.timestamp(),
        latest_cases(tx, latest, "case_id", "started_at", "decided_at", "events"),
    )
    known = outside(read[read["started_at"] <= tx.watermark], tx.state.feed.untrained)
    started, decided = seconds(known["started_at"]), seconds(known["decided_at"])
    decided = np.where(decided <= now, decided, np.nan)
    fixed, ready = indicator_for(process).horizon, None
    horizon = fixed.total_seconds() if fixed else estimate_horizon(started, decided, now)
    if horizon is not None:
        fit = mature(started, decided, now, horizon)
        young = known[:0]
        if process.learns_time_to_event:  # An open case counts for as long as it has been watched.
            fit = started <= now - horizon
            young = known[~fit]
        ids, events = known["case_id"].to_numpy(object)[fit], known["events"].to_numpy()[fit]
        ready = Mature(ids, started[fit], events, horizon, young)
    if latest is None or len(read) < latest or (ready and _reaches_far_enough(ready, process, now)):
        return ready
    return _mature_cases(tx, process, 4 * latest)


def _reaches_far_enough(ready: Mature, process: Process, now: float) -> bool:
    return (
        len(ready.ids) >= max(SEARCHED_FOR_DRIFT, MOST_UNSEEN)
        and Pool(ready.times).latest(process.update)[0] > 0
        and now - ready.times[0] >= PLATEAU_AGES * ready.horizon
    )


def _within(indexes: np.ndarray, events: np.ndarray, most_events: int) -> np.ndarray:
    """The first of these cases, as many as have at most so many events, but never none."""
    return indexes[: max(np.searchsorted(np.cumsum(events[indexes]), most_events, "right"), 1)]


def _latest_drift(tx: Transaction, process: Process, ready: Mature) -> float | None:
    from caseward.monitoring.change_points import find_change_points

    searched = ready.latest(np.arange(len(ready.ids)), SEARCHED_FOR_DRIFT, process.update.max_events)
    history = load_history(tx, process, searched)
    return max((change.time.timestamp() for change in find_change_points(history)), default=None)
