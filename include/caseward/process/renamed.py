"""What the source has renamed."""

from caseward.process.settings import Settings


class Renamed(Settings):
    activities: dict[str, str] = {}  # noqa: RUF012
    """The old name of each new one, such as `{Done: Closed}`. It also applies to stored events."""
    columns: dict[str, str] = {}  # noqa: RUF012
    """The same for columns other than those of the case, the activity and the time."""

    def __hash__(self) -> int:
        return hash((frozenset(self.activities.items()), frozenset(self.columns.items())))
