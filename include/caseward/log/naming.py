"""Between a source's header and the names in the event frame."""

from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from caseward.log.raw import SURPLUS, Unreadable
from caseward.log.values import as_text
from caseward.process.columns import Columns
from caseward.process.settings import nearest

VISIBLE_NUL = "\u2400"
MOST_NAMES_SHOWN = 40


def by_frame_name(table: pa.Table, columns: Columns) -> dict[str, pa.ChunkedArray]:
    """The table's columns, but for those with no heading, such as the row numbers that pandas writes."""
    roles = {columns.in_frame(name) for name in columns.roles.values()}
    names = [columns.in_frame(heading.replace("\0", VISIBLE_NUL)) for heading in table.schema.names]
    named: dict[str, pa.ChunkedArray] = {}
    for heading, name, own_name, column in zip(
        table.schema.names, names, numbered(names), table.columns, strict=True
    ):
        if name in roles and name in named and not column.equals(named[name]):
            raise Unreadable(f"it has two different columns called '{heading.strip()}'; rename one")
        if name not in ("", SURPLUS) and not (name in roles and name in named):
            named[own_name] = column
    return named


def texts_by_frame_name(table: pa.Table, columns: Columns) -> dict[str, pa.Array]:
    named = by_frame_name(table, columns)
    return {name: as_text(column.combine_chunks()) for name, column in named.items()}


def refuse_absent(roles: Sequence[str], header: Iterable[str], columns: Columns) -> None:
    problems = absent(roles, header, columns)
    if problems and len(roles) - len(problems) >= 2:
        raise Unreadable(problems[0])
    if problems:  # What was taken for the header may be a row of data.
        raise Unreadable(
            problems[0],
            f"it has no header with the columns {', '.join(map(repr, roles))}; "
            "`caseward check` shows what it has instead",
        )


def absent(wanted: Iterable[str], header: Iterable[str], columns: Columns) -> list[str]:
    """A message for each wanted column that the header lacks."""
    headings = {
        name.casefold(): name[:100] for name in numbered(name.strip() for name in header if name.strip())
    }
    present = set(map(columns.in_frame, headings))
    problems = []
    for name in wanted:
        if columns.in_frame(name) not in present:
            hint = nearest(name, headings)
            if not hint.startswith("did you mean"):
                hint = f"its columns are: {', '.join(list(headings.values())[:MOST_NAMES_SHOWN])}"
            problems.append(f"it has no column '{name}'; {hint}")
    return problems


def originals_of(table: pa.Table) -> list[dict[str, str]]:
    """Each row as text under the source's header, fit for PostgreSQL."""
    header = numbered([heading.replace("\0", VISIBLE_NUL) for heading in table.schema.names])
    texts = [
        pc.replace_substring(as_text(column.combine_chunks()), "\0", VISIBLE_NUL).fill_null("").to_pylist()
        for column in (table.columns if len(table) else ())
    ]
    return [
        {name: text for name, text in zip(header, row, strict=True) if text or name not in ("", SURPLUS)}
        for row in zip(*texts, strict=True)
    ]


def numbered(names: Iterable[str]) -> list[str]:
    """A repeated heading becomes `Labels (2)`."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name.casefold()] += 1
        distinct.append(name if (count := seen[name.casefold()]) == 1 else f"{name} ({count})")
    return distinct
