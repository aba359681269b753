"""What Great Expectations is given to compare. A log holds text, so the expectation decides the types."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import pandas as pd
import pyarrow as pa

from caseward.log import values
from caseward.log.raw import Unreadable
from caseward.log.times import read_times, settle_day_first
from caseward.process.columns import Columns
from caseward.process.expectations import Expectation

# In another zone, the placeholder 9999-12-31 23:59 would leave the calendar.
CONVERTIBLE = (pd.Timestamp("0001-01-02"), pd.Timestamp("9999-12-31"))
MISTYPED = "is mistyped"
# By words in the name of the type.
OF_HEADER = "to_exist|table_column"
AS_WRITTEN = "regex|lengths|strftime|parseable|json"
AS_NUMBERS = "column_values_to_be_between|_(min|max|mean|median|stdev|sum)_|quantile|z_scores|outliers"
IN_ORDER = "creasing|greater"
IN_CONDITION = re.compile(r"""col\("([^"]+)"\)|`([^`]+)`|"[^"]*"|'[^']*'|([^\W\d]\w*)""")
EQUALS_TEXT = r"""[`")]*\s*([=!]=|in)\s*\[?["']"""
# YAML reads yes and on as true.
BOOLEANS = {True: ("true", "yes", "Yes", "YES", "on"), False: ("false", "no", "No", "NO", "off")}
TYPE_WORDS = {"int": "int", "float|double|decimal|numeric": "float", "bool": "bool", "date|time": "Timestamp"}


@dataclass(frozen=True)
class Table:
    """A delivery's good rows. Both frames have the event frame's names, and only the columns in question."""

    events: pd.DataFrame
    written: pd.DataFrame
    header: Sequence[str]
    columns: Columns


@dataclass
class Operands:
    frame: pd.DataFrame
    """A value that is not the number or the time that it should be is missing, and marked in `MISTYPED`."""
    arguments: dict[str, Any]


def columns_of(expectation: Expectation) -> list[str]:
    """Those whose values it judges."""
    given = {} if re.search(OF_HEADER, expectation.type) else expectation.arguments
    single = [given[key] for key in ("column", "column_A", "column_B") if key in given]
    return list(map(str, [*single, *given.get("column_list", ())]))


def words_in_condition(expectation: Expectation) -> list[str]:
    """Those of its `row_condition` that may be columns."""
    found = IN_CONDITION.findall(str(expectation.arguments.get("row_condition", "")))
    return list(filter(None, map("".join, found)))


def operands(expectation: Expectation, table: Table) -> Operands:
    given, in_frame = expectation.arguments, table.columns.in_frame
    if re.search(OF_HEADER, expectation.type):
        for key in given.keys() & {"column", "column_list", "column_set"}:
            given[key] = in_frame(given[key]) if key == "column" else [in_frame(str(n)) for n in given[key]]
        return Operands(pd.DataFrame(columns=list(table.header)), given)

    found = Operands(pd.DataFrame({MISTYPED: False}, table.events.index), given)
    if condition := given.get("row_condition"):
        given.setdefault("condition_parser", "great_expectations" if "col(" in condition else "pandas")
    for word in words_in_condition(expectation):
        if (column := table.events.get(in_frame(word))) is not None:
            is_text = re.search(re.escape(word) + EQUALS_TEXT, str(condition))
            found.frame[word] = column if is_text else _ordered(column, table.columns)
    # Under names of their own, since the condition may need the same column as another type.
    names = {name: f"operand {number}" for number, name in enumerate(columns_of(expectation))}
    for name, operand in names.items():
        found.frame[operand] = typed = _typed(expectation, table, in_frame(name), given)
        found.frame[MISTYPED] |= typed.isna() & table.events[in_frame(name)].notna()
    for key in given.keys() & {"column", "column_A", "column_B", "column_list"}:
        given[key] = list(names.values()) if key == "column_list" else names[str(given[key])]
    return found


def _typed(expectation: Expectation, table: Table, name: str, given: dict[str, Any]) -> pd.Series:
    """The column as the expectation needs it. Its arguments in `given` are brought to the same type."""
    column, columns, bounds = table.events[name], table.columns, expectation.bounds
    if re.search(AS_WRITTEN, expectation.type):
        return table.written[name]
    if any(isinstance(bound, date) for bound in bounds.values()):
        given |= {key: _local(bound, columns).to_pydatetime() for key, bound in bounds.items()}
        times = _times(column, columns)
        return times if datetime in map(type, bounds.values()) else times.dt.floor("D")
    if re.search(AS_NUMBERS, expectation.type) or "bins" in given.get("partition_object", ()):
        return numbers(column)
    if re.search(IN_ORDER, expectation.type):
        return _ordered(column, columns)
    if "type_" in given:
        given["type_"] = _type_named(given["type_"])
        return _of_types(column, [given["type_"]], columns)
    if "type_list" in given:
        given["type_list"] = list(map(_type_named, given["type_list"]))
        return _of_types(column, given["type_list"], columns)
    if "value_pairs_set" in given:
        pairs = expectation.arguments["value_pairs_set"]
        given["value_pairs_set"] = [tuple(_spelt(member, columns) for member in pair) for pair in pairs]
        return _as_members(column, [member for pair in pairs for member in pair], columns)
    if expectation.value_set is not None:
        given["value_set"] = [_spelt(member, columns) for member in expectation.value_set]
        return _as_members(column, expectation.value_set, columns)
    return column


def numbers(column: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(column.astype("str"), use_na_sentinel=False)
    return pd.Series(pd.to_numeric(distinct, errors="coerce").astype(float)[codes], column.index)


def _times(column: pd.Series, columns: Columns) -> pd.Series:
    """As the clock in `columns.timezone` shows them."""
    if column.name != "time":
        texts, day_first = pa.array(column.tolist(), pa.string(), from_pandas=True), columns.day_first
        with suppress(Unreadable):
            day_first = settle_day_first([texts], day_first)
        times = read_times(texts, lambda: day_first is not False, columns.time_format, columns.timezone)
        utc = times.in_utc(columns.timezone)
        column = pd.Series(utc, column.index).clip(*CONVERTIBLE).dt.tz_localize("UTC")
    return column.dt.tz_convert(columns.timezone).dt.tz_localize(None)


def _local(time: date, columns: Columns) -> pd.Timestamp:
    stamp = pd.Timestamp(time)
    return stamp.tz_convert(columns.timezone).tz_localize(None) if stamp.tz else stamp


def _ordered(column: pd.Series, columns: Columns) -> pd.Series:
    """As numbers or as times, if most of its values are."""
    for typed in (numbers, lambda column: _times(column, columns)):
        if 2 * (found := typed(column)).count() >= column.count():
            return found
    return column


def _spelt(member: Any, columns: Columns) -> str:
    if isinstance(member, date):
        return str(_local(member, columns))
    return values.spell(member).strip()


def _as_members(column: pd.Series, members: Sequence[Any], columns: Columns) -> pd.Series:
    """Text, in which a value that equals a member of the set is spelt like it: 1.50 like 1.5."""
    texts = column.astype("str")
    as_stored = values.as_attribute(pa.array(map(str, members), pa.string()), columns.decimal).to_pylist()
    spellings: dict[Any, str] = {}
    for member, stored in zip(members, as_stored, strict=True):
        alike = [_local(member, columns) if isinstance(member, date) else member, stored]
        spellings |= dict.fromkeys(
            BOOLEANS[member] if isinstance(member, bool) else alike, _spelt(member, columns)
        )
    readings = [numbers(column), texts]
    if any(isinstance(member, date) for member in members):
        readings.append(_times(column, columns))
    for reading in readings:
        codes, distinct = pd.factorize(reading, use_na_sentinel=False)
        spelt = pd.array([spellings.get(value) for value in distinct], "str")[codes]
        texts = texts.mask(~spelt.isna(), spelt)
    return texts


def _type_named(name: Any) -> str:
    return next((kind for words, kind in TYPE_WORDS.items() if re.search(words, str(name), re.I)), "str")


def _of_types(column: pd.Series, kinds: list[str], columns: Columns) -> pd.Series:
    """Objects: each value has one of these types if it can be read so, and is text otherwise."""
    typed = column.astype("str").astype(object)
    for kind in kinds:
        if kind == "Timestamp":
            found = _times(column, columns).dropna()
        elif kind == "bool":
            found = column.map({"true": True, "false": False}).dropna()
        else:
            found = numbers(column).dropna() if kind != "str" else typed[:0]
            found = found[found % 1 == 0].astype(int) if kind == "int" else found
        typed[found.index] = found.astype(object)
    return typed
