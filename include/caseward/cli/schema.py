"""`caseward schema`."""

from typing import Annotated, Literal

import typer

from caseward.cli.common import print_json


def schema(
    kind: Annotated[Literal["process", "scenarios"], typer.Argument(help="The kind of file.")],
    json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Print the JSON Schema of a process or scenario file, for completion in an editor."""
    from caseward.process.schema import json_schema

    print_json(json_schema(kind))
