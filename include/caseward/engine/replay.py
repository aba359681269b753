"""Feeding a history into the store as if it had arrived span by span.

The log is delivered once. Each event then waits for its time, like any row dated after a run.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from math import ceil
from pathlib import Path

from caseward.days import day_of, start_of
from caseward.db.connection import Store, Transaction
from caseward.errors import UserError
from caseward.events.delivery import BEFORE_ANY_EVENT, Delivery, take
from caseward.events.sources.files import file_checksum
from caseward.events.store import batches
from caseward.events.store.batches import Hold
from caseward.log.parsing import Chunk
from caseward.log.reading import read_chunks
from caseward.process import Process

MOST_RUNS = 100_000


def prepare_replay(
    store: Store, process: Process, log: Path, every: timedelta, until: datetime | None, now: datetime
) -> list[datetime]:
    """Delivers the log, and returns the times of the runs that are still to be made."""
    checksum, chunks = file_checksum(log), read_chunks(log, process.columns)
    if until:
        checksum, chunks = f"{checksum} until {until.isoformat()}", _up_to(chunks, until)
    refusal = None
    with store.changing(process.name) as tx:
        if not batches.is_stored(tx, checksum):
            batch, _ = take(tx, process, Delivery(log.name, checksum, chunks), BEFORE_ANY_EVENT)
            batches.save_batch(tx, replace(batch, as_of=_time_range(tx, now)[0] or now))
            if batch.hold is Hold.EXPECTATION:
                cure = f"To replay it all the same, first: caseward release {process.name} {batch.id}"
                refusal = f"{log} was not replayed: {batch.reason}. {cure}"
            elif batch.hold:
                raise UserError(f"{log} was not replayed: {batch.reason}")
    if refusal:  # After the commit, so that there is a batch to release.
        raise UserError(refusal)
    with store.reading(process.name) as tx:
        first, last_waiting = _time_range(tx, min(now, _end_of_history(tx) or now))
        clock, end = tx.state.clock, until or last_waiting
        if first is None or end is None:
            return []
        if clock and clock >= end:
            return [clock] if last_waiting else []
        return [time for time in run_times(first, end, every, until or now) if not clock or time > clock]


def _time_range(tx: Transaction, now: datetime) -> tuple[datetime | None, datetime | None]:
    """The time of the first event, and that of the last one up to now that still waits to count."""
    [row] = tx.rows(
        """SELECT least(min(due), to_timestamp(%(first)s)) AS first,
            max(due) FILTER (WHERE due <= %(now)s) AS last
        FROM stale_cases WHERE process_id = %(process)s""",
        first=tx.state.feed.first_event,
        now=now,
    )
    return row["first"], row["last"]


def _end_of_history(tx: Transaction) -> datetime | None:
    """A lone row that waits years ahead must not carry the clock with it."""
    ends = [start_of(int(era.last)) for era in batches.stored_periods(tx)]
    return max([*ends, tx.state.clock or ends[0]]) if ends else None


def run_times(first: datetime, end: datetime, every: timedelta, latest: datetime) -> list[datetime]:
    """Counted from the midnight before the first event, so that a replay can be taken up again."""
    midnight = start_of(day_of(first))
    # Past the log's last day nothing is known: its open cases would look abandoned, or late.
    latest = min(latest, start_of(day_of(end) + 1))
    spans = max(ceil((end - midnight) / every), 1)
    if spans > MOST_RUNS:
        raise UserError(
            f"from {first:%Y-%m-%d} to {end:%Y-%m-%d} would take {spans:,} runs, and the limit is "
            f"{MOST_RUNS:,}; give a longer --every"
        )
    return [min(midnight + every * number, latest) for number in range(1, spans + 1)]


def _up_to(chunks: Iterable[Chunk], until: datetime) -> Iterator[Chunk]:
    for chunk in chunks:
        yield chunk.keeping((chunk.events["time"] <= until).to_numpy())
