"""Reaching a source's database, with no secret in any message."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

from sqlalchemy import URL, Connection, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, OperationalError, SQLAlchemyError

from caseward.environment import LIBPQ_OPTIONS, Connections
from caseward.errors import Unreachable, UserError
from caseward.process.source import SqlSource

VARIABLE = re.compile(r"\$\{(\w+)\}")
DRIVERS = dict.fromkeys(("postgres", "postgresql"), "postgresql+psycopg2")
READ_ONLY = dict.fromkeys(("postgresql", "mysql", "mariadb", "oracle"), "SET TRANSACTION READ ONLY")
READ_ONLY["sqlite"] = "PRAGMA query_only = ON"


@contextmanager
def connected(settings: SqlSource, folder: Path, connections: Connections) -> Iterator[Connection]:
    """A read-only transaction where the database has them. It is never committed."""
    url = _url(settings, folder, connections)
    try:
        engine = create_engine(url, poolclass=NullPool, hide_parameters=True)
    except (ImportError, ArgumentError):
        raise UserError(f"source.sql: no driver for {url.drivername} is installed; install one") from None
    reached = False
    try:
        with engine.connect() as connection:
            reached = True
            if statement := READ_ONLY.get(connection.dialect.name):
                connection.exec_driver_sql(statement)
            yield connection
    except SQLAlchemyError as error:
        problem = _without_secrets(" ".join(str(getattr(error, "orig", None) or error).split()), url)
        if not reached or (isinstance(error, OperationalError) and error.connection_invalidated):
            raise Unreachable(f"source.sql: the database cannot be reached: {problem}") from None
        raise UserError(f"source.sql: the database refused; check the table or query: {problem}") from None


def _url(settings: SqlSource, folder: Path, connections: Connections) -> URL:
    try:
        if settings.url:
            url = make_url(_filled_in(settings.url.get_secret_value()))
        else:
            url = _of_connection(settings.connection or "", connections)
        if "@" in f"{url.host}" or (url.host and "@" in f"{url.database}"):
            raise ValueError  # The rest of a password would be shown as the host's name.
    except (ArgumentError, ValueError, KeyError, TypeError):
        raise UserError(
            "source.sql: the address is not like postgresql://user:password@host/name; "
            "in a password, write @ as %40 and / as %2F"
        ) from None
    url = url.set(drivername=DRIVERS.get(url.drivername, url.drivername))
    if url.get_backend_name() == "postgresql":
        return url.update_query_dict({"connect_timeout": url.query.get("connect_timeout", "15")})
    if url.get_backend_name() != "sqlite":
        return url
    # Airflow keeps the path as the host. SQLite would create a file that is missing.
    file = folder / (unquote(url.host or "") or url.database or "")
    if not file.is_file():
        raise UserError(f"source.sql: {file} does not exist; correct the path")
    return URL.create(url.drivername, database=str(file))


def _filled_in(text: str) -> str:
    for name in VARIABLE.findall(text):
        if not os.environ.get(name):
            raise UserError(f"source.sql.url: the environment variable {name} is not set")
    if whole := VARIABLE.fullmatch(text):
        return os.environ[whole[1]]
    return VARIABLE.sub(lambda found: quote(os.environ[found[1]], safe=""), text)


def _of_connection(name: str, connections: Connections) -> URL:
    if not (given := connections(name)):
        raise UserError(
            f"source.sql.connection: there is no connection '{name}'; add it in Airflow or, "
            f"to run without Airflow, set AIRFLOW_CONN_{name.upper()} to its URL"
        )
    if not given.lstrip().startswith("{"):
        return make_url(given)
    fields = json.loads(given)
    extra = fields.get("extra") or {}
    extra = json.loads(extra) if isinstance(extra, str) else extra
    kind = extra.get("sqlalchemy_scheme") or fields["conn_type"]
    options = {name: str(extra[name]) for name in LIBPQ_OPTIONS if name in extra and "postgres" in kind}
    user, password, host, port, database = (
        fields.get(key) or None for key in ("login", "password", "host", "port", "schema")
    )
    return URL.create(kind, user, password, host, port, database, options | extra.get("sqlalchemy_query", {}))


def _without_secrets(message: str, url: URL) -> str:
    secrets = [url.password] + [
        str(value) for name, value in url.query.items() if re.search("pass|pwd|secret|token|odbc", name, re.I)
    ]
    for secret in filter(None, secrets):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return message
