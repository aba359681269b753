"""The tables that a day's work reads and writes, described so that PostgreSQL or memory can hold them.

A query is keywords: a column equals a value, is None, is in a list, or is `Between` two values.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from psycopg2.extras import Json

T = TypeVar("T")
Owner = Literal["process", "target"]
OF_TARGETS = "target_id IN (SELECT id FROM targets WHERE process_id = %(process)s)"
"""In SQL, the rows of all of a process's targets."""
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Between(NamedTuple):
    """From `start` up to, but without, `stop`. None leaves that end open."""

    start: Any = None
    stop: Any = None


@dataclass(frozen=True)
class Records(Generic[T]):
    """A small table. A row is a dataclass, whose dicts and lists are stored as JSON."""

    name: str
    type: type[T]
    owner: Owner = "target"
    key: tuple[str, ...] = ("id",)
    """Orders the rows, and finds one to change. An `id` is given by the table."""
    arrays: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [each.name for each in fields(self.type)]  # type: ignore[arg-type]

    def key_of(self, record: T) -> dict[str, Any]:
        return {name: getattr(record, name) for name in self.key}

    def storable(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value if name in self.arrays else _storable(value) for name, value in values.items()}


@dataclass(frozen=True, eq=False)
class Frames:
    """A large table, which is read and written as data frames."""

    name: str
    types: Mapping[str, Any]
    """Each column's Arrow type."""
    owner: Owner | None = "target"


def condition(owner: Owner | None, where: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The query as SQL, and its parameters."""
    terms = [f"{owner}_id = %({owner})s" if owner else "true"]
    values: dict[str, Any] = {}
    for column, wanted in where.items():
        if wanted is None:
            terms.append(f"{column} IS NULL")
            continue
        if isinstance(wanted, Between):
            tests = {">= %({})s": wanted.start, "< %({})s": wanted.stop}
        elif isinstance(wanted, list | tuple):
            tests = {"= ANY(%({})s)": array_of(wanted)}
        else:
            tests = {"= %({})s": wanted}
        for test, value in tests.items():
            if value is not None:
                values[name := f"value_{len(values)}"] = value
                terms.append(f"{column} {test.format(name)}")
    return " AND ".join(terms), values


def array_of(items: Sequence[Any]) -> str:
    """As one literal. A list is sent as an expression per item, which is slow to build and to plan."""
    escaped = (
        "\0".join(map(str, items)).replace("\\", "\\\\").replace('"', '\\"')
    )  # No stored text has a NUL.
    return '{"' + escaped.replace("\0", '","') + '"}' if len(items) else "{}"


def _storable(value: Any) -> Any:
    """An error's text may hold characters that PostgreSQL refuses, and its JSON has no NaN."""
    if isinstance(value, str):
        return UNSTORABLE.sub("\ufffd", value)
    if not isinstance(value, dict | list) and not is_dataclass(value):
        return value
    text = re.sub(
        r"(?<!\\)((?:\\\\)*)\\u0000", "\\1\ufffd", json.dumps(value, default=asdict, ensure_ascii=False)
    )
    return Json(json.loads(_storable(text), parse_constant=lambda _: None))
