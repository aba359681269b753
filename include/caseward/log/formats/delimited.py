"""CSV and its relatives, parsed by Arrow a block at a time."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from caseward.log import limits, raw
from caseward.log.formats.header import SEARCHED_ROWS, find_header
from caseward.log.raw import Hints, RawRows, Unreadable
from caseward.log.unpacking import decoded

SEPARATORS = ",;\t|"
LAST_ROW = "\x1e end of block"
DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    header_lines: int


def read(stream: io.BufferedReader, hints: Hints) -> Iterator[RawRows]:
    text = decoded(stream, hints.encoding)
    head = text.read(2 * limits.ROW_BYTES).removeprefix("\ufeff")
    if not head.strip():
        return
    layout = _find_layout(head, hints)
    most_rows = raw.rows_per_batch(len(layout.header))
    line = layout.header_lines + 1
    pending = "".join(head.split("\n", layout.header_lines)[layout.header_lines :]).encode()
    if not pending.strip() and len(layout.header) > 2 and any(map(DATE.match, layout.header)):
        raise Unreadable("it has one row and no header; add the header")
    at_end = False
    while pending or not at_end:
        if not at_end and len(pending) < raw.BATCH_BYTES:
            more = text.read(raw.BATCH_BYTES)
            pending, at_end = pending + more.encode(), len(more) < raw.BATCH_BYTES
        ends = np.flatnonzero(np.frombuffer(pending, np.uint8) == ord("\n")) + 1
        unended = at_end and len(ends) < most_rows and pending[-1:] not in (b"\n", b"")
        ends = np.append(ends, len(pending)) if unended else ends[:most_rows]
        _refuse_wide_rows(ends if len(ends) else np.array([len(pending)]), line + np.arange(len(ends) + 1))
        if not len(ends):
            continue
        rows, used = _parse(pending[: ends[-1]] + b"\n" * unended, len(ends), line, layout)
        if not used:
            raise Unreadable(
                f"a quote on line {line:,} is not closed; close it or, "
                "if the file is still being written, deliver it again when it is complete"
            )
        if len(rows.lines) < used:  # Some rows take several lines.
            _refuse_wide_rows(ends[np.append(rows.lines[1:] - line, used) - 1], rows.lines)
        if unended and used == len(ends) and _last_value_is_cut(rows.table.column(len(layout.header) - 1)):
            rows.malformed.setdefault(
                len(rows.lines) - 1, "the file seems cut off in this row; if it is whole, end the line"
            )
        yield rows
        pending, line = pending[ends[used - 1] :], line + used


def _refuse_wide_rows(ends: np.ndarray, lines: np.ndarray) -> None:
    widths = np.diff(ends, prepend=0)
    if widths.max() > limits.ROW_BYTES:
        raise raw.too_wide(int(lines[widths.argmax()]))


def _find_layout(head: str, hints: Hints) -> Layout:
    """The separator under which a row looks most like the header.

    No library's sniffer does this job. Of 221 files as people save them, `csv.Sniffer` gave up on 5, for a
    title, `sep=;` or empty rows. DuckDB 2.0 took a title for the header in 17 with `ignore_errors`, and
    without it one ragged row made it choose a wrong separator. Arrow has none.
    """
    lines = head.split("\n", SEARCHED_ROWS)[:SEARCHED_ROWS]
    for number, line in enumerate(lines, 1):
        if len(line) > limits.ROW_BYTES:
            raise raw.too_wide(number)
    found = []
    for separator in SEPARATORS:
        reader = _split("\n".join(lines), separator)
        rows, ends = zip(*((row, reader.line_num) for row in islice(reader, SEARCHED_ROWS)), strict=True)
        header = find_header(rows, hints.header)
        found.append((header[:2], Layout(separator, rows[header.row] or [""], ends[header.row])))
    return max(found, key=lambda candidate: candidate[0])[1]


def _split(text: str, separator: str) -> "csv.Reader":  # type: ignore[name-defined]
    csv.field_size_limit(max(csv.field_size_limit(), 2 * raw.BATCH_BYTES))
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)


def _parse(block: bytes, line_count: int, first_line: int, layout: Layout) -> tuple[RawRows, int]:
    """The block's whole rows, and the lines that they take. A last row with an open quote is left."""
    separator, width = layout.separator, len(layout.header)
    ragged: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    # Arrow closes an open quote silently. An added row shows it: the quote would swallow the row.
    last_row = separator * width + LAST_ROW
    block = _without_padding(block, separator) + last_row.encode()
    names = list(map(str, range(width)))
    table = arrow_csv.read_csv(
        pa.BufferReader(block),
        arrow_csv.ReadOptions(use_threads=False, block_size=len(block) + 1, column_names=names),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    ).rename_columns(layout.header)
    count = len(table) + len(ragged) - 1
    closed = ragged.pop(count, None) == last_row
    table, malformed = _with_ragged_rows(table.slice(0, count - len(ragged)), ragged, separator)
    heights = np.ones(count, np.int64)
    if count != line_count:
        for column in table.columns:
            heights += pc.count_substring(column, "\n").fill_null(0).to_numpy()
    lines = first_line + np.cumsum(heights) - heights
    return RawRows(table, lines, malformed), line_count if closed else int(heights.sum())


def _without_padding(block: bytes, separator: str) -> bytes:
    """Arrow takes a quote after `, ` for text. Outside quoted values, the space is only padding."""
    padded = separator.encode() + b' "'
    if b'"' not in block or padded not in block:
        return block
    field_start = rb"(?:^|(?<=%s))" % re.escape(separator.encode())
    return re.sub(field_start + rb' ?("[^"]*+(?:""[^"]*+)*+")', rb"\1", block, flags=re.MULTILINE)


def _with_ragged_rows(
    table: pa.Table, ragged: dict[int, str], separator: str
) -> tuple[pa.Table, dict[int, str]]:
    """Puts rows with too few or too many fields back in their places, to be rejected with their text."""
    if not ragged:
        return table, {}
    width, rows, malformed = table.num_columns, [], {}
    for index, text in ragged.items():
        fields: list[str] = next(_split(text, separator), [])
        surplus = separator.join(fields[width:]).rstrip(separator + " ")
        if surplus or len(fields) < width:
            malformed[index] = f"it has {len(fields)} fields where the header has {width}"
        rows.append([*fields[:width], *[""] * (width - len(fields)), surplus])
    table = table.append_column(raw.SURPLUS, pa.nulls(len(table), pa.string()))
    table = pa.concat_tables([table, raw.text_table(table.column_names, rows)])
    places = np.append(np.delete(np.arange(len(table)), list(ragged)), list(ragged))
    table = table.take(np.argsort(places))
    return table if any(row[-1] for row in rows) else table.remove_column(width), malformed


def _last_value_is_cut(column: pa.ChunkedArray) -> bool:
    """Whether the last value is only the beginning of what the column usually holds."""
    *others, last = pc.replace_substring_regex(column[-1000:], r"\d", "9").to_pylist()
    is_number = not last.strip("9.,- ") and last.count("-") < 2
    return not is_number and last not in others and any(other.startswith(last) for other in others)
