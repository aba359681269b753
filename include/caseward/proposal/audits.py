"""Recognising an audit table: a row for each change of a field."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from caseward.proposal.roles import find_roles
from caseward.proposal.sample import Sample, is_numeric
from caseward.proposal.words import STATUS, mentions, words_of

FIELD = r"field|fname|attribut|propert|prop_key|column|definition|metric|feld|veld|champ|campo"
OLD = (
    "old oldvalue oldstring oldval from fromstring previous prev prior before removed "
    "alt alter vorher oud oude ancien ancienne avant anterior antiguo antigo vecchio precedente"
)
NEW = (
    "new newvalue newstring newval to tostring after added "
    "neu neuer nachher nieuw nieuwe nouveau nouvel nouvelle après nuevo novo nuovo"
)
VALUE = "value wert waarde valeur valor valore"
CREATION = "created create creation opened"
MOST_FIELDS, MOST_STATUSES, MOST_ATTRIBUTES = 200, 50, 20


def find_audit(
    path: Path, sample: Sample, given: Mapping[str, str], is_nested: bool
) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """The columns by role, and the `shape` block. None for any other kind of export."""
    rows, asked = sample.rows, given.get("activity", "").strip().casefold()
    candidates = [name for name in rows if name not in sample.time_columns]
    found = _by_rows(rows[candidates], asked) or _by_columns(rows[candidates], asked, is_nested)
    if not found or (_has_activities(rows) and not asked):
        return None
    status, audit, new = found
    own = {audit.get("field"), audit.get("old")} - {None}
    others = [name for name in rows if name == new or not (name in own or _describes_a_change(name))]
    roles = find_roles(path, Sample(rows[others], sample.time_format), {**given, "activity": new})
    shape: dict[str, Any] = {"audit": audit}
    if "field" in audit:
        # Such as the codes beside the labels. They describe the change, and not the case.
        if spare := [name for name in rows if name not in others and name not in own]:
            shape["drop"] = spare
        shape |= _other_fields(rows, audit, status, rows[roles["case"]], sample.times(roles["time"]))
    elif is_nested:  # The siblings of the status that only some items have.
        siblings = [name for name in others if name.rpartition(".")[0] == status.rpartition(".")[0]]
        changed = [
            name for name in siblings if name != status and (rows[name].notna() & rows[status].isna()).any()
        ]
        if changed := [name for name in changed if rows[name].isna().any()][:MOST_ATTRIBUTES]:
            audit["attributes"] = changed
    return roles | {"activity": status}, shape


def find_unnamed_audit(sample: Sample) -> dict[str, str]:
    """Where no field is a status, as in SAP's change documents, the changed field is the activity."""
    fields, olds, news = _change_columns(sample.rows.drop(columns=sample.time_columns))
    return {"activity": fields[0]} if fields and olds and news and not _has_activities(sample.rows) else {}


def find_transitions(sample: Sample, roles: Mapping[str, str]) -> str | None:
    """A column that holds the next row's activity. It is the new state, and that activity the old one."""
    if _has_activities(sample.rows):
        return None
    rows = sample.rows.loc[sample.times(roles["time"]).sort_values(kind="stable").index]
    rows = rows.dropna(subset=roles["activity"])
    following = rows[roles["activity"]].groupby(rows[roles["case"]]).shift(-1).dropna()
    matches = rows.loc[following.index].drop(columns=list(roles.values())).eq(following, axis=0).mean()
    is_changing = (rows[roles["activity"]][following.index] != following).mean() > 0.5
    # A log that looks ahead to the next activity has none in a case's last row.
    news = [name for name in matches.index[matches > 0.8] if rows[name].notna().mean() > 0.98]
    return news[0] if news and is_changing else None


def _change_columns(rows: pd.DataFrame) -> tuple[list[str], list[str], list[str]]:
    """By their names, those that may hold the field, the old value and the new one."""
    names = [name for name in rows if not _is_a_person(name)]
    olds = [name for name in names if _says(name, OLD)]
    news = [name for name in names if _says(name, NEW)]
    news = news or [name for name in names if _says(name, VALUE) and name not in olds]
    fields = [
        name for name in names if re.search(FIELD, _last_part(name).casefold()) and name not in olds + news
    ]
    return sorted(fields, key=lambda name: -rows[name].nunique()), olds, news


def _by_rows(rows: pd.DataFrame, asked: str) -> tuple[str, dict[str, Any], str] | None:
    """Where a column names the field: the status field, the `audit` block and the new value's column."""
    fields, olds, news = _change_columns(rows)
    if olds and not fields:
        fields = [name for name in rows if name not in olds + news]
    for field in fields if news else ():
        names = rows[field].value_counts().index[:MOST_FIELDS]
        status = (
            next((name for name in names if name.casefold() == asked), None)
            if asked
            else _status_among(names)
        )
        if status is None or (len(names) == 1 and not olds):
            continue
        own = rows[rows[field] == status]
        new, old = _most_readable(own[news]), _most_readable(own[olds])
        if new and own[new].nunique() <= MOST_STATUSES:
            return status, {"field": field, "new": new} | ({"old": old} if old else {}), new
    return None


def _status_among(fields: Iterable[str]) -> str | None:
    """`status` before `approval status`, and of two that are as plain, the first."""
    statuses = [name for name in fields if mentions(name, STATUS) or re.search("(?i)stat(us)?$", name)]
    return min(statuses, key=lambda name: (not mentions(name, STATUS), len(words_of(name))), default=None)


def _has_activities(rows: pd.DataFrame) -> bool:
    """A tidy log may show what each activity changed."""
    return (
        any(words_of(name)[:1] == ["activity"] and not _says(name, "id") for name in rows)
        or "concept:name" in rows
    )


def _by_columns(rows: pd.DataFrame, asked: str, is_nested: bool) -> tuple[str, dict[str, Any], str] | None:
    """Where the status has a column of its own: beside its old value, or in some of a list's items."""
    olds = [name for name in rows if _says(name, OLD) and _says(name, f"{STATUS} {VALUE}")]
    statuses = [name for name in rows if _says(name, STATUS) and name not in olds]
    statuses = [name for name in statuses if name.casefold() == asked or not asked]
    # The innermost, since an outer status is the present one.
    for status in sorted(statuses, key=lambda name: (-name.count("."), is_numeric(rows[name]))):
        own = rows[rows[status].notna()]
        old = next((name for name in olds if own[name].dropna().isin(own[status]).mean() > 0.3), None)
        if old or (is_nested and "." in status and len(own) < len(rows)):
            return status, {"old": old} if old else {}, status
    return None


def _other_fields(
    rows: pd.DataFrame, audit: dict[str, Any], status: str, cases: pd.Series, times: pd.Series
) -> dict[str, Any]:
    """Fills in the `audit` block's lists. Returns the other settings that they need."""
    field, names = rows[audit["field"]], {}
    others = [name for name in field.value_counts().index if name.casefold() != status.casefold()]
    creations = [name for name in others if name.casefold() in CREATION.split()]
    values = rows[audit["new"]].groupby(field)
    # Free text would fill the store, and tell a model nothing.
    brief = values.agg(lambda texts: texts.notna().any() and texts.str.len().mean() <= 60)
    if attributes := [name for name in others if name not in creations and brief[name]][:MOST_ATTRIBUTES]:
        audit["attributes"] = attributes
    if creations:
        audit["events"] = creations
    if creations and "old" in audit:
        firsts = times[field == status].dropna().groupby(cases).idxmin()
        shares = rows[audit["old"]][firsts].value_counts(normalize=True)
        if len(shares) and shares.iloc[0] >= 0.95:  # The creation is when the starting state began.
            names = dict.fromkeys(creations, shares.index[0])
    return {"names": names} if names else {}


def _most_readable(values: pd.DataFrame) -> str | None:
    """Of a code and its label, the label."""
    filled = [name for name in values if values[name].notna().mean() > 0.3]
    return min(filled, key=lambda name: (is_numeric(values[name]), _says(name, "id")), default=None)


def _describes_a_change(name: str) -> bool:
    return _says(name, f"{OLD} {NEW} field") and not _is_a_person(name)


def _is_a_person(name: str) -> bool:
    return _says(name, "assigned escalated sent reported by")


def _says(name: str, words: str) -> bool:
    return mentions(_last_part(name), words)


def _last_part(name: str) -> str:
    return name.rpartition(".")[2]
