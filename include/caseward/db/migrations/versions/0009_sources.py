"""Which file a process belongs to, and what a SQL source held."""

from alembic import op

revision = "0009"
down_revision = "0008"

TABLES = """
-- With no checksums, the next run reads the whole source once, and finds any row that a count had missed.
ALTER TABLE source_cursors DROP rows_before, ADD checksums jsonb NOT NULL DEFAULT '{}';

CREATE TABLE process_files (                -- the file that a process's name belongs to
    process_id integer PRIMARY KEY REFERENCES processes,
    path text NOT NULL,
    in_airflow boolean NOT NULL,            -- whether a DAG has ever run the process
    written_in xid NOT NULL DEFAULT pg_current_xact_id()::xid
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
