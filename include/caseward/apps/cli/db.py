"""`caseward db`: the embedded PostgreSQL, and backups of the store."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from caseward import environment
from caseward.apps.cli.common import open_store
from caseward.apps.cli.options import JsonOption
from caseward.apps.cli.output import note, print_facts, print_json

if TYPE_CHECKING:
    from caseward.db.embedded import Cluster

app = typer.Typer(help="The embedded PostgreSQL, and backups of the store.", no_args_is_help=True)

FileArgument = Annotated[Path, typer.Argument(metavar="FILE", help="The backup file.")]


@app.command()
def start() -> None:
    """Start the embedded PostgreSQL. Other commands do so when they need it."""
    cluster = _cluster()
    cluster.start()
    note(f"The embedded PostgreSQL is running in {cluster.folder}.")


@app.command()
def stop() -> None:
    """Stop the embedded PostgreSQL. Its data stays."""
    cluster = _cluster()
    cluster.stop()
    note(f"The embedded PostgreSQL in {cluster.folder} is stopped.")


@app.command()
def url() -> None:
    """Print the store's URL, as in: psql "$(caseward db url)"."""
    print(_store_url())


@app.command()
def status(json: JsonOption = False) -> None:
    """Show which database is in use, and whether the embedded one is running."""
    cluster = _cluster()
    facts = {
        "database": "external" if environment.database_url() else "embedded",
        "embedded_running": cluster.is_running(),
        "embedded_folder": str(cluster.folder),
    }
    (print_json if json else print_facts)(facts)


@app.command()
def migrate() -> None:
    """Create the schema, or bring it up to this release. Other commands do so when they need it."""
    with open_store():
        note("The schema is up to date.")


@app.command()
def backup(file: FileArgument) -> None:
    """Write the whole store to a new file that only you can read."""
    from caseward.db.embedded.backup import back_up

    back_up(_store_url(), file)
    note(f"Backed up to {file}.")


@app.command()
def restore(file: FileArgument) -> None:
    """Load a backup into a store that holds no data yet."""
    from caseward.db.embedded.backup import restore

    restore(_store_url(), file)
    note(f"Restored from {file}.")


def _cluster() -> "Cluster":
    from caseward.db.embedded import Cluster

    return Cluster(environment.home())


def _store_url() -> str:
    from caseward.db.connection import database_url

    return database_url()
