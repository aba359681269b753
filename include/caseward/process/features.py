"""What a model may know about a case."""

from typing import Literal

from caseward.process.settings import Settings


class Features(Settings):
    case: tuple[str, ...] = ()
    """Columns whose value at the case's first event is used."""
    event: tuple[str, ...] = ()
    """Columns that are followed along the case."""
    encoding: Literal["aggregation"] = "aggregation"
    """How a case's events so far become one row."""
