"""From the validated rows of a shaped source to its events, where one depends on others of its case."""

import numpy as np
import pandas as pd
import pyarrow as pa

from caseward.log.shaping.rows import named
from caseward.process.columns import Columns


def assembled(rows: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """The events of one whole file. The store does the same with the rows of all deliveries."""
    shape = columns.shape
    if shape.newest_first:
        rows = rows[::-1]
    if shape.times:  # Of several snapshots of a case, the latest is right.
        rows = rows.drop_duplicates(["case", "activity"], keep="last")
    if shape.audit:
        rows = events_of_changes(rows, columns)
    elif shape.order:
        rows = rows.take(event_order(rows, columns))
    return rows.reset_index(drop=True)


def assembly_columns(columns: Columns) -> list[str]:
    """Those that `assembled` reads, whichever attributes are wanted of it."""
    audit = columns.shape.audit
    own = [audit.field_column, audit.new_column, audit.old] if audit else []
    return list(filter(None, [*own, columns.shape.order]))


def event_order(rows: pd.DataFrame, columns: Columns) -> np.ndarray:
    """By case, time and the sort column, whose numbers come before its words. Further ties stay."""
    keys = [rows["time"].to_numpy("datetime64[us]"), pd.factorize(rows["case"])[0]]
    if (sort := rows.get(columns.in_frame(columns.shape.order or ""))) is not None:
        codes, texts = pd.factorize(sort, sort=True, use_na_sentinel=False)
        keys = [codes, np.asarray(pd.to_numeric(texts, errors="coerce"), float)[codes], *keys]
    return np.lexsort(keys)


def events_of_changes(changes: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """An audit table's events in their order, each under the index of the change that it comes from.

    A field's first old value is not carried back to earlier events. Only the cases in which the field
    changes later would have one, and a model would learn that.
    """
    audit, in_frame = columns.shape.audit, columns.in_frame
    assert audit is not None
    own = [in_frame(name) for name in (audit.field_column, audit.new_column, audit.old) if name]
    lacking = [name for name in [*own, *map(in_frame, audit.attributes)] if name not in changes]
    changes = changes.assign(**dict.fromkeys(lacking, pd.Series(None, changes.index, "str")))
    order = event_order(changes, columns)
    ordered = changes[["case", "time", *own]].take(order)
    field, places = ordered[own[0]].str.lower(), np.arange(len(order))
    opens_case = ~ordered["case"].duplicated().to_numpy()

    steps = np.flatnonzero(~field.isin([name.strip().lower() for name in audit.attributes]))
    starts = steps[:0]
    if audit.old:
        old = ordered[in_frame(audit.old)]
        has_start = old.notna() & (old != ordered[own[1]]) & (field == columns.activity.strip().lower())
        firsts = steps[~ordered["case"].take(steps).duplicated().to_numpy()]
        starts = firsts[has_start.to_numpy()[firsts]]
    chosen = np.sort(np.concatenate([starts, steps]))
    events = changes.drop(columns=own).take(order[chosen])
    if len(starts):
        states = named(pa.array(old.take(starts).tolist(), pa.string()), columns.shape.names)
        events.iloc[chosen.searchsorted(starts), events.columns.get_loc("activity")] = states.to_pylist()

    # The changes of one moment are one edit, in whatever order they were written.
    moment_ends = np.flatnonzero(~ordered.duplicated(["case", "time"], keep="last"))
    known_until = moment_ends[moment_ends.searchsorted(chosen)]
    for name in audit.attributes:
        is_own = (field == name.strip().lower()).to_numpy()
        latest = np.maximum.accumulate(np.where(is_own | opens_case, places, 0))
        events[in_frame(name)] = changes[in_frame(name)].array.take(order[latest[known_until]])
    return events
