"""Lists that are nested in a row, as in the answers of most APIs."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from caseward.log.formats.json_lines import DECODER, flattened


def items_of(cell: str | None) -> list[dict[str, Any]] | None:
    """None if the cell holds anything but a JSON list of objects."""
    with suppress(ValueError, RecursionError):
        items = DECODER.decode(cell or "[]")
        if isinstance(items, list) and all(isinstance(item, dict) for item in items):
            return items
    return None


def item_columns(lists: list[list[dict[str, Any]]], name: str) -> tuple[dict[str, pa.Array], np.ndarray]:
    """The items' values by `name.key`, and per item the index of its list."""
    items = [dict(flattened(item, f"{name}.")) for own in lists for item in own]
    keys = dict.fromkeys(key for item in items for key in item)
    cells = {key: pa.array([item.get(key) for item in items], pa.string()) for key in keys}
    return cells, np.repeat(np.arange(len(lists)), list(map(len, lists)))
