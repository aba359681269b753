"""What a delivery's rows would have been under the settings of earlier ones."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from caseward.errors import UserError
from caseward.log.parsing import Chunk, Parser
from caseward.log.raw import RawRows
from caseward.log.values import each, rewrite
from caseward.process.columns import Columns
from caseward.process.shape import Shape

NAMES_OF_COLUMNS = ("case", "activity", "time", "time_of_day", "id")
DECISIVE = (
    "case",
    "activity",
    "time",
    "time_of_day",
    "time_format",
    "day_first",
    "timezone",
    "sheet",
    "shape",
)
"""The settings that say which event a row is."""
SPELLING = ("encoding", "missing", "decimal", "id")
"""With other values of these, it is the same event in other words."""
AFTER_ANY_EVENT = pd.Timestamp("2200-01-01", tz="UTC").as_unit("us")


class Rereading:
    def __init__(self, columns: Columns, earlier: Mapping[int, Mapping[str, Any]]) -> None:
        """`earlier` has each `columns` block that events were stored with, by its first batch."""
        self._columns, self._earlier = columns, earlier
        self._parsers: dict[tuple[int, str], Parser] = {}

    def as_read_before(self, chunk: Chunk) -> Iterator[pd.DataFrame]:
        """Per earlier block that differs, the rows for the table `as_before`."""
        columns = self._columns
        if chunk.day_first is not None:
            columns = columns.model_copy(update={"day_first": chunk.day_first})
        for batch_id, settings in self._earlier.items():
            if not (changed := _changed(settings, columns, chunk.rows.table.schema.names)):
                continue
            before = columns.model_copy(update={"day_first": settings["day_first"]} | changed)
            fresh = Parser("", before, list, lambda: columns.day_first)
            parser = self._parsers.setdefault((batch_id, before.model_dump_json()), fresh)
            decisive = [key for key in changed if key in DECISIVE]
            cause = ", ".join(f"columns.{key}: {_shown(changed[key])}" for key in decisive or changed)
            with suppress(UserError):  # Rows that those settings cannot read were not stored under them.
                read = parser.chunk(_decoded_as_before(chunk.rows, columns, before))
                rows = read.events[["case", "activity", "time"]].assign(
                    key=read.keys.array,
                    line=read.lines,
                    like_batch=batch_id,
                    cause=cause,
                    is_respelt=not decisive,
                    shares_line=before.shape.splits_rows,
                )
                # Another sheet has other rows. They are new only if they follow what is stored of their case.
                yield rows.assign(time=AFTER_ANY_EVENT) if "sheet" in changed else rows


def _shown(setting: Any) -> str:
    return (
        setting.model_dump_json(exclude_defaults=True) if isinstance(setting, Shape) else json.dumps(setting)
    )


def _changed(settings: Mapping[str, Any], columns: Columns, header: list[str]) -> dict[str, Any]:
    headings = set(map(columns.in_frame, header))
    earlier = {**settings, "missing": tuple(settings["missing"]), "shape": Shape(**settings.get("shape", {}))}
    changed = {key: earlier[key] for key in DECISIVE + SPELLING if earlier[key] != getattr(columns, key)}
    if "shape" in changed and _naming(changed["shape"]) == _naming(columns.shape):
        del changed["shape"]
    for key in NAMES_OF_COLUMNS:
        if changed.get(key) and columns.in_frame(changed[key]) not in headings:
            del changed[key]  # The source has renamed it.
    if settings["day_first"] is None:
        changed.pop("day_first", None)  # No date needed it, or `time_format` gave it.
    return changed


def _naming(shape: Shape) -> dict[str, Any]:
    """The parts that say which event a row is. The others choose rows, attributes and the order of ties."""
    naming = {"object_type": True, "activity_from": True, "names": True, "audit": {"field", "new"}}
    return shape.model_dump(include=naming)  # type: ignore[arg-type]


def _decoded_as_before(rows: RawRows, columns: Columns, before: Columns) -> RawRows:
    def decoded(text: str) -> str:
        with suppress(UnicodeError):
            content = text.encode(columns.encoding or "utf-8").removeprefix(b"\xef\xbb\xbf")
            return content.decode(before.encoding or "utf-8")
        return text

    if before.encoding == columns.encoding:
        return rows
    roles = set(map(before.in_frame, before.roles.values()))
    header = [name if before.in_frame(name) in roles else decoded(name) for name in rows.table.schema.names]
    cells = [
        rewrite(column.combine_chunks(), "[^[:ascii:]]", each(decoded))
        if column.type == pa.string()
        else column
        for column in rows.table.columns
    ]
    return replace(rows, table=pa.table(cells, header))
