"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import sys

from caseward.cli.importing import start_lightly
from caseward.errors import UserError


def main() -> None:
    start_lightly()
    from caseward.cli.app import app

    try:
        app()
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
