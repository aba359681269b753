"""Quarantined rows on their way to a spreadsheet, and back."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from caseward.errors import UserError
from caseward.log.export import spreadsheet_safe, write_csv
from caseward.log.raw import SURPLUS, RawRows
from caseward.log.values import as_text
from caseward.process.columns import Columns

PROBLEM, MARK = "caseward_problem", "caseward_row"
# A spreadsheet would take these for numbers, and save 007 as 7.
NOT_A_NUMBER = re.compile(r"0\d+|\d{12,}|\d+[eE]\d+")


def export_bad_rows(path: Path, rows: Sequence[Mapping[str, Any]], columns: Columns) -> None:
    """Each row under its source's header, with its problem and a mark by which it is known again."""
    headings = {columns.in_frame(name): name for name in columns.roles.values()}
    for row in rows:
        for name in row["content"]:
            headings.setdefault(columns.in_frame(name), name)
    headings.pop("", None)
    lines = [[*map(_guarded, headings.values()), PROBLEM, MARK]]
    for row in rows:
        cells = {columns.in_frame(name): text for name, text in row["content"].items()}
        problem = f"{row['file']}, line {row['line']}: {row['reason']}"
        lines.append([*(_guarded(cells.get(name) or "") for name in headings), problem, f"row {row['key']}"])
    try:
        with path.open("x", encoding=columns.encoding or "utf-8-sig", newline="") as file:
            write_csv(file, lines)
    except OSError as error:
        raise UserError(f"{path} cannot be written ({error.strerror}); choose a new name") from None
    except UnicodeError:
        path.unlink()
        raise UserError(f"some rows cannot be written as {columns.encoding}; list them with --json") from None


def taken_back(rows: RawRows) -> tuple[RawRows, tuple[str, ...]]:
    """Exported rows as their source should have given them, and the keys that they have in quarantine."""
    names = rows.table.schema.names
    if MARK not in names:
        return rows, ()
    cells = [
        (_unguarded(name), as_text(column.combine_chunks()).fill_null("").to_pylist())
        for name, column in zip(names, rows.table.columns, strict=True)
    ]
    surplus = {
        index: f"it still has text under '{SURPLUS}'; move that to its column"
        for name, texts in cells
        if name == SURPLUS
        for index, text in enumerate(texts)
        if text.strip()
    }
    own = [(name, texts) for name, texts in cells if name not in (PROBLEM, MARK)]
    arrays = [pa.array(map(_unguarded, texts), pa.string()) for _, texts in own]
    keys = tuple(mark.strip().removeprefix("row ") for mark in dict(cells)[MARK] if mark.strip())
    table = pa.table(arrays, [name for name, _ in own])
    return RawRows(table, rows.lines, surplus | rows.malformed, is_shaped=True), keys


def _guarded(text: str) -> str:
    return f"'{text}" if _needs_guard(text) else text


def _unguarded(text: str) -> str:
    return text.removeprefix("'") if _needs_guard(text) else text


def _needs_guard(text: str) -> bool:
    """Apostrophes do not count, so that a text that came with one gets another, and keeps its own."""
    bare = text.lstrip("'")
    return spreadsheet_safe(bare) != bare or bool(NOT_A_NUMBER.fullmatch(bare))
