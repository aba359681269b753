"""XES, parsed by rustxes some traces at a time."""

import codecs
import io
import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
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
# Left to itself, rustxes takes a time without a zone for UTC, drops one that it cannot read, and
# garbles an attribute whose type varies. Declared as strings, values arrive as they were written.
AS_STRINGS = {
    tag.format(kind): tag.format("string")
    for kind in ("date", "int", "float", "boolean", "id")
    for tag in ("<{} ", "<{}\n", "<{}\t", "</{}>")
}
SAMPLE_CHARACTERS = 200_000
LIST_ITEM = re.compile(r'value: String\("((?:[^"\\]|\\.)*)"\)')


def read(stream: io.BufferedReader, hints: Hints) -> Iterator[RawRows]:
    done = 0
    names: Counter[str] = Counter()
    for piece in _pieces(decoded(stream, _declared_encoding(stream.peek()) or hints.encoding)):
        events = _parse(piece, done, hints)
        if events.is_empty():
            continue
        raw.rows_per_batch(events.width)
        if CASE in events.columns:
            events = _with_own_case_per_trace(events, names)
        columns = [
            _lists_as_json(events[name]) if hints.wants(name) else pl.Series(name, [None] * len(events))
            for name in sorted(events.columns)
            if name != f"case:{POSITION}"
        ]
        yield RawRows(pl.DataFrame(columns).to_arrow(), np.arange(done, done + len(events)) + 1)
        done += len(events)


def _declared_encoding(head: bytes) -> str | None:
    declared = re.match(rb"<\?xml[^>]*encoding=[\"']([\w-]+)", head)
    try:
        return codecs.lookup(declared[1].decode()).name if declared else None
    except LookupError:
        raise Unreadable("its first line declares an unknown encoding; save it as UTF-8") from None


def _pieces(text: io.TextIOWrapper) -> Iterator[str]:
    """Runs of whole traces, without the log's own header."""
    pending = text.read(raw.BATCH_BYTES)
    prologue, opened, _ = pending.partition("<log")
    if "<!ENTITY" in prologue:
        raise Unreadable("it declares XML entities, which are never resolved; write their text in place")
    if not opened:
        raise Unreadable("it is XML but not XES: it has no <log> element")
    while True:
        first, end = TRACE.search(pending), pending.rfind("</trace>")
        if first and end > first.start():
            end += len("</trace>")
            yield pending[first.start() : end]
            pending = pending[end:]
        elif len(pending) > limits.TRACE_CHARACTERS:
            raise Unreadable(f"a trace is longer than {limits.TRACE_CHARACTERS:,} characters, the limit")
        if not (more := text.read(raw.BATCH_BYTES)):
            break
        pending += more
    if "</log>" not in pending and not re.search(r"<log\b[^<>]*/>", pending):
        raise Unreadable("it ends before </log>; if it is still being written, deliver it when complete")
    if "<event>" in pending:
        raise Unreadable("it has events outside any trace; put each in the trace of its case")


def _parse(piece: str, done: int, hints: Hints) -> pl.DataFrame:
    traces = TRACE.split(piece)[1:]
    marked = (f'<trace><string key="{POSITION}" value="{n}"/>{trace}' for n, trace in enumerate(traces))
    xml = pl.Series(["".join(["<log>", *marked, "</log>"])])
    xml = _without_unwanted(xml.str.replace_all(r"(?s)<!--.*?-->", ""), hints).str.replace_many(AS_STRINGS)
    with tempfile.TemporaryDirectory() as folder:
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


def _without_unwanted(xml: pl.Series, hints: Hints) -> pl.Series:
    """Cutting out an attribute is several times cheaper than parsing it. The first traces keep theirs,
    so that a misspelt column can be told from the header."""
    sample, rest = xml.str.head(SAMPLE_CHARACTERS), xml.str.slice(SAMPLE_CHARACTERS)
    keys = set(re.findall(r' key="([\w:.-]+)"', sample.item())) - {POSITION, "concept:name"}
    unwanted = [re.escape(key) for key in keys if not (hints.wants(key) or hints.wants(f"case:{key}"))]
    if not unwanted or xml.str.contains("<list |<container ").item():
        return xml
    return sample + rest.str.replace_all(rf'<[a-z]+ key="(?:{"|".join(unwanted)})" value="[^"]*" ?/>', "")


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
