"""Reaching a source's database, with no secret in any message."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, SQLAlchemyError

from caseward.db.airflow_connection import FOR_SQLALCHEMY, AirflowConnection
from caseward.environment import Connections
from caseward.errors import Unreachable, UserError
from caseward.events.sources.database.faults import explained
from caseward.process.source import SqlSource

VARIABLE = re.compile(r"\$\{(\w+)\}")
SECRET = re.compile("pass|pwd|secret|token|odbc|private_key", re.I)
POSTGRES = ("postgres", "postgresql")
OPTIONS = {"poolclass": NullPool, "hide_parameters": True}
READ_ONLY = dict.fromkeys(("mysql", "mariadb", "oracle"), "SET TRANSACTION READ ONLY")
# One snapshot, so that the checksums are those of the rows that are read.
READ_ONLY["postgresql"] = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
READ_ONLY["sqlite"] = "PRAGMA query_only = ON"


@contextmanager
def connected(settings: SqlSource, folder: Path, connections: Connections) -> Iterator[Connection]:
    """A read-only transaction where the database has them. It is never committed."""
    url, named = _address(settings, connections)
    secrets = [url.password, *_secrets_in(url.query), *_secrets_in(named.extra if named else {})]
    try:
        # A hook logs to standard output, which belongs to --json.
        with redirect_stdout(sys.stderr):
            connection = (_engine_of(named, folder) if named else _engine_at(url, folder)).connect()
    except UserError:
        raise
    except (ImportError, NoSuchModuleError) as error:
        raise UserError(f"source.sql: no driver for {url.drivername} is installed: {error}") from None
    except Exception as error:  # A hook may raise anything.
        raise Unreachable(f"source.sql: the database cannot be reached: {_shown(error, secrets)}") from None
    try:
        with connection:
            if statement := READ_ONLY.get(connection.dialect.name):
                connection.exec_driver_sql(statement)
            yield connection
    except SQLAlchemyError as error:
        raise explained(error, _shown(error, secrets)) from None


def _address(settings: SqlSource, connections: Connections) -> tuple[URL, AirflowConnection | None]:
    name, named = settings.connection or "", None
    try:
        if settings.url:
            url = make_url(_filled_in(settings.url.get_secret_value()))
        elif given := connections(name):
            named = AirflowConnection.parse(name, given)
            url = named.url
        else:
            raise UserError(
                f"source.sql.connection: there is no connection '{name}'; add it in Airflow or, "
                f"to run without Airflow, set AIRFLOW_CONN_{name.upper()} to its URL"
            )
        if "@" in f"{url.host}" or (url.host and "@" in f"{url.database}"):
            raise ValueError  # The rest of a password would be shown as the host's name.
    except (ArgumentError, ValueError, KeyError, TypeError):
        raise UserError(
            "source.sql: the address is not like postgresql://user:password@host/name; "
            "in a password, write @ as %40 and / as %2F"
        ) from None
    return url, named


def _engine_of(named: AirflowConnection, folder: Path) -> Engine:
    url, for_sqlalchemy = named.url, FOR_SQLALCHEMY & set(named.extra)
    if url.get_backend_name() in POSTGRES:
        return _engine_at(named.for_libpq(), folder)
    is_whole = for_sqlalchemy or "+" in url.drivername or url.drivername == "sqlite"
    if is_whole and not named.provider_extras:
        return _engine_at(url, folder)
    if hook := named.hook():
        # A hook's URL can lack what its `get_conn` applies, such as MySQL's TLS or Oracle's wallet.
        # So the URL serves only for a driver that `get_conn` does not offer.
        has_own_scheme = for_sqlalchemy == {"sqlalchemy_scheme"} and hasattr(hook, "sqlalchemy_scheme")
        if has_own_scheme or hook.connection.extra_dejson.get("client") == "pymysql":
            return hook.get_sqlalchemy_engine(dict(OPTIONS))
        if not for_sqlalchemy:
            return create_engine(f"{_scheme_of(hook)}://", creator=hook.get_conn, **OPTIONS)
    if named.provider_extras:
        raise named.needs_its_provider(named.provider_extras)
    return _engine_at(url, folder)


def _scheme_of(hook: Any) -> str:
    try:
        return hook.sqlalchemy_url.drivername
    except NotImplementedError:
        return hook.get_uri().partition(":")[0]


def _engine_at(url: URL, folder: Path) -> Engine:
    if url.drivername in POSTGRES:
        url = url.set(drivername="postgresql+psycopg2")
    if url.get_backend_name() == "postgresql":
        url = url.update_query_dict({"connect_timeout": url.query.get("connect_timeout", "15")})
    elif url.get_backend_name() == "sqlite":
        # Airflow keeps the path as the host. SQLite would create a file that is missing.
        file = folder / (url.host or url.database or "")
        if not file.is_file():
            raise UserError(f"source.sql: {file} does not exist; correct the path")
        url = URL.create(url.drivername, database=str(file), query=url.query)
    return create_engine(url, **OPTIONS)


def _filled_in(text: str) -> str:
    for name in VARIABLE.findall(text):
        if not os.environ.get(name):
            raise UserError(f"source.sql.url: the environment variable {name} is not set")
    if whole := VARIABLE.fullmatch(text):
        return os.environ[whole[1]]
    return VARIABLE.sub(lambda found: quote(os.environ[found[1]], safe=""), text)


def _secrets_in(settings: Mapping[str, Any]) -> list[str]:
    return [value for name, value in settings.items() if SECRET.search(name) and isinstance(value, str)]


def _shown(error: Exception, secrets: list[str | None]) -> str:
    message = str(getattr(error, "orig", None) or error)
    for secret in filter(None, secrets):
        message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return " ".join(message.split())
