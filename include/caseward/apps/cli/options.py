"""The arguments and options that several commands take."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from caseward.errors import UserError

ProcessArgument = Annotated[
    str, typer.Argument(metavar="PROCESS", help="A process file, or its name in CASEWARD_PROCESSES.")
]
LogArgument = Annotated[Path, typer.Argument(metavar="LOG", help="An event log file.")]
LimitOption = Annotated[int | None, typer.Option(min=1, max=10**9, help="Show at most this many.")]
TargetOption = Annotated[str | None, typer.Option(metavar="NAME", help="Which of the process's targets.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]


def parse_every(text: str) -> timedelta:
    from caseward.process.spans import parse_span

    try:
        return parse_span(text)
    except ValueError as error:
        raise UserError(f"--every: {error}") from None


def parse_time(text: str, option: str) -> datetime:
    """An ISO 8601 time; UTC unless it has an offset."""
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise UserError(f"{option}: '{text}' is not a time; write one like 2026-03-01T08:00Z") from None
