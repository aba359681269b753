"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import os
import sys

from caseward.errors import UserError


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads spin
    # Modules are never garbage, yet the collector searches them often as they load, and again at exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    from caseward.apps.cli.app import app

    try:
        app()
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
