"""JSON Lines: one object per line."""

import io
import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from caseward.log import limits, raw
from caseward.log.raw import Hints, RawRows, Unreadable
from caseward.log.unpacking import decoded

# Numbers stay as they were written, so that a long id loses no digit and a key may change its type.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def read(stream: io.BufferedReader, hints: Hints) -> Iterator[RawRows]:
    text = decoded(stream, hints.encoding)
    rows: dict[int, dict[str, str | None]] = {}
    keys: dict[str, Any] = {}
    size = 0
    for number, line in enumerate(iter(partial(text.readline, limits.ROW_BYTES + 1), ""), 1):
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


def _cells(line: str) -> dict[str, str | None]:
    try:
        cells = dict(_flattened(DECODER.decode(line), ""))
        if "\\u" in line:
            json.dumps(cells, ensure_ascii=False).encode()  # Fails on half a surrogate pair.
    except (ValueError, AttributeError, RecursionError):
        return {raw.SURPLUS: line.strip()}
    return cells


def _flattened(fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, str | None]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is None or isinstance(value, str):
            yield prefix + key, value
        else:
            yield prefix + key, json.dumps(value, ensure_ascii=False)


def _batch(rows: dict[int, dict[str, str | None]], keys: list[str]) -> RawRows:
    table = pa.table({key: pa.array([row.get(key) for row in rows.values()], pa.string()) for key in keys})
    malformed = {n: "it is not a JSON object" for n, row in enumerate(rows.values()) if raw.SURPLUS in row}
    return RawRows(table, np.array(list(rows)), malformed)
