"""How to read the user's log."""

import io
from typing import Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import StrictBool, field_validator, model_validator

from caseward.process.settings import Settings
from caseward.process.shape import TIDY, Shape


class Columns(Settings):
    case: str
    """The column that identifies a case."""
    activity: str
    """The column that names what happened."""
    time: str
    """The column that says when it happened."""
    time_of_day: str | None = None
    """The column with the hours and minutes, if `time` holds only the date."""
    time_of_day_digits: Literal[4, 6] | None = None
    """Tells what 4100 is in `time_of_day`: with 6, it is 00:41:00 without its zeros, as from SAP."""
    id: str | None = None
    """A column that identifies an event. Without one, an event's content is its identity."""
    time_format: str | None = None
    """A strptime format such as `%d/%m/%Y %H:%M`. Without one, the whole column settles it."""
    day_first: bool | None = None
    """Whether 01/02/2024 is 1 February. Without it, `time_format` or the whole column settles it."""
    timezone: str = "UTC"
    """The zone of times that carry no offset, such as `Europe/Madrid`."""
    missing: tuple[str, ...] = ()
    """Values that mean "no value", besides an empty cell."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, which tells what 1,234 means. Without it, the column's other numbers do."""
    encoding: str | None = None
    """The encoding of text files, such as `cp1252`. Without it: UTF-8, UTF-16 or UTF-32."""
    sheet: str | None = None
    """The sheet of a workbook. Without it, the one that has the case, activity and time columns."""
    keep_stray_times: bool = False
    """Whether a few times that lie years from the rest of the log are true, and no placeholders or slips."""
    categories: tuple[str, ...] = ()
    """Columns whose numbers are names and no quantities, such as the ids of people, teams and articles."""
    shape: Shape = TIDY
    """How to make a row per event of another kind of export. The keys above name the columns after it."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"'{name}' is not a time zone; write one like Europe/Madrid") from None
        return name

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), name or "utf-8")
        except LookupError:
            raise ValueError(f"'{name}' is not a text encoding; write one like cp1252") from None
        return name

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        named = [name.strip().casefold() for name in self.roles.values()]
        if len(set(named)) < len(named):
            raise ValueError(f"{', '.join(self.roles)} must each name a different column")
        if self.id and self.shape.has_own_keys:
            raise ValueError("with shape.times or shape.audit, events are known without an 'id'; remove it")
        if self.shape.clocks and not self.time_of_day:
            raise ValueError("shape.clocks fills a column; give it a name with 'time_of_day'")
        needed = [*named, (self.shape.order or "").strip().casefold()]
        if dropped := [name for name in self.shape.drop if name.strip().casefold() in needed]:
            raise ValueError(f"'{dropped[0]}' is needed to read the log; remove it from shape.drop")
        return self

    @property
    def roles(self) -> dict[str, str]:
        """The columns that every log must have, by their key in this block."""
        roles = {"case": self.case, "activity": self.activity, "time": self.time}
        optional = {"time_of_day": self.time_of_day, "id": self.id}
        return roles | {role: column for role, column in optional.items() if column}

    @property
    def in_source(self) -> list[str]:
        """The columns that the source must have before it is shaped."""
        shape, audit = self.shape, self.shape.audit
        if shape.explode:  # The others may be in the list's items.
            return [shape.explode[0]]
        changes = [audit.field or self.activity, audit.new, audit.old] if audit else []
        activity = changes or shape.times or shape.activity_from or [self.activity]
        time = list(shape.clocks.values()) if shape.times else [self.time, self.time_of_day]
        filtered = [] if shape.cases else [*shape.keep, *shape.skip]
        return list(filter(None, [self.case, *activity, *time, self.id, shape.order, *filtered]))

    def in_header(self, name: str) -> str:
        """A heading that `in_frame` gives this name."""
        return self.roles[name] if name in ("case", "activity", "time") else name.removesuffix(" (attribute)")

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


class Renamed(Settings):
    activities: dict[str, str] = {}  # noqa: RUF012
    """The old name of each new one, such as `{Done: Closed}`. It also applies to stored events."""
    columns: dict[str, str] = {}  # noqa: RUF012
    """The same for columns other than those of the case, the activity and the time."""

    values: dict[str, dict[StrictBool | str, StrictBool | str]] = {}  # noqa: RUF012
    """By column, the old spelling of each new value, such as `{paid: {Paid: yes}}`."""
