"""Output for people, or for programs."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

T = TypeVar("T")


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
