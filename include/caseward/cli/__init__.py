"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys

from caseward.errors import UserError


def main() -> None:
    from caseward.cli.app import app

    try:
        app()
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
