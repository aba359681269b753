"""Where new events come from."""

from pydantic import Field

from caseward.process.settings import Settings


class Source(Settings):
    files: str = "inbox/*"
    """A glob pattern, relative to the process file. Files are read and left where they are."""
    hold_above: float = Field(0.5, ge=0, le=1)
    """A batch with a larger share of bad rows than this is held whole."""
