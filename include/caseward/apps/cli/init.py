"""Commands that help to write a process file."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from caseward.apps.cli.options import JsonOption, LogArgument
from caseward.apps.cli.output import note, print_facts, print_json, print_table
from caseward.errors import UserError

Column = Annotated[str | None, typer.Option(metavar="COLUMN", help="Use this column instead of guessing.")]
DAY_FIRST = typer.Option("--day-first/--month-first", help="How to read 01/02/2024, if the log cannot tell.")
CASES_FOR_A_BACKTEST = 200
SHOWN_EVENTS, SHOWN_COLUMNS = 20, 6
# Before there is a process file, options stand in for the settings that the reader's messages name.
OPTIONS = {
    "set columns.day_first to true or false": "add --day-first or --month-first",
    "set columns.encoding": "set --encoding",
    "columns.sheet": "--sheet",
    "columns.time_format": "--time-format",
    "columns.timezone": "--timezone",
    "columns.shape.object_type": "--object-type",
    "columns.shape.cases": "--cases",
}


def init(
    log: LogArgument,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The process file to write; it names the process.")
    ],
    case: Column = None,
    activity: Column = None,
    time: Column = None,
    timezone: Annotated[str | None, typer.Option(help="The zone of times without an offset.")] = None,
    time_format: Annotated[
        str | None, typer.Option(help="How times are written, such as '%d/%m/%Y %H:%M'.")
    ] = None,
    day_first: Annotated[bool | None, DAY_FIRST] = None,
    encoding: Annotated[str | None, typer.Option(help="The log's encoding, such as cp1252.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.")] = None,
    cases: Annotated[Path | None, typer.Option(metavar="FILE", help="A table with a row per case.")] = None,
    object_type: Annotated[str | None, typer.Option(help="The cases of an object-centric log.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    json: JsonOption = False,
) -> None:
    """Write a commented process file for a log."""
    if out.exists() and log.exists() and out.samefile(log):
        raise UserError(f"--out: {out} is the log itself; name another file")
    if out.exists() and not force:
        raise UserError(f"--out: {out} exists; name another file, or add --force to replace it")

    from caseward.process.loading import process_files
    from caseward.proposal.process_file import process_file
    from caseward.proposal.proposal import propose

    name = re.sub(r"[^A-Za-z0-9_-]+", "_", out.stem).strip("_-")[:100] or "process"
    # Processes that share a folder must not read each other's files.
    inbox = f"inbox/{name}" if set(process_files(out.parent)) - {out} else "inbox"
    given = {"case": case, "activity": activity, "time": time, "timezone": timezone}
    reading: dict[str, Any] = given | {
        "time_format": time_format,
        "day_first": day_first,
        "encoding": encoding,
        "sheet": sheet,
    }
    shape = {"object_type": object_type, "cases": cases and str(cases)}
    reading["shape"] = {key: value for key, value in shape.items() if value} or None
    try:
        proposal = propose(
            log, name, inbox, {key: value for key, value in reading.items() if value is not None}
        )
    except UserError as error:
        raise UserError(re.sub("|".join(OPTIONS), lambda found: OPTIONS[found[0]], str(error))) from None
    if cases:  # In the file, a path is relative to it.
        proposal.settings["columns"]["shape"]["cases"] = os.path.relpath(
            cases.resolve(), out.parent.resolve()
        )
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("w" if force else "x", encoding="utf-8") as file:
            file.write(process_file(proposal, log.name))
    except OSError as error:
        raise UserError(f"--out: {out} cannot be written: {error.strerror}") from None

    settings = proposal.settings
    example = proposal.example.astype(object).where(proposal.example.notna(), None).to_dict("records")
    if not proposal.question.is_useful:
        note(f"Warning: {log}: no question splits its cases well; put your own under `predict` in {out}")
    if json:
        print_json({"file": str(out), "process": settings, "left_out": proposal.left_out, "example": example})
        return
    print_facts(
        {role: settings["columns"][role] for role in ("case", "activity", "time")}
        | {
            "shaped by": list(settings["columns"].get("shape", ())),
            "read": f"{proposal.events:,} events of {proposal.cases:,} cases",
            "ends with": [*settings["complete"].get("activities", []), *settings["complete"].get("once", [])],
            "predicts": f"{proposal.question.description} ({proposal.question.share:.0%} of cases)",
            "features": settings["features"]["case"] + settings["features"]["event"],
            "left out": list(proposal.left_out),
        }
    )
    print("\nOne case, as it was understood:")
    print_table([dict(list(event.items())[:SHOWN_COLUMNS]) for event in example[:SHOWN_EVENTS]])
    step = proposal.cases // 10
    command = ["backtest", str(out), str(log), "--train", str(3 * step), "--step", str(step)]
    if proposal.cases < CASES_FOR_A_BACKTEST:
        command = ["check", str(out), str(log)]
    print(f"\nWrote {out}. Read it, then try:\n  caseward {shlex.join(command)}")
    print(f"For daily runs, put the log's files in {(out.parent / settings['source']['files']).parent}")


def schema(
    kind: Annotated[Literal["process", "scenarios"], typer.Argument(help="`process` or `scenarios`.")],
    json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Print the JSON Schema of a process or scenario file, for completion in an editor."""
    from caseward.process.loading import json_schema

    print_json(json_schema(kind))
