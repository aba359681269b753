"""How long the store keeps what it has made."""

from caseward.process.settings import Settings
from caseward.process.spans import Span


class Retention(Settings):
    predictions: Span | None = None
    """Delete a case's predictions once it has been over for this long. Without it, keep all."""
    versions: Span | None = None
    """Delete model versions that are older than this and no longer needed. Without it, keep all."""
