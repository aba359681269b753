"""From a log to the settings of a process."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from caseward.cases.history import History
from caseward.errors import UserError
from caseward.log.raw import Hints
from caseward.log.reading import has_day_first, read_events
from caseward.log.times import DAY_AND_MONTH
from caseward.log.values import matches
from caseward.models.leakage import find_leakage
from caseward.process import Process
from caseward.process.columns import Columns
from caseward.process.predict import Complete
from caseward.proposal.attributes import sort_attributes
from caseward.proposal.expectations import propose_expectations
from caseward.proposal.question import Question, propose_completion, propose_question
from caseward.proposal.roles import (
    STANDARD,
    find_roles,
    find_time_of_day,
    has_decimal_commas,
    missing_marks,
    read_sample,
)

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


def propose(path: Path, name: str, inbox: str, given: Mapping[str, Any]) -> Proposal:
    """`given` holds the settings under `columns` that the user has chosen."""
    _columns({role: role for role in STANDARD} | {key: given[key] for key in given.keys() - STANDARD.keys()})
    given_roles = {role: given[role] for role in STANDARD if role in given}
    hints = Hints(tuple(given_roles.values()), given.get("encoding"), given.get("sheet"))
    sample = read_sample(path, hints)
    roles = find_roles(path, sample, given_roles)
    reading: dict[str, Any] = {role: roles[role] for role in STANDARD}
    if (clock := find_time_of_day(sample, roles["time"])) and clock not in roles.values():
        reading["time_of_day"] = clock
    reading |= {"timezone": "UTC"} | dict(given)
    if marks := missing_marks(sample, roles):
        reading["missing"] = marks
    if has_decimal_commas(sample):
        reading["decimal"] = ","
    columns = _columns(reading)
    events = read_events(path, columns)
    if events.empty:
        raise UserError(f"{path} has no row with a case, an activity and a time; name the columns: {roles}")
    # One day's file can seldom settle the order of day and month, so the process file must.
    if "day_first" not in given and matches(pa.array(sample[roles["time"]]), DAY_AND_MONTH).true_count:
        reading["day_first"] = has_day_first(path, columns)

    history = History.of(events, events["time"].max(), None)
    settings: dict[str, Any] = {"name": name, "source": {"files": f"{inbox}/*"}, "columns": reading}
    settings["complete"] = complete = propose_completion(history)
    history = History(history.events, history.as_of, Complete.model_validate(complete))
    question = propose_question(history, settings)
    headings = {columns.in_frame(heading): heading for heading in sample}
    features, left_out = sort_attributes(history, headings)
    if clock := columns.time_of_day:
        left_out[clock] = "it is part of the event's time"
        features = {kind: [name for name in names if name != clock] for kind, names in features.items()}
    settings |= {"predict": question.predict, "features": features}
    decided = np.flatnonzero(~np.isnan(question.outcomes))
    for found in find_leakage(Process.model_validate(settings), history, decided):
        if found.alone >= TELLING_AUC:
            left_out[found.column] = "hindsight: its value at the first event all but gives the answer"
    settings["features"] = {
        kind: [name for name in names if name not in left_out] for kind, names in features.items()
    }
    chosen = [name for names in settings["features"].values() for name in names]
    settings["expectations"] = propose_expectations(events, columns, chosen)
    return Proposal(settings, question, left_out, len(events), len(history.case_ids))


def _columns(settings: Mapping[str, Any]) -> Columns:
    try:
        return Columns.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        option = "".join(f"--{key}: " for key in problem["loc"])
        raise UserError(option + problem["msg"].removeprefix("Value error, ")) from None
