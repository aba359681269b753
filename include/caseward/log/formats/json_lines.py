"""JSON Lines: one object per line."""

import io
import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from caseward.log import limits, raw
from caseward.log.raw import Hints, RawRows, Unreadable
from caseward.log.unpacking import decoded

# Numbers stay as they were written, so that a long id loses no digit and a key may change its type.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
PAGE = re.compile(r'\s*\{[^\[]*"(\w{1,50})"\s*:\s*\[\s*\{')


def read(stream: io.BufferedReader, hints: Hints) -> Iterator[RawRows]:
    text = decoded(stream, hints.encoding)
    rows: dict[int, dict[str, str | None]] = {}
    keys: dict[str, Any] = {}
    size = 0
    lines = iter(partial(text.readline, limits.ROW_BYTES + 1), "")
    first, second = next(lines, ""), next(lines, "")
    if len(first) > limits.ROW_BYTES or (not second.strip() and first.rstrip().endswith("}")):
        _refuse_a_page(first, hints)
    for number, line in enumerate(chain([first, second], lines), 1):
        if not keys and (line.lstrip().startswith("[") or line.strip() == "{"):
            raise Unreadable("it is one JSON document; write one object per line instead (JSON Lines)")
        if len(line) > limits.ROW_BYTES:
            raise raw.too_wide(number)
        if line.strip():
            rows[number] = _cells(line)
            keys |= rows[number]
            size += len(line)
        if size > raw.BATCH_BYTES or len(rows) >= raw.rows_per_batch(len(keys)):
            yield _batch(rows, list(keys))
            rows, size = {}, 0
    if rows:
        yield _batch(rows, list(keys))


def _refuse_a_page(line: str, hints: Hints) -> None:
    """A file's only line, if the rows are in its list. With an id or an expected column it is a row."""
    if not (page := PAGE.match(line)):
        return
    expected = {name.strip().casefold() for name in hints.header}
    if not any(key.casefold() in expected or re.search("(?i)(id|key)$", key) for key in _cells(line)):
        problem = (
            "it is one JSON page of an API's answer; write one object per line instead (JSON Lines), "
            "as jq -c '.{}[]' does"
        )
        raise Unreadable(problem.format(page[1]), problem.format("LIST"))


def _cells(line: str) -> dict[str, str | None]:
    try:
        cells = dict(flattened(DECODER.decode(line), ""))
        if "\\u" in line:
            json.dumps(cells, ensure_ascii=False).encode()  # Fails on half a surrogate pair.
    except (ValueError, AttributeError, RecursionError):
        return {raw.SURPLUS: line.strip()}
    return cells


def flattened(fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, str | None]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        elif value is None or isinstance(value, str):
            yield prefix + key, value
        else:
            yield prefix + key, json.dumps(value, ensure_ascii=False)


def _batch(rows: dict[int, dict[str, str | None]], keys: list[str]) -> RawRows:
    table = pa.table({key: pa.array([row.get(key) for row in rows.values()], pa.string()) for key in keys})
    malformed = {n: "it is not a JSON object" for n, row in enumerate(rows.values()) if raw.SURPLUS in row}
    return RawRows(table, np.array(list(rows)), malformed, omits_empty=True)
