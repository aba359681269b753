"""How far a feed is complete, and when a value became known."""

from alembic import op

revision = "0007"
down_revision = "0006"

TABLES = """
ALTER TABLE stale_cases
    ADD earliest timestamptz,               -- the time of the first event that is new or corrected
    ADD is_new boolean NOT NULL DEFAULT false;
ALTER TABLE replaced_events ADD replaced_at timestamptz;
UPDATE replaced_events SET replaced_at = time;
CREATE INDEX ON replaced_events (case_id, process_id);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
