"""Writes docs/commands.md from the commands' own help. Run it by `make docs`."""

from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

import typer

from caseward.apps.cli.app import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
INTRODUCTION = """# Commands

<!-- Written by `make docs` from the commands' help. Edit that, not this page. -->

Each is typed after `caseward`, and takes `--help`. A mistake of yours gives a message and exit status 2. \
Many commands share these:
"""
SHARED = (
    "PROCESS",
    "LOG",
    "SCENARIO",
    "BATCH",
    "--target NAME",
    "--limit LIMIT",
    "--incident NUMBER",
    "--json",
)


def reference() -> str:
    commands = dict(leaves(typer.main.get_command(app)))
    meanings = {
        spelling(each): each.help for command in reversed(commands.values()) for each in command.params
    }
    shared = {name: meanings[name] for name in SHARED}
    sections = [section(name, command, shared) for name, command in commands.items()]
    return "\n".join([INTRODUCTION, bullets(shared), *sections])


def leaves(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaves(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def section(name: str, command: Any, shared: dict[str, str]) -> str:
    """The usage line has the arguments and the shared options; the other options are listed below it."""
    shown = [each for each in command.params if not each.hidden]
    usage = [
        spelling(each) if each.required else f"[{spelling(each)}]"
        for each in shown
        if each.required or each.param_type_name == "argument" or spelling(each) in shared
    ]
    alike: dict[str, list[str]] = {}
    for each in shown:
        if shared.get(spelling(each)) != each.help:
            alike.setdefault(meaning(each), []).append(spelling(each))
    own = {"`, `".join(names): text for text, names in alike.items()}
    parts = [f"## `{' '.join([name, *usage])}`\n", " ".join(command.help.split()) + "\n"]
    return "\n".join([*parts, bullets(own)] if own else parts)


def spelling(parameter: Any) -> str:
    value = (parameter.metavar or parameter.name.upper()).strip("[]")
    if parameter.param_type_name == "argument":
        return value
    if parameter.is_flag:
        return " / ".join(parameter.opts + parameter.secondary_opts)
    if isinstance(parameter.default, Enum):
        value = "|".join(choice.value for choice in type(parameter.default))
    return f"{parameter.opts[0]} {value}"


def meaning(parameter: Any) -> str:
    default = getattr(parameter.default, "value", parameter.default)
    return f"{parameter.help} Default: {default}." if default else parameter.help


def bullets(meanings: dict[str, str]) -> str:
    return "".join(f"- `{name}`: {text}\n" for name, text in meanings.items())


if __name__ == "__main__":
    PAGE.write_text(reference())
