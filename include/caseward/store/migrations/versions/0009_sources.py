"""Which file a process belongs to, and what a SQL source held."""

from alembic import op

revision = "0009"
down_revision = "0008"

TABLES = """
SELECT
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
