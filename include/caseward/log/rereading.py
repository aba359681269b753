"""What a chunk's rows would have been under the settings of earlier deliveries."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import pandas as pd

from caseward.errors import UserError
from caseward.log.parsing import Chunk, Parser
from caseward.process.columns import Columns

NAMES_OF_COLUMNS = ("case", "activity", "time", "time_of_day")
DECISIVE = (*NAMES_OF_COLUMNS, "time_format", "day_first", "timezone")
"""The settings that give a row its case, activity and time."""


def as_read_before(
    chunk: Chunk, columns: Columns, earlier: Mapping[int, Mapping[str, Any]]
) -> Iterator[pd.DataFrame]:
    """Per earlier batch whose settings differ: the rows' moments under them, `like_batch` and `cause`."""
    if chunk.day_first is not None:
        columns = columns.model_copy(update={"day_first": chunk.day_first})
    for batch_id, settings in earlier.items():
        if changed := _changed(settings, columns, chunk.rows.table.schema.names):
            before = columns.model_copy(update={"day_first": settings["day_first"], "id": None} | changed)
            cause = ", ".join(f"columns.{key}: {json.dumps(value)}" for key, value in changed.items())
            with suppress(UserError):  # Rows that those settings cannot read were not stored under them.
                moments = Parser("", before, list, columns.day_first).moments(chunk.rows)
                yield moments.assign(like_batch=batch_id, cause=cause)


def _changed(settings: Mapping[str, Any], columns: Columns, header: list[str]) -> dict[str, Any]:
    headings = set(map(columns.in_frame, header))
    changed = {key: settings[key] for key in DECISIVE if settings[key] != getattr(columns, key)}
    for key in NAMES_OF_COLUMNS:
        if changed.get(key) and columns.in_frame(changed[key]) not in headings:
            del changed[key]  # The source has renamed it.
    if settings["day_first"] is None:
        changed.pop("day_first", None)  # No date needed it, or `time_format` gave it.
    return changed
