"""Recognising a workflow engine's table of tasks, each with a start and an end."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from caseward.proposal.sample import Sample, is_numeric, rises_with
from caseward.proposal.words import PLANS, SPANS, mentions, words_of

START = "start started starttime startdate begin began beginn inicio début from since entered"
END = "end ended endtime enddate ende fin finish finished complete completed stop stopped closed to until"
GATEWAYS = "exclusive inclusive parallel complex event"
YEAR = 365 * 86_400


def find_start(sample: Sample, case: str, time: str, is_given: bool) -> tuple[str, list[str]]:
    """The time column, which is the tasks' start if they have one, and what only their end can tell."""
    rows = sample.rows
    of_tasks = [
        name for name in sample.time_columns if (rows[name].groupby(rows[case]).nunique() > 1).mean() > 0.3
    ]
    ends = [name for name in of_tasks if mentions(name, END) and not mentions(name, START)]
    others = [name for name in of_tasks if name not in ends and sample.filled(name).mean() > 0.9]
    starts = [name for name in others if mentions(name, START)]
    starts = starts or [name for name in others if ends and mentions(name, "created create")]
    if not starts and not ends:  # In any language, an end is what the running tasks lack.
        ends = [name for name in of_tasks if _only_last_rows_lack(sample, case, name, others)]
        ends = [name for name in ends if not mentions(name, PLANS)]
        starts = [name for name in others if ends and name not in ends]
    # A log in process mining's own terms holds finished tasks, and dates each by its completion.
    is_finished = re.match("(?i)time:timestamp|complete", time) and sample.filled(time).all()
    if not starts or (time not in starts and (is_given or is_finished)):
        return time, []
    start = time if time in starts else starts[0]
    running, took = pd.Series(False, rows.index), pd.Series(np.nan, rows.index)
    if ends:  # A running task has no end, or one like 9999-12-31.
        running = ~(sample.times(ends[0]) < sample.times(start).max() + YEAR)
        took = (sample.times(ends[0]) - sample.times(start))[~running]
    return start, [
        name
        for name in rows
        if name in ends
        or mentions(name, SPANS)
        or _tells_the_end(rows[name], running)
        or (is_numeric(rows[name]) and rises_with(rows[name].str.replace(",", "."), took))
    ]


def without_plumbing(sample: Sample) -> Sample:
    """Gateways and flows may be most of the rows, and would hide the column that names the tasks."""
    rows = sample.rows
    for name in rows:
        if mentions(name, "type kind") and rows[name].nunique() <= 50:
            rows = rows[~rows[name].isin(list(filter(_is_plumbing, rows[name].dropna().unique())))]
    return Sample(rows, sample.time_format) if 0 < len(rows) < len(sample.rows) else sample


def find_plumbing(rows: pd.DataFrame, activity: str) -> Mapping[str, list[str]]:
    """The `skip` block for an engine's gateways and flows, and its elements that have no name."""
    skip, unnamed = {}, rows[activity].isna()
    for name in rows:
        if name == activity or not mentions(name, "type kind") or rows[name].nunique() > 50:
            continue
        kinds = sorted(filter(_is_plumbing, rows[name].dropna().unique()))
        if kinds:
            skip[name] = kinds
        by_kind = unnamed.groupby(rows[name]).agg(["mean", "size"])
        if ((by_kind["mean"] > 0.9) & (by_kind["size"] >= 5)).any():
            skip[activity] = [""]
    return skip


def _is_plumbing(kind: str) -> bool:
    """By BPMN's names."""
    words = words_of(kind)
    return words == ["sequence", "flow"] or (words[-1:] == ["gateway"] and mentions(kind, GATEWAYS))


def _only_last_rows_lack(sample: Sample, case: str, end: str, starts: list[str]) -> bool:
    lacking = ~sample.filled(end)
    for start in (sample.times(name) for name in starts if name != end and lacking.any()):
        is_last = start == start.groupby(sample.rows[case]).transform("max")
        if is_last[lacking].mean() > 0.8 and (sample.times(end) < start).mean() < 0.02:
            return True
    return False


def _tells_the_end(column: pd.Series, running: pd.Series) -> bool:
    """Whether running tasks all have one value, or none, that hardly a finished task has."""
    own = column[running].fillna("").unique()
    return len(own) == 1 and running.sum() > 1 and (column[~running].fillna("") == own[0]).mean() < 0.02
