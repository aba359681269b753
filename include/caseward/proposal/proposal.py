"""From a log to the settings of a process."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import ValidationError

from caseward.cases.history import History
from caseward.errors import UserError
from caseward.log.raw import Hints
from caseward.log.reading import has_day_first, read_chunks, read_events
from caseward.log.times import DAY_AND_MONTH
from caseward.log.values import matches
from caseward.models.leakage import find_leakage
from caseward.process import Process
from caseward.process.columns import Columns
from caseward.process.predict import Complete
from caseward.process.source import Source
from caseward.proposal.attributes import numbered_categories, sort_attributes, twins
from caseward.proposal.expectations import propose_expectations
from caseward.proposal.layout import exploded, find_layout
from caseward.proposal.question import Question, propose_completion, propose_question
from caseward.proposal.roles import STANDARD, has_decimal_commas, missing_marks
from caseward.proposal.sample import Sample, read_sample

# Below this, a column may just be a good predictor, such as a priority. The backtest still warns of it.
TELLING_AUC = 0.95


@dataclass(frozen=True)
class Proposal:
    settings: dict[str, Any]
    """The process file's content."""
    question: Question
    left_out: dict[str, str]
    """Why each of the other columns is no feature."""
    events: int
    cases: int
    example: pd.DataFrame
    """The events of one case, with the features."""


def propose(path: Path, name: str, inbox: str, given: Mapping[str, Any]) -> Proposal:
    """`given` holds the settings under `columns` that the user has chosen."""
    reading, headings = _propose_reading(path, given)
    columns = _columns(reading)
    events, first_rows = _read(path, columns)

    history = History.of(events, events["time"].max(), None)
    settings: dict[str, Any] = {"name": name, "source": {"files": f"{inbox}/*"}, "columns": reading}
    settings["complete"] = complete = propose_completion(history)
    cases, lasts = len(history.case_ids), history.times[history.last_row] > history.started_at
    history = History.of(history.events, history.as_of, Complete.model_validate(complete))
    question = propose_question(history, settings)
    if not question.is_useful and not lasts.any():
        raise _senseless(path, columns, f"none of its {cases:,} cases has two different times")
    of_cases = _headings_of_case_table(columns)
    spellings = {columns.in_frame(heading): heading for heading in [*of_cases, *headings]}
    has_snapshots = columns.shape.times or columns.shape.explode
    snapshot = set(spellings if has_snapshots else map(columns.in_frame, of_cases))
    features, left_out = sort_attributes(history, spellings, snapshot)
    for column in filter(None, (columns.time_of_day, columns.shape.order)):
        left_out[column] = "it is part of the event's time"
    usable = {name: columns.in_frame(name) for name in chain(*features.values()) if name not in left_out}
    left_out |= {name: f"it says the same as {twin}" for name, twin in twins(history, usable).items()}
    features = {kind: [name for name in names if name not in left_out] for kind, names in features.items()}
    settings |= {"predict": question.predict, "features": features}
    decided = np.flatnonzero(~np.isnan(question.outcomes))
    for found in find_leakage(Process.model_validate(settings), history, decided):
        if found.alone >= TELLING_AUC:
            left_out[found.column] = "leakage: its value at the first event all but gives the answer"
    settings["features"] = {
        kind: [name for name in names if name not in left_out] for kind, names in features.items()
    }
    chosen = [name for names in settings["features"].values() for name in names]
    if categories := numbered_categories(history, {name: columns.in_frame(name) for name in chosen}):
        reading["categories"] = categories
    # Expectations judge an audit table's rows, in which each change has only its own field.
    judged = first_rows if columns.shape.audit else events
    settings["expectations"] = propose_expectations(judged, _columns(reading), chosen)
    example = _typical_case(history)[["case", "activity", "time", *map(columns.in_frame, chosen)]]
    example = example.rename(columns=lambda name: name if name in STANDARD else spellings.get(name, name))
    return Proposal(settings, question, left_out, len(events), cases, example)


def _propose_reading(path: Path, given: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The `columns` block, and the user's spelling of the columns that it gives."""
    others = {key: given[key] for key in given if key not in STANDARD}
    chosen = _columns({role: role for role in STANDARD} | others)
    given_roles = {role: given[role] for role in STANDARD if role in given}
    hints = Hints(
        tuple(given_roles.values()), chosen.encoding, chosen.sheet, object_type=chosen.shape.object_type
    )
    sample, lists = exploded(Sample(read_sample(path, hints), chosen.time_format))
    roles, shape = find_layout(path, sample, given_roles, is_nested=bool(lists))
    shape = others.pop("shape", {}) | ({"explode": lists} if lists else {}) | shape

    rows = sample.rows
    reading: dict[str, Any] = {role: roles[role] for role in STANDARD} | roles
    clocks = rows.filter(items=[roles.get("time_of_day"), *shape.get("clocks", {}).values()])
    if any(clocks[name].str.fullmatch(r"\d{1,4}").any() for name in clocks):
        reading["time_of_day_digits"] = 6
    reading |= {"timezone": "UTC"} | others
    unreached = [
        mark for name in shape.get("times", ()) for mark in rows[name][~sample.filled(name)].dropna()
    ]
    if marks := list(dict.fromkeys([*missing_marks(rows, roles), *unreached])):
        reading["missing"] = marks
    if has_decimal_commas(rows):
        reading["decimal"] = ","
    if shape:
        reading["shape"] = shape
    # One day's file can seldom settle the order of day and month, so the process file must.
    times = rows[shape.get("times", [roles["time"]])].stack().dropna()
    if "day_first" not in given and matches(pa.array(times.tolist(), pa.string()), DAY_AND_MONTH).true_count:
        reading["day_first"] = has_day_first(path, _columns(reading))
    return reading, [*rows, *shape.get("audit", {}).get("attributes", ())]


def _headings_of_case_table(columns: Columns) -> list[str]:
    path = columns.shape.cases
    return list(read_sample(path, Hints((columns.case,), columns.encoding))) if path else []


def _read(path: Path, columns: Columns) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The log's events, and its first good rows. Refuses a reading that these show to be wrong."""
    first = next(read_chunks(path, columns), None)
    if first and len(first.rejected) > Source().hold_above * (len(first.events) + len(first.rejected)):
        line, reason = first.rejected.iloc[0][["line", "reason"]]
        problem = f"most of its rows are bad, such as line {line}: {reason}"
    elif not first or (events := read_events(path, columns)).empty:
        problem = "it has no events"
    else:
        return events, first.events
    raise _senseless(path, columns, problem)


def _senseless(path: Path, columns: Columns, problem: str) -> UserError:
    roles = (
        f"'{columns.case}' as the case, '{columns.activity}' as the activity and '{columns.time}' as the time"
    )
    return UserError(
        f"{path}: with {roles}, {problem}. Name other columns with --case, --activity and --time"
    )


def _typical_case(history: History) -> pd.DataFrame:
    """A finished one, if there is any, of middle length."""
    cases = np.flatnonzero(~np.isnan(history.completed_at) | np.isnan(history.completed_at).all())
    middle = cases[np.argsort(history.lengths[cases], kind="stable")[len(cases) // 2]]
    return history.part(np.array([middle])).events


def _columns(settings: Mapping[str, Any]) -> Columns:
    try:
        return Columns.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        option = "".join(f"--{key}: " for key in problem["loc"])
        raise UserError(option + problem["msg"].removeprefix("Value error, ")) from None
