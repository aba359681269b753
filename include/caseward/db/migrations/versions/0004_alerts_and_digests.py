"""Richer alerts, and the cases that a digest has covered."""

from alembic import op

revision = "0004"
down_revision = "0003"

TABLES = """
ALTER TABLE alerts
    ADD sections jsonb NOT NULL DEFAULT '[]',
    ADD action text,
    ADD path text,
    ADD incident_id bigint,
    DROP CONSTRAINT alerts_delivery_check,
    ADD CHECK (delivery IN ('waiting', 'sent', 'no_webhook', 'refused', 'acknowledged'));

CREATE TABLE digest_cases (
    process_id integer NOT NULL,
    case_id text COLLATE "C" NOT NULL,
    scoring_id bigint NOT NULL,
    alert_key text NOT NULL,
    PRIMARY KEY (process_id, case_id)
);
CREATE INDEX ON digest_cases (alert_key);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
