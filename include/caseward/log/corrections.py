"""Which stored events an export has moved to another time, or renamed, when there is no id.

A stored event that the export lacks may also lie beyond the export's window or cut, and a new row of the
same activity may be a second event. So the two are paired only if the export would have held the old one.
docs/sources.md gives the rule.
"""

from dataclasses import dataclass
from datetime import datetime

import pandas as pd

MOMENT = ["case", "activity", "time"]


@dataclass(frozen=True)
class Extent:
    """Of the whole export."""

    first: datetime
    last: datetime
    outer_cases: list[str]
    """Those of its first and last row, in which it may be cut."""
    repeats_a_history: bool
    """Whether it repeats some case of several events as it is stored. A list of latest states does not."""


def find_corrections(stored: pd.DataFrame, delivered: pd.DataFrame, extent: Extent) -> pd.DataFrame:
    """Pairs of a `key` and a `key_new`.

    The frames have the cases that lack a stored event: `key`, the moment, `arrival`, a `tag` in which a pair
    must agree, and `shared`, which says whether the key is on both sides.
    """
    stored, delivered = (
        rows.sort_values(["shared", "arrival"], ascending=[False, True]) for rows in (stored, delivered)
    )
    kept, missing, new = _pair(stored, delivered, MOMENT)
    span = (
        delivered.groupby("case")["time"].agg(["min", "max"]).reindex(missing["case"]).set_axis(missing.index)
    )
    # No window or cut leaves out an event between two rows of its case.
    enclosed = (missing["time"] > span["min"]) & (missing["time"] < span["max"])
    inner, unexplained, new = _pair_alike(missing[enclosed], new)
    outer, cut_off, _ = _pair_alike(missing[~enclosed], new)
    inner, outer = (pairs[~pairs["case"].isin(unexplained["case"])] for pairs in (inner, outer))
    all_whole = unexplained.empty and cut_off.empty

    # A case's first or last event needs the rest of its case, and two of three signs that no cut is there.
    start = kept.groupby("case")[["time", "arrival"]].min().reindex(outer["case"]).set_axis(outer.index)
    stays_in_place = (outer["time"] < start["time"]) & (outer["time_new"] < start["time"])
    stays_in_place |= (outer["time"] > start["time"]) & (outer["time_new"] > start["time"])
    stays_in_place |= (outer["time"] < start["time"]) & (
        outer["arrival"] > start["arrival"]
    )  # It was misdated.
    interleaved = set(inner["case"]) & set(stored["case"][stored["case"].duplicated()])
    inside = outer["time"].between(extent.first, extent.last, "neither") & ~outer["case"].isin(
        extent.outer_cases
    )
    signs = (stays_in_place | outer["case"].isin(interleaved)).astype(int) + inside + all_whole
    doubtful = outer["case"][(signs < 2) | outer["case"].isin(cut_off["case"])]
    pairs = pd.concat([inner, outer[~outer["case"].isin(doubtful)]])

    # If nothing of a case stays as it was, only an export of whole histories shows that it is repeated.
    is_repeated = pairs["case"].isin(kept["case"])
    if all_whole and (extent.repeats_a_history or interleaved or kept["case"].duplicated().any()):
        is_repeated |= pairs["case"].isin(interleaved) | ~pairs["case"].isin(inner["case"])
    return pairs.loc[is_repeated, ["key", "key_new"]]


def _pair_alike(old: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """By activity, and what is left by time."""
    old, new = (rows.sort_values(["time", "arrival"]) for rows in (old, new))
    moved, old, new = _pair(old, new, ["case", "tag", "activity"])
    renamed, old, new = _pair(old, new, ["case", "tag", "time"])
    return pd.concat([moved, renamed], ignore_index=True), old, new


def _pair(
    old: pd.DataFrame, new: pd.DataFrame, by: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """In their order: the pairs, and the rows that are left on each side."""
    ranked = old.assign(rank=old.groupby(by).cumcount())
    others = new[by].assign(rank=new.groupby(by).cumcount(), key_new=new["key"], time_new=new["time"])
    pairs = ranked.merge(others, on=[*by, "rank"])
    return pairs, old[~old["key"].isin(pairs["key"])], new[~new["key"].isin(pairs["key_new"])]
