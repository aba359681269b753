"""Whether a version learned from the remains of cases that were under way when the log began."""

from caseward.monitoring.days import DAY, WEEK, day_of
from caseward.monitoring.drift.log_start import HORIZONS_TO_CLEAR, begins_with_remains
from caseward.monitoring.lineage import LATEST_CASES
from caseward.process import Process
from caseward.steps.histories import load_history
from caseward.store import arrivals
from caseward.store.connection import Transaction
from caseward.store.registry import Version


def training_days(tx: Transaction, version: Version) -> range:
    """The days on which its latest training cases began."""
    first = arrivals.start_of_latest(tx, min(version.cases, LATEST_CASES), version.newest_case_at)
    return range(day_of(first), day_of(version.newest_case_at) + 1)


def opening_days(tx: Transaction, version: Version) -> range:
    """The log's first days, in which remains may turn up."""
    first = day_of(arrivals.log_span(tx)[0] or tx.clock)
    return range(first, first + max(int(HORIZONS_TO_CLEAR * version.horizon.total_seconds() / DAY), WEEK))


def reaches_remains(tx: Transaction, process: Process, version: Version, days: range) -> bool:
    opening = opening_days(tx, version)
    if days.start >= opening.stop:
        return False
    early = arrivals.sample_begun_on(tx, range(opening.start, opening.stop + WEEK), LATEST_CASES)
    return begins_with_remains(load_history(tx, process, early, tx.clock), version.horizon.total_seconds())
