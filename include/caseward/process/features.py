"""What a model may know about a case."""

from typing import Literal

from pydantic import Field

from caseward.process.settings import Settings


class Features(Settings):
    case: tuple[str, ...] = ()
    """Columns whose value at the case's first event is used."""
    event: tuple[str, ...] = ()
    """Columns that are followed along the case."""
    encoding: Literal["aggregation", "last_state", "index"] = "aggregation"
    """How a case's events so far become one row."""
    positions: int = Field(20, ge=1, le=100)
    """How many of a case's first events the `index` encoding spells out."""
    max_features: int | None = Field(None, ge=20, le=2000)
    """The width of a row. Without it: a third of the training cases, from 100 to 500."""
    bucketing: Literal["zero", "prefix_length", "cluster"] = "zero"
    """One model for all prefixes, one per prefix length, or one per cluster of similar prefixes."""
    buckets: int = Field(8, ge=2, le=100)
    """The most buckets that `prefix_length` and `cluster` make."""
