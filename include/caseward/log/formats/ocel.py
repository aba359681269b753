"""Object-centric logs (OCEL 1.0 and 2.0), flattened on one object type by pm4py, which reads them whole."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from caseward.log import limits, raw
from caseward.log.raw import Hints, RawRows, Unreadable
from caseward.log.values import spell
from caseward.process.settings import nearest

SETTING = "set columns.shape.object_type"


def read(stream: io.BufferedReader, hints: Hints) -> Iterator[RawRows]:
    from pm4py.objects.ocel.util.flattening import flatten

    log = _load(stream)
    types = sorted(log.objects[log.object_type_column].unique())
    if not types:
        raise Unreadable(
            "it is an object-centric log (OCEL) in which no event has an object; export it again"
        )
    if hints.object_type is None and len(types) > 1:
        raise Unreadable(f"it is an object-centric log (OCEL); {SETTING} to one of: {', '.join(types)}")
    if (chosen := hints.object_type or types[0]) not in types:
        raise Unreadable(f"it has no object type '{chosen}'; {SETTING}: {nearest(chosen, types)}")
    events = flatten(log, chosen).drop(columns=f"case:{log.object_type_column}").dropna(axis=1, how="all")
    # pm4py has converted the times, and may have dropped the zone.
    events["time:timestamp"] = pd.to_datetime(events["time:timestamp"], utc=True)
    table = pa.table({name: _as_array(events[name]) for name in events})
    for start in range(0, len(table), size := raw.rows_per_batch(table.num_columns)):
        rows = table.slice(start, size)
        yield RawRows(rows, np.arange(len(rows)) + start + 1)


def _load(stream: io.BufferedReader) -> Any:
    head = stream.peek()
    if b"<!ENTITY" in head:
        raise Unreadable("it declares XML entities, which are never resolved; write their text in place")
    # pm4py's default importers are quicker, but silently lose objects that have no attributes.
    if head.startswith(b"SQLite"):
        variant = "sqlite.variants.ocel20"
    elif b"<log" in head:
        variant = "xmlocel.variants." + ("classic" if b"<global" in head else "ocel20")
    else:
        variant = "jsonocel.variants." + ("classic" if b'"ocel:' in head else "ocel20_standard")
    importer = import_module(f"pm4py.objects.ocel.importer.{variant}")
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "log")).open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        if path.stat().st_size > limits.OCEL_BYTES:
            raise Unreadable(
                f"it is an OCEL log of more than {limits.OCEL_BYTES:,} bytes, the limit; split it"
            )
        try:
            return importer.apply(str(path))
        except Exception as error:  # pm4py lets any error of its parsers through.
            raise Unreadable.citing(
                "it is not an OCEL log that can be read; export it again", error
            ) from None


def _as_array(column: pd.Series) -> pa.Array:
    if column.dtype != object:
        return pa.array(column)
    return pa.array(column.map(spell, na_action="ignore").tolist(), pa.string(), from_pandas=True)
