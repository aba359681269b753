"""Which kind of export a sample is from: the roles of its columns, and the `shape` that reads it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from caseward.errors import UserError
from caseward.log.shaping.nested import item_columns, items_of
from caseward.proposal.audits import find_audit, find_transitions, find_unnamed_audit
from caseward.proposal.case_lists import event_times, find_case_list
from caseward.proposal.roles import find_roles, find_time_of_day, looks_like_cases
from caseward.proposal.sample import Sample
from caseward.proposal.tasks import find_plumbing, find_start, without_plumbing
from caseward.proposal.ties import find_tie_order
from caseward.proposal.words import mentions

HISTORIES = "events history histories changes changelog audits transitions steps activities timeline log"


def exploded(sample: Sample) -> tuple[Sample, list[str]]:
    """With a row for each item of the lists that hold a history, and the names of those lists."""
    for name in sample.rows:
        cells = sample.rows[name]
        if not cells.str.match(r"\[\s*\{").any():
            continue
        columns, parents = item_columns([items_of(cell) or [] for cell in cells.fillna("[]")], name)
        names_fields = any(mentions(key.rpartition(".")[2], "field") for key in columns)
        items = pd.DataFrame({key: cells.to_pandas().str.strip() for key, cells in columns.items()})
        items = items.replace("", None)
        # A list of labels or order lines is only an attribute. One time alone makes no list of cases.
        if (
            mentions(name, HISTORIES)
            or (names_fields and not mentions(name, "custom"))
            or not sample.time_columns
            or (len(event_times(sample)) < 2 and Sample(items, sample.time_format).time_columns)
        ):
            outer = sample.rows.drop(columns=name).take(parents).reset_index(drop=True)
            rows = outer.drop(columns=list(items), errors="ignore").join(items)
            sample, inner = exploded(Sample(rows, sample.time_format))
            return sample, [name, *inner]
    return sample, []


def find_layout(
    path: Path, sample: Sample, given: Mapping[str, str], is_nested: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The columns by role, and the `shape` block."""
    if found := find_audit(path, sample, given, is_nested):
        roles, shape = found
    elif found := find_case_list(path, sample, given):
        return found
    else:
        whole, sample = sample, without_plumbing(sample)
        roles = find_roles(path, sample, find_unnamed_audit(sample) | dict(given))
        # An activity that the user has chosen, such as the team, need not show where cases start.
        readings = (roles, find_roles(path, sample, {"case": roles["case"]}) if given else roles)
        if "case" not in given and not any(looks_like_cases(sample, each) for each in readings):
            raise _no_cases(path, sample, roles["case"])
        shape = {"skip": find_plumbing(whole.rows, roles["activity"])}
        if "activity" not in given and (new := find_transitions(sample, roles)):
            shape["audit"], roles["activity"] = {"old": roles["activity"]}, new
    roles["time"], late = find_start(sample, roles["case"], roles["time"], "time" in given)
    if (clock := find_time_of_day(sample.rows, roles["time"])) and clock not in roles.values():
        roles["time_of_day"] = clock
    shape |= find_tie_order(sample, roles)
    needed = [*roles.values(), shape.get("order"), *shape.get("audit", {}).values()]
    shape["drop"] = [name for name in dict.fromkeys([*shape.get("drop", ()), *late]) if name not in needed]
    return roles, {key: value for key, value in shape.items() if value}


def _no_cases(path: Path, sample: Sample, nearest: str) -> UserError:
    rows, distinct = sample.rows, sample.rows[nearest].nunique()
    fault = (
        "so each case would have one event" if distinct > 0.9 * len(rows) else "which do not run like cases"
    )
    return UserError(
        f"{path}: no column looks like the case. The nearest is '{nearest}', with {distinct:,} values in "
        f"{len(rows):,} rows, {fault}. Name the columns with --case, --activity and --time. "
        "If it has one row per case, export the time of its end too, such as resolved or closed; an update "
        f"or a due date is no event. Its times are: {', '.join(sample.time_columns)}. "
        f"Its columns are: {', '.join(rows)}"
    )
