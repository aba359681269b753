"""The order of day and month that a batch's own dates showed."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.get_bind().exec_driver_sql("ALTER TABLE batches ADD day_first boolean")
