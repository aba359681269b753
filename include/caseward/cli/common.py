"""What the commands share: arguments, and output for people or for programs."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from caseward.errors import UserError

if TYPE_CHECKING:
    from caseward.process import Process
    from caseward.store.connection import Store

T = TypeVar("T")

ProcessArgument = Annotated[
    str, typer.Argument(metavar="PROCESS", help="A process file, or its name in CASEWARD_PROCESSES.")
]
LogArgument = Annotated[Path, typer.Argument(metavar="LOG", help="An event log file.")]
LimitOption = Annotated[int | None, typer.Option(min=1, max=10**9, help="Show at most this many.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]


_files: dict[str, Path] = {}
"""The file of the process that the command has named, for the store to check."""


def process_named(path_or_name: str) -> "Process":
    from caseward.process.loading import locate_process

    file, process = locate_process(path_or_name)
    _files[process.name] = file
    return process


def open_store() -> "Store":
    from caseward.store.ownership import GuardedStore

    return GuardedStore(files=_files)


def parse_time(text: str, option: str) -> datetime:
    """An ISO 8601 time; UTC unless it has an offset."""
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise UserError(f"{option}: '{text}' is not a time; write one like 2026-03-01T08:00Z") from None


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False, default=lambda time: time.isoformat()))


def print_table(rows: Sequence[Mapping[str, Any]], empty: str = "") -> None:
    """One line per row, with the keys as headings."""
    if not rows:
        print(empty)
        return
    lines = [[key.replace("_", " ").upper() for key in rows[0]]]
    lines += [[shown(value) for value in row.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def print_facts(facts: Mapping[str, Any]) -> None:
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name.replace('_', ' '):{width}}  {shown(value)}")


def shown(value: Any) -> str:
    """A value as one line, with no control character for a terminal to act on."""
    match value:
        case None | []:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.3f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
        case list() | tuple():
            return ", ".join(map(shown, value))
    return "".join(character if character.isprintable() else " " for character in str(value))


def note(text: str) -> None:
    print(text, file=sys.stderr)


def with_progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import track

    yield from track(items, description, total, console=Console(stderr=True), transient=True)
