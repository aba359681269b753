"""What a delivery was expected to hold, and why a batch is held."""

from alembic import op

revision = "0008"
down_revision = "0007"

TABLES = """
SELECT
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
