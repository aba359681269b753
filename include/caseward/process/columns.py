"""How to read the user's log."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import field_validator

from caseward.process.settings import Settings


class Columns(Settings):
    case: str
    """The column that identifies a case."""
    activity: str
    """The column that names what happened."""
    time: str
    """The column that says when it happened."""
    id: str | None = None
    """A column that identifies an event. Without one, an event's content is its identity."""
    time_format: str | None = None
    """A strptime format such as `%d/%m/%Y %H:%M`. Without one, the whole column settles it."""
    timezone: str = "UTC"
    """The zone of times that carry no offset, such as `Europe/Madrid`."""
    missing: tuple[str, ...] = ()
    """Values that mean "no value", besides an empty cell."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"'{name}' is not a time zone; write one like Europe/Madrid") from None
        return name

    def in_frame(self, column: str) -> str:
        """The event frame's name for one of the user's columns.

        Attribute names are folded to lower case, so that an export whose header changes its
        spelling still gives the same events.
        """
        name = column.strip().casefold()
        for role in ("case", "activity", "time"):
            if name == getattr(self, role).strip().casefold():
                return role
        return f"{name} (attribute)" if name in ("case", "activity", "time") else name
