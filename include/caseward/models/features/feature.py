"""One column of a model's input, described so that it can be computed on any history."""

from typing import Literal, NamedTuple

FIRST = 0
LATEST = -1

Kind = Literal[
    "clock",
    "indicator",
    "is",
    "has",
    "number",
    "date",
    "count",
    "sum",
    "mean",
    "min",
    "max",
    "since",
    "lately",
    "load",
    "ahead",
    "function",
]


class Feature(NamedTuple):
    kind: Kind
    column: str = ""
    """The event frame's column; empty for a feature that reads none."""
    value: str = ""
    """The value that `is`, `has` and `count` look for, a `date`'s spelling, or else the feature's name."""
    position: int = LATEST
    """Which event `is`, `has`, `number` and `date` read. `LATEST` is the last one that has a value."""
