"""Which file a process belongs to, and what a SQL source held."""

from alembic import op

revision = "0009"
down_revision = "0008"

TABLES = """
-- With no checksums, the next run reads the whole source once, and finds any row that a count had missed.
ALTER TABLE source_cursors DROP rows_before, ADD checksums jsonb NOT NULL DEFAULT '{}';
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
