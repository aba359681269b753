"""Where new events come from."""

from datetime import timedelta
from typing import Self

from pydantic import Field, SecretStr, model_validator

from caseward.process.code import Code
from caseward.process.settings import Settings
from caseward.process.spans import Span


class SqlSource(Settings):
    connection: str | None = None
    """The id of an Airflow connection. Outside Airflow it is read from `AIRFLOW_CONN_<ID>`."""
    url: SecretStr | None = None
    """A SQLAlchemy URL, in place of `connection`. `${NAME}` stands for an environment variable."""
    table: str | None = None
    """A table or a view, such as `ticket_events` or `helpdesk.ticket_events`."""
    query: str | None = None
    """A `SELECT`, in place of `table`."""
    cursor: str | None = None
    """A time or a serial number that grows as rows are written. Without it, `columns.time`."""
    lookback: Span = timedelta(days=1)
    """How far before the newest cursor time each run reads again, for rows that commit late."""

    @model_validator(mode="after")
    def _one_of_each_pair(self) -> Self:
        for first, second in (("connection", "url"), ("table", "query")):
            if bool(getattr(self, first)) == bool(getattr(self, second)):
                raise ValueError(f"give exactly one of '{first}' and '{second}'")
        return self


class Source(Settings):
    files: str = "inbox/*"
    """A glob pattern, relative to the process file or like `s3://bucket/inbox/*`. Files are left there."""
    connection: str | None = None
    """For `files` in object storage, the Airflow connection. Without it, the cloud's usual credentials."""
    sql: SqlSource | None = None
    """A table or a query in a database, in place of `files`."""
    custom: Code | None = None
    """Your own function that fetches rows, in place of `files`."""
    hold_above: float = Field(0.5, ge=0, le=1)
    """A batch with a larger share of bad rows than this is held whole."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.sql and self.files != Source.model_fields["files"].default:
            raise ValueError("give either 'files' or 'sql'; `caseward deliver` adds a file to any source")
        if self.connection and self.kind != "objects":
            raise ValueError("'connection' is for 'files' in object storage; a database's goes under 'sql'")
        if self.custom and (self.sql or self.files != Source.model_fields["files"].default):
            raise ValueError("'custom' takes the place of 'files' and 'sql'; keep one")
        return self

    @property
    def kind(self) -> str:
        if self.custom:
            return "custom"
        return "sql" if self.sql else "objects" if "://" in self.files else "files"
