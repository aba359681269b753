"""The queues' daily counts, each prediction's dates and baseline, and each scoring's recalibration."""

from alembic import op

revision = "0011"
down_revision = "0010"

TABLES = """
CREATE TABLE workload (
    process_id integer NOT NULL,
    queue bigint NOT NULL,                  -- a hash of a column and its value
    day integer NOT NULL,
    joined double precision NOT NULL,
    departed double precision NOT NULL,     -- each case by what was left of its weight
    moved double precision NOT NULL,        -- on a later day than they joined
    ended double precision NOT NULL
);
CREATE INDEX ON workload (process_id, queue, day);
CREATE INDEX ON workload (process_id, day);

ALTER TABLE scorings ADD recalibration jsonb;
ALTER TABLE predictions ADD raw double precision,       -- before the recalibration
    ADD baseline double precision,                      -- by the case's age alone
    ADD deadline timestamptz, ADD earliest_at timestamptz, ADD expected_at timestamptz,
    ADD latest_at timestamptz;
ALTER TABLE accuracy ADD context jsonb NOT NULL DEFAULT '{}';
"""
VIEWS = """
CREATE OR REPLACE VIEW report_accuracy AS
SELECT t.process, day, subgroup, metric, a.cases, measured, low, high, estimated, t.name AS target,
       (context ->> 'baseline')::float AS baseline, (context ->> 'lift')::float AS lift,
       (context ->> 'saved')::float AS saved, (context -> 'versions' ->> 0)::integer AS first_version,
       (context -> 'versions' ->> -1)::integer AS last_version
FROM accuracy a JOIN present_targets t ON t.id = a.target_id AND t.fingerprint = a.fingerprint;
"""


def upgrade() -> None:
    for each in (TABLES, VIEWS):
        op.get_bind().exec_driver_sql(each)
