"""How an export that is no tidy event log becomes one."""

from pathlib import Path
from typing import Self

from pydantic import ValidationInfo, field_serializer, field_validator, model_validator

from caseward.process.settings import Settings


class Audit(Settings):
    field: str | None = None
    """The column that names the changed field. Without it, each field is a column of its own."""
    new: str | None = None
    """The column with the new value, beside `field`."""
    old: str | None = None
    """The column with the old value. That of a case's first status change is its starting state."""
    attributes: tuple[str, ...] = ()
    """Fields whose new value is an attribute of the events from then on. Other fields are skipped."""
    events: tuple[str, ...] = ()
    """Fields whose rows are events under the field's own name, such as Salesforce's `created`."""

    @model_validator(mode="after")
    def _field_has_a_value(self) -> Self:
        if bool(self.field) != bool(self.new):
            raise ValueError("give both 'field' and 'new' or, if each field is a column, neither")
        return self

    @property
    def field_column(self) -> str:
        return self.field or "changed field"

    @property
    def new_column(self) -> str:
        return self.new or "new value"


class Shape(Settings):
    object_type: str | None = None
    """In an object-centric log (OCEL), the type of the objects that are the cases."""
    explode: tuple[str, ...] = ()
    """Columns with a JSON list, the outermost first. Each item becomes a row, with columns `LIST.KEY`."""
    cases: Path | None = None
    """A file with a row per case, under the same `columns.case`. Its other columns become attributes."""
    keep: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """By column, the values of the rows to read, such as `{type: [userTask]}`."""
    skip: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    """By column, the values of the rows to leave out. `""` is an empty cell."""
    times: tuple[str, ...] = ()
    """With one row per case, the time columns. Each is an event, named after its column."""
    clocks: dict[str, str] = {}  # noqa: RUF012
    """For those of `times` that hold only a date, the column that becomes `columns.time_of_day`."""
    audit: Audit | None = None
    """With one row per changed field. `columns.activity` then names the field that holds the status."""
    activity_from: tuple[str, ...] = ()
    """Columns whose values, joined by ` / `, are the activity."""
    names: dict[str, str] = {}  # noqa: RUF012
    """The name of each activity code, such as `{7: Closed}`."""
    drop: tuple[str, ...] = ()
    """Columns that are not stored, such as a task's end and duration, which its start does not know."""
    order: str | None = None
    """The column that sorts a case's events of the same time."""
    newest_first: bool = False
    """Whether later rows are earlier events, so that ties are read from the bottom up."""

    @field_validator("cases")
    @classmethod
    def _beside_the_process_file(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        return path and (info.context or {}).get("folder", Path()) / path

    @field_serializer("cases")
    def _wherever_the_folder_is(self, path: Path | None) -> str | None:
        return path.name if path else None

    @model_validator(mode="after")
    def _one_source_of_activities(self) -> Self:
        if sum(map(bool, (self.times, self.audit, self.activity_from))) > 1:
            raise ValueError("'times', 'audit' and 'activity_from' each make the activity; keep one")
        if unknown := [name for name in self.clocks if name not in self.times]:
            raise ValueError(f"'{unknown[0]}' has a clock, but is not among 'times'; spell it as there")
        if self.times and self.newest_first:
            raise ValueError("with 'times', a case's events are in one row; remove 'newest_first'")
        return self

    @property
    def has_own_keys(self) -> bool:
        """Whether the layout says which event a row is, so that neither an id nor its content has to."""
        return bool(self.times or self.audit)

    @property
    def splits_rows(self) -> bool:
        """Whether one row of the source may give several events."""
        return bool(self.times or self.explode or (self.audit and not self.audit.field))

    @property
    def needs_all_rows(self) -> bool:
        """Whether an event, or its place in its case, depends on other rows than its own."""
        return bool(self.has_own_keys or self.order or self.newest_first)


TIDY = Shape()
