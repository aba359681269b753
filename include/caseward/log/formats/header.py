"""Finding the header below titles and notes."""

from collections.abc import Sequence
from typing import NamedTuple

SEARCHED_ROWS = 50


class Header(NamedTuple):
    expected_names: int
    likeness: float
    row: int


def find_header(rows: Sequence[Sequence[str]], expected: Sequence[str]) -> Header:
    """The first row with the most expected names or, failing that, the most words above rows as wide."""
    wanted = {name.strip().casefold() for name in expected}
    best = Header(0, -1.0, 0)
    for index, row in enumerate(rows):
        names = {cell.strip().casefold() for cell in row} - {""}
        below = [len(other) == len(row) for other in rows[index + 1 :] if any(other)]
        words = sum(not name[0].isdigit() for name in names)
        fit = (sum(below) + 1) / (len(below) + 1) if below else 0
        found = Header(len(names & wanted), words * fit, index)
        # A data row further down may fit a little better, by having fewer ragged rows below it.
        if names and found[:2] > (best.expected_names, best.likeness * 1.2):
            best = found
    return best
