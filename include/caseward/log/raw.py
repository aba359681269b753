"""What a source hands over before anything is interpreted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from caseward.errors import UserError
from caseward.log import limits

BATCH_ROWS = 250_000
BATCH_CELLS = 8_000_000
BATCH_BYTES = 16_000_000
SURPLUS = "(surplus fields)"
"""A column for the text of a malformed row that belongs under no heading."""


class Unreadable(Exception):
    """A whole source cannot be read. Whoever knows its name raises an `UnreadableSource`.

    A message that quotes the source comes with a `discreet` one that does not. Only that one may be
    stored or sent, since `forget` cannot reach a batch's reason, an alert or a task's failure.
    """

    def __init__(self, problem: str, discreet: str | None = None) -> None:
        super().__init__(problem)
        self.discreet = discreet or problem

    @classmethod
    def citing(cls, problem: str, library_error: object) -> "Unreadable":
        """A library's own words may quote anything."""
        return cls(f"{problem} ({library_error})", problem)


class UnsettledDates(Unreadable):
    """Nothing shows yet whether the day or the month comes first."""


class UnreadableSource(UserError):
    def __init__(self, source: object, cause: Unreadable) -> None:
        super().__init__(f"{source}: {cause}")
        self.cause, self.discreet = cause, f"{source}: {cause.discreet}"


@dataclass(frozen=True)
class RawRows:
    table: pa.Table
    """Under the source's own header, as text or in the source's types."""
    lines: np.ndarray
    """Per row, its line or its number in the source."""
    malformed: dict[int, str] = field(default_factory=dict)
    """By row index, why the source could not make a proper row of it."""
    omits_empty: bool = False
    """Whether a column that has no value in these rows may be left out, as in JSON."""
    is_shaped: bool = False
    """Whether `columns.shape` has been applied. Several rows may then have one line."""


@dataclass(frozen=True)
class Hints:
    """What helps a format to find the table."""

    header: tuple[str, ...] = ()
    """Names that the header is expected to hold."""
    encoding: str | None = None
    sheet: str | None = None
    wants: Callable[[str], bool] = lambda column: True
    """A format may leave out the columns that fail this test."""
    object_type: str | None = None


def text_table(header: Sequence[str], rows: Sequence[Sequence[str | None]]) -> pa.Table:
    cells = zip(*rows, strict=True) if rows else [()] * len(header)
    return pa.table([pa.array(column, pa.string()) for column in cells], names=list(header))


def rows_per_batch(columns: int) -> int:
    if columns > limits.COLUMNS:
        raise Unreadable(f"it has more than {limits.COLUMNS:,} columns, the limit; export fewer")
    return min(BATCH_ROWS, BATCH_CELLS // max(columns, 1))


def too_wide(line: int) -> Unreadable:
    return Unreadable(
        f"the row on line {line:,} is longer than {limits.ROW_BYTES:,} bytes, the limit; "
        "shorten it, or close the quote that it leaves open"
    )
