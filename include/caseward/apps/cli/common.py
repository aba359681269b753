"""What the commands share: arguments, and output for people or for programs."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from caseward import environment
from caseward.errors import UserError

if TYPE_CHECKING:
    from caseward.db.connection import Store, Transaction
    from caseward.process import Process

T = TypeVar("T")

ProcessArgument = Annotated[
    str, typer.Argument(metavar="PROCESS", help="A process file, or its name in CASEWARD_PROCESSES.")
]
LogArgument = Annotated[Path, typer.Argument(metavar="LOG", help="An event log file.")]
LimitOption = Annotated[int | None, typer.Option(min=1, max=10**9, help="Show at most this many.")]
TargetOption = Annotated[str | None, typer.Option(metavar="NAME", help="Which of the process's targets.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]


_files: dict[str, Path] = {}
"""The file of the process that the command has named, for the store to check."""


def process_named(path_or_name: str) -> "Process":
    from caseward.process.loading import locate_process

    file, process = locate_process(path_or_name)
    _files[process.name] = file
    return process


def target_named(path_or_name: str, target: str | None) -> "Process":
    process = process_named(path_or_name)
    if target in process.targets or (target is None and len(process.targets) == 1):
        return process.with_target(target or process.target)
    problem = f"has no target '{target}'" if target else "has several targets"
    raise UserError(f"{process.name} {problem}; give --target with one of: {', '.join(process.targets)}")


@contextmanager
def reading(process: "Process", whole: bool = False) -> Iterator["Transaction"]:
    """A view of the store: of the process's target, or of the whole process."""
    with open_store() as store, store.reading(process.name, None if whole else process.target) as tx:
        yield tx


def tell_slack(store: "Store", process: "Process") -> None:
    from caseward.alerts.sending import send_alerts

    send_alerts(store, process, environment.slack_webhook_url())


def parse_every(text: str) -> timedelta:
    from caseward.process.spans import parse_span

    try:
        return parse_span(text)
    except ValueError as error:
        raise UserError(f"--every: {error}") from None


def open_store() -> "Store":
    from caseward.db.ownership import GuardedStore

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


def show(rows: list[dict[str, Any]], json: bool, *on_screen: str) -> None:
    if json:
        print_json(rows)
    else:
        print_table(only(rows, *on_screen), empty="There are none.")


def only(rows: list[dict[str, Any]], *keys: str) -> list[dict[str, Any]]:
    return [{key: row[key] for key in keys} for row in rows]
