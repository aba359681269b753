"""How a batch was read: its `columns` block, and the order of day and month that its dates showed."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.get_bind().exec_driver_sql("ALTER TABLE batches ADD columns jsonb, ADD day_first boolean")
