"""Drifts that overlap are separate incidents, and an alert says which scenario it names."""

from alembic import op

revision = "0009"
down_revision = "0008"

TABLES = """
DROP INDEX one_open_incident;
CREATE UNIQUE INDEX one_open_incident ON incidents (process_id, coalesce(target_id, 0), kind)
    WHERE closed_at IS NULL AND kind <> 'drift';
CREATE INDEX ON incidents (process_id, id);
ALTER TABLE incidents ADD ending text;      -- why a drift was closed
UPDATE incidents i SET findings = findings || jsonb_build_object(
    'scenario', r.scenario, 'last_sign', r.as_of::date - '1970-01-01')
FROM (
    SELECT DISTINCT ON (incident_id) * FROM identifications
    WHERE scenario IS NOT NULL AND NOT fading ORDER BY incident_id, id DESC
) r WHERE r.incident_id = i.id;

ALTER TABLE alerts ADD scenario text, ADD routine boolean NOT NULL DEFAULT false,
    DROP CONSTRAINT alerts_delivery_check,
    ADD CHECK (delivery IN ('waiting', 'sent', 'no_webhook', 'refused', 'acknowledged', 'summarised'));
CREATE INDEX ON alerts (process_id, as_of);
UPDATE alerts a SET scenario = (
    SELECT scenario FROM identifications i WHERE (i.target_id, i.as_of) = (a.target_id, a.as_of)
      AND NOT fading ORDER BY id DESC LIMIT 1)
WHERE kind IN ('drift', 'scenario');
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
