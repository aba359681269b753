"""Feeding a history into the store as if it had arrived span by span.

The log is delivered once. Each event then waits for its time, like any row dated after a run.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from math import ceil
from pathlib import Path

from caseward.errors import UserError
from caseward.log.reading import Chunk, read_chunks
from caseward.monitoring.days import day_of, start_of
from caseward.process import Process
from caseward.steps.delivery import BEFORE_ANY_EVENT, deliver
from caseward.steps.sources.files import file_checksum
from caseward.store import batches, cases
from caseward.store.connection import Store

MOST_RUNS = 100_000


def prepare_replay(
    store: Store, process: Process, log: Path, every: timedelta, until: datetime | None, now: datetime
) -> list[datetime]:
    """Delivers the log, and returns the times of the runs that are still to be made."""
    checksum, chunks = file_checksum(log), read_chunks(log, process.columns)
    if until:
        checksum, chunks = f"{checksum} until {until.isoformat()}", _up_to(chunks, until)
    with store.changing(process.name) as tx:
        batch = deliver(tx, process, log.name, checksum, chunks, BEFORE_ANY_EVENT)
        if batch and batch.status != "stored":
            raise UserError(f"{log} was not replayed: {batch.reason}")
        first, last_waiting = cases.time_range(tx, now)
        if batch:
            batches.save_batch(tx, replace(batch, as_of=first or now))
        clock, end = tx.state.clock, until or last_waiting
        if first is None or end is None:
            return []
        if clock and clock >= end:
            return [clock] if last_waiting else []
        return [time for time in _run_times(first, end, every, until or now) if not clock or time > clock]


def _run_times(first: datetime, end: datetime, every: timedelta, latest: datetime) -> list[datetime]:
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
        due = (chunk.events["time"] <= until).to_numpy()
        yield replace(chunk, events=chunk.events[due], keys=chunk.keys[due], lines=chunk.lines[due])
