"""Bringing a database up to this release's schema."""

from pathlib import Path

import psycopg2
from psycopg2.extensions import connection as Connection

from caseward.db.limits import without_time_limits
from caseward.errors import UserError

MIGRATIONS = Path(__file__).parent / "migrations"


def newest_revision() -> str:
    return max(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def migrate(connection: Connection, url: str) -> None:
    found, newest = _revision(connection), newest_revision()
    if found > newest:
        raise UserError(f"the database has schema {found}, from a newer Caseward; upgrade this one")
    if found < newest:
        _upgrade(url, without_time_limits(connection))


def _revision(connection: Connection) -> str:
    try:
        with connection, connection.cursor() as cursor:
            cursor.execute("SELECT version_num FROM caseward.alembic_version")
            return max((row[0] for row in cursor), default="")
    except psycopg2.errors.UndefinedTable:
        return ""


def _upgrade(url: str, limits: str) -> None:
    # Imported here because they are slow to load, and a current schema needs neither.
    from alembic import command, config
    from sqlalchemy import NullPool, create_engine

    engine = create_engine(
        "postgresql+psycopg2://", creator=lambda: psycopg2.connect(url), poolclass=NullPool
    )
    with engine.begin() as connection:
        connection.exec_driver_sql(limits)
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('caseward migrations'))")
        # IF NOT EXISTS would ask for the right to create schemas even where an admin made this one.
        if not connection.exec_driver_sql("SELECT to_regnamespace('caseward')").scalar():
            connection.exec_driver_sql("CREATE SCHEMA caseward")
        connection.exec_driver_sql("SET LOCAL search_path = caseward")
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, "head")
