"""XES, parsed by rustxes some traces at a time."""

import codecs
import io
import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import rustxes

from caseward.log import limits, raw
from caseward.log.raw import Hints, RawRows, Unreadable
from caseward.log.unpacking import decoded

CASE = "case:concept:name"
POSITION = "caseward:position"
TRACE = re.compile(r"<trace(?:\s[^<>]*)?(?<!/)>")
TRACE_END = re.compile(r"</trace\s*>")
# Left to itself, rustxes takes a time without a zone for UTC, drops one that it cannot read, and
# garbles an attribute whose type varies. Declared as strings, values arrive as they were written.
AS_STRINGS = {
    tag.format(kind): tag.format("string")
    for kind in ("date", "int", "float", "boolean", "id")
    for tag in ("<{} ", "<{}\n", "<{}\t", "</{}>")
}
PIECE_CHARACTERS = 3_000_000
"""A piece is copied several times, and the allocator reuses small blocks where it maps large ones anew."""
PIECES_PER_BATCH = 5
SAMPLE_CHARACTERS = 100_000
KEY = re.compile(r' key="([\w:.-]+)"')
LIST_ITEM = re.compile(r'value: String\("((?:[^"\\]|\\.)*)"\)')


def read(stream: io.BufferedReader, hints: Hints) -> Iterator[RawRows]:
    done, tables = 0, _tables(stream, hints)
    while batch := list(islice(tables, PIECES_PER_BATCH)):
        events = pl.concat(batch, how="diagonal_relaxed")
        yield RawRows(events[sorted(events.columns)].to_arrow(), np.arange(done, done + len(events)) + 1)
        done += len(events)


def _tables(stream: io.BufferedReader, hints: Hints) -> Iterator[pl.DataFrame]:
    done = 0
    names: Counter[str] = Counter()
    for piece in _pieces(decoded(stream, _declared_encoding(stream.peek()) or hints.encoding)):
        unwanted = _unwanted_columns(piece, hints)
        events = _parse(piece, done, unwanted)
        if events.is_empty():
            continue
        raw.rows_per_batch(events.width)
        if CASE in events.columns:
            events = _with_own_case_per_trace(events, names)
        yield events.select(
            _lists_as_json(events[name]) if hints.wants(name) else pl.repeat(None, pl.len()).alias(name)
            for name in {*events.columns, *unwanted} - {f"case:{POSITION}"}
        )
        done += len(events)


def _declared_encoding(head: bytes) -> str | None:
    declared = re.match(rb"<\?xml[^>]*encoding=[\"']([\w-]+)", head)
    try:
        return codecs.lookup(declared[1].decode()).name if declared else None
    except LookupError:
        raise Unreadable("its first line declares an unknown encoding; save it as UTF-8") from None


def _pieces(text: io.TextIOWrapper) -> Iterator[str]:
    """Runs of whole traces, without the log's own header."""
    pending = text.read(PIECE_CHARACTERS)
    prologue, opened, _ = pending.partition("<log")
    if "<!ENTITY" in prologue:
        raise Unreadable("it declares XML entities, which are never resolved; write their text in place")
    if not opened:
        raise Unreadable("it is XML but not XES: it has no <log> element")
    while True:
        pending = _without_comments(pending)
        first, end = TRACE.search(pending), _end_of_whole_traces(pending)
        if first and end > first.start():
            yield pending[first.start() : end]
            pending = pending[end:]
        elif len(pending) > limits.TRACE_CHARACTERS:
            raise Unreadable(f"a trace is longer than {limits.TRACE_CHARACTERS:,} characters, the limit")
        if not (more := text.read(max(PIECE_CHARACTERS, len(pending) // 2))):
            break
        pending += more
    if "</log>" not in pending and not re.search(r"<log\b[^<>]*/>", pending):
        raise Unreadable("it ends before </log>; if it is still being written, deliver it when complete")
    if re.search(r"<event[\s>]", pending):
        raise Unreadable("it has events outside any trace; put each in the trace of its case")


def _without_comments(xml: str) -> str:
    return re.sub(r"(?s)<!--.*?(?:-->|(\Z))", lambda found: "" if found[1] is None else found[0], xml)


def _end_of_whole_traces(xml: str) -> int:
    """Those before a comment that is still open. -1 if there are none."""
    stop = xml.find("<!--") if "<!--" in xml else len(xml)
    while (stop := xml.rfind("</trace", 0, stop)) >= 0:
        if closing := TRACE_END.match(xml, stop):
            return closing.end()
    return -1


def _parse(piece: str, done: int, unwanted: set[str]) -> pl.DataFrame:
    traces = TRACE.split(piece)[1:]
    marked = (f'<trace><string key="{POSITION}" value="{n}"/>{trace}' for n, trace in enumerate(traces))
    xml = pl.Series(["".join(["<log>", *marked, "</log>"])])
    if keys := "|".join(re.escape(name.removeprefix("case:")) for name in unwanted):
        xml = xml.str.replace_all(rf'<[a-z]+ key="(?:{keys})" value="[^"]*" ?/>[ \t\n]*', "")
    xml = xml.str.replace_many(AS_STRINGS)
    with tempfile.TemporaryDirectory() as folder, _without_standard_error():
        path = Path(folder, "piece.xes")
        path.write_bytes(xml.cast(pl.Binary).item())
        try:
            events: pl.DataFrame = rustxes.import_xes(str(path))[0]
        except BaseException as error:  # A panic in Rust is no Exception, and cannot be imported.
            if not isinstance(error, TypeError | ValueError) and type(error).__name__ != "PanicException":
                raise
            events = pl.DataFrame()
    # On some malformed XML, rustxes stops without a word.
    if len(events) != xml.str.count_matches(r"<event(?:\s*>|\s[^<>]*[^/]>)").item():
        raise Unreadable(
            f"it is not well-formed XES somewhere after its first {done:,} events; export it again"
        )
    return events


@contextmanager
def _without_standard_error() -> Iterator[None]:
    """A panic in Rust prints its own message and backtrace, past Python."""
    usual = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(usual, 2)
        os.close(usual)


def _unwanted_columns(piece: str, hints: Hints) -> set[str]:
    """Those of the first traces' columns that can be cut out, which is cheaper than parsing them."""
    columns = set()
    for trace in TRACE.split(piece[:SAMPLE_CHARACTERS])[1:]:
        own, _, events = trace.partition("<event")
        columns |= {f"case:{key}" for key in KEY.findall(own)} | set(KEY.findall(events))
    unwanted = {name for name in columns if not any(map(hints.wants, _both_levels(name)))}
    # The items of a wanted list may have any key.
    return set() if not unwanted or "<list" in piece or "<container" in piece else unwanted


def _both_levels(column: str) -> tuple[str, str]:
    key = column.removeprefix("case:")
    return key, f"case:{key}"


def _with_own_case_per_trace(events: pl.DataFrame, names: Counter[str]) -> pl.DataFrame:
    """A trace is a case, so the second trace called 7 becomes `7#2`."""
    traces = events[f"case:{POSITION}"].rle_id()
    cases = []
    for name in events[CASE].filter(traces.is_first_distinct()):
        names[name] += 1
        cases.append(f"{name}#{names[name]}" if name and names[name] > 1 else name)
    return events.with_columns(pl.Series(CASE, cases, pl.String).gather(traces))


def _lists_as_json(column: pl.Series) -> pl.Series:
    """rustxes gives a list or a container in Rust's debugging notation."""
    if column.dtype != pl.String:
        return column
    lists = column.filter(column.str.starts_with("[Attribute {")).unique()
    if lists.is_empty():
        return column
    items = ([re.sub(r'\\(["\\])', r"\1", item) for item in LIST_ITEM.findall(text)] for text in lists)
    return column.replace(lists, [json.dumps(values, ensure_ascii=False) for values in items])
