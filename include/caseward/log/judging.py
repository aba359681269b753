"""What can only be said of a delivery as a whole: its stray times, and the user's expectations."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from tempfile import SpooledTemporaryFile

import numpy as np
import pandas as pd

from caseward.log import values
from caseward.log.expectations import Result, judge
from caseward.log.identity import Keys
from caseward.log.naming import by_frame_name, originals_of
from caseward.log.operands import Table, columns_of, words_in_condition
from caseward.log.parsing import rejected_rows
from caseward.log.raw import RawRows
from caseward.log.strays import Era, days_of, stray_eras, within
from caseward.process.columns import Columns
from caseward.process.expectations import Expectation

IN_MEMORY_BYTES = 64_000_000
STRAY = "its time lies far from the rest of the log, like a placeholder or a mistyped year; correct it"


@dataclass(frozen=True)
class Verdict:
    rejected: pd.DataFrame
    """The rows that had seemed good, in the form of a chunk's bad rows."""
    results: list[tuple[Result, np.ndarray]]
    """Per expectation, with the lines of its unexpected rows."""
    period: Era | None
    """The days that the delivery can be trusted to cover."""


class Judge:
    """Is shown a delivery's chunks as they pass. A large one waits on disk, so that memory stays bounded."""

    def __init__(self, columns: Columns, expectations: Sequence[Expectation] = ()) -> None:
        self._columns, self._expectations = columns, expectations
        named = (name for each in expectations for name in [*columns_of(each), *words_in_condition(each)])
        self.wanted = set(map(columns.in_frame, named))
        """The columns that the expectations may look at."""
        self._header: dict[str, None] = {}
        self._days = np.empty(0)
        self._last: tuple[RawRows, pd.DataFrame] | None = None
        self._spool, self._chunks = SpooledTemporaryFile(IN_MEMORY_BYTES), 0  # noqa: SIM115

    def add(self, rows: RawRows, events: pd.DataFrame) -> None:
        """The good rows, and the event that each became."""
        self._header |= dict.fromkeys(by_frame_name(rows.table, self._columns))
        self._days = np.union1d(self._days, pd.unique(np.floor(days_of(events["time"]))))
        for earlier in self._latest():
            pickle.dump(earlier, self._spool, pickle.HIGHEST_PROTOCOL)
            self._chunks += 1
        self._last = rows, events

    def verdict(self, known: Sequence[Era] = (), now: datetime | None = None) -> Verdict:
        """`known` is where earlier deliveries lie, and `now` the time of the run, if this is one."""
        with self._spool:
            today = now.timestamp() / 86_400 if now else None
            strays, doubtful = stray_eras(self._days, self._events, known, today)
            strays = [] if self._columns.keep_stray_times else strays
            reasons: dict[int, str] = {}
            if strays:
                times = self._events()["time"]
                reasons = dict.fromkeys(times.index[within(days_of(times), strays)], STRAY)
            results = (
                list(judge(self._expectations, self._table(list(reasons)))) if self._expectations else []
            )
            for result, lines in results:
                if result.action == "quarantine":
                    reasons = dict.fromkeys(lines.tolist(), f"it fails {result.title}") | reasons
            days = self._days[~within(self._days, strays + doubtful)].tolist()
            return Verdict(
                self._rejected(reasons), results, Era(days[0], days[-1] + 1) if len(days) else None
            )

    def _spooled(self) -> Iterator[tuple[RawRows, pd.DataFrame]]:
        self._spool.seek(0)
        yield from (pickle.load(self._spool) for _ in range(self._chunks))
        yield from self._latest()

    def _latest(self) -> Iterator[tuple[RawRows, pd.DataFrame]]:
        """The last chunk stays in memory, so that a delivery of one is never spooled."""
        if self._last:
            rows, events = self._last
            kept = [name for name in events if name in {"case", "time", *self.wanted}]
            yield rows, events[kept].set_axis(rows.lines)

    def _events(self) -> pd.DataFrame:
        frames = [events for _, events in self._spooled()]
        return (
            pd.concat(frames) if frames else pd.DataFrame({"case": [], "time": pd.to_datetime([], utc=True)})
        )

    def _table(self, without_lines: list[int]) -> Table:
        events = self._events().drop(without_lines)
        written = [pd.DataFrame()]
        for rows, _ in self._spooled():
            texts = {
                name: values.trimmed(values.as_text(column.combine_chunks()), self._columns).to_pandas()
                for name, column in by_frame_name(rows.table, self._columns).items()
                if name in self.wanted
            }
            written.append(pd.DataFrame(texts, range(len(rows.lines))).set_axis(rows.lines))
        return Table(events, pd.concat(written).drop(without_lines), list(self._header), self._columns)

    def _rejected(self, reasons: dict[int, str]) -> pd.DataFrame:
        """Events that were shaped from one line stand or fall together."""
        lines, originals = [], []
        for rows, _ in self._spooled() if reasons else ():
            is_bad = np.isin(rows.lines, list(reasons))
            lines += rows.lines[is_bad].tolist()
            originals += originals_of(rows.table.filter(is_bad))
        texts = [reasons[line] for line in lines]
        return rejected_rows(np.array(lines, np.int64), originals, texts, texts, Keys())
