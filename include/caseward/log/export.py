"""CSV files that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d+)*|\.\d+)(?:[eE][+-]?\d+)?%?|[+-]+", re.ASCII)


def spreadsheet_safe(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it as a formula. -100 stays -100."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(text.strip())
    return f"'{text}" if is_formula else text


def write_csv(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """Writes rows, the header among them, to a file opened with `newline=""`. None is an empty cell."""
    safe = ([spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    # Quoting all text also keeps `a;=b` in one cell where the spreadsheet splits at semicolons.
    plain, quoted = csv.writer(file), csv.writer(file, quoting=csv.QUOTE_ALL)
    for row in safe:
        splits = any(isinstance(cell, str) and (";" in cell or "\t" in cell) for cell in row)
        (quoted if splits else plain).writerow(row)
