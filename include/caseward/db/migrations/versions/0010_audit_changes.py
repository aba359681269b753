"""The rows of audit tables, from which their events are worked out."""

from alembic import op

revision = "0010"
down_revision = "0009"

TABLES = """
CREATE TABLE audit_changes (LIKE events, PRIMARY KEY (key, process_id));
CREATE INDEX ON audit_changes (case_id, process_id);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
