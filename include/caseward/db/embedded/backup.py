"""Backups of the `caseward` schema, from the embedded cluster or any other server."""

import os
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg2
from psycopg2.extensions import make_dsn, parse_dsn

from caseward.db.embedded.binaries import find_program
from caseward.errors import UserError

# Runs in the restoring transaction. The record of migrations is not data.
MAKE_ROOM = """
DO $$
DECLARE
    item text;
    has_rows boolean;
BEGIN
    FOR item IN SELECT tablename FROM pg_tables
                WHERE schemaname = 'caseward' AND tablename <> 'alembic_version' LOOP
        EXECUTE format('LOCK TABLE caseward.%I', item);
        EXECUTE format('SELECT EXISTS (SELECT FROM caseward.%I)', item) INTO has_rows;
        IF has_rows THEN
            RAISE 'the store already holds data (in caseward.%)', item
            USING HINT = 'Restore into a new CASEWARD_HOME or an empty database.';
        END IF;
    END LOOP;
    FOR item IN SELECT view_schema || '.' || view_name FROM information_schema.view_table_usage
                WHERE table_schema = 'caseward' AND view_schema <> 'caseward' LOOP
        RAISE 'the view % depends on the store', item
        USING HINT = 'Drop it, and create it again after the restore.';
    END LOOP;
    DROP SCHEMA IF EXISTS caseward CASCADE;
    CREATE SCHEMA caseward;
END $$
"""


def back_up(url: str, file: Path) -> None:
    """The file appears whole or not at all, and only its owner may read it."""
    if file.exists():
        raise UserError(f"{file} exists already. Choose another name, or remove it first.")
    major, has_store = _inspect(url)
    if not has_store:
        raise UserError("There is nothing to back up: the database holds no Caseward store yet.")
    pg_dump = find_program("pg_dump", major)
    try:
        with tempfile.TemporaryDirectory(dir=file.absolute().parent, prefix=".caseward-") as folder:
            draft = Path(folder) / "backup"
            draft.touch(mode=0o600)
            options = ["--format=custom", "--schema=caseward", f"--file={draft}"]
            _run_against(url, [str(pg_dump), *options], "The backup failed")
            draft.rename(file)
    except OSError as error:
        raise UserError(f"{file} cannot be written ({error.strerror}). Choose another place.") from None


def restore(url: str, file: Path) -> None:
    """All or nothing, and only into a store that holds no data."""
    if not file.is_file():
        raise UserError(f"{file}: no such file. Name one that `caseward db backup` wrote.")
    major, _ = _inspect(url)
    pg_restore = [str(find_program("pg_restore", major)), str(file.absolute())]
    psql = [str(find_program("psql", major)), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
    unreadable = f"{file} is not a whole Caseward backup that PostgreSQL {major} can read"
    if " TABLE caseward " not in _run([*pg_restore, "--list"], unreadable):
        raise UserError(f"{file} holds no Caseward store. Name a file that `caseward db backup` wrote.")
    with tempfile.TemporaryDirectory() as folder:
        # Through a file, since psql would commit the first half of a pipe that broke.
        script = f"--file={folder}/restore.sql"
        _run([*pg_restore, "--schema=caseward", "--no-owner", "--no-privileges", script], unreadable)
        steps = ["--single-transaction", f"--command={MAKE_ROOM}", script]
        _run_against(url, [*psql, *steps], "Nothing was restored")


def _inspect(url: str) -> tuple[int, bool]:
    """The server's major version, and whether it has the schema."""
    try:
        with closing(psycopg2.connect(url, connect_timeout=10)) as connection:
            cursor = connection.cursor()
            cursor.execute("SELECT FROM pg_namespace WHERE nspname = 'caseward'")
            return connection.server_version // 10_000, bool(cursor.rowcount)
    except psycopg2.ProgrammingError:
        # The library's message would repeat the URL, password included.
        raise UserError("CASEWARD_DATABASE_URL is not like postgresql://user:password@host/name") from None
    except psycopg2.OperationalError as error:
        raise UserError(f"The database cannot be reached; check CASEWARD_DATABASE_URL. {error}") from None


def _run_against(url: str, command: list[str], failure: str) -> None:
    """Secrets stay off the command line, which every user of the machine can read."""
    parameters = parse_dsn(url)
    variables = {"PGPASSWORD": parameters.pop("password")} if "password" in parameters else {}
    with tempfile.NamedTemporaryFile("w") as services:
        if "sslpassword" in parameters:  # It has no variable of its own.
            print(f"[caseward]\nsslpassword={parameters.pop('sslpassword')}", file=services, flush=True)
            variables |= {"PGSERVICEFILE": services.name, "PGSERVICE": "caseward"}
        _run([*command, "--no-password", f"--dbname={make_dsn(**parameters)}"], failure, **variables)


def _run(command: list[str], failure: str, **variables: str) -> str:
    finished = subprocess.run(
        command, env=os.environ | variables, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if finished.returncode:
        lines = [line for line in finished.stderr.splitlines() if not line.startswith("CONTEXT:")]
        raise UserError("\n".join([f"{failure}.", *lines]))
    return finished.stdout
