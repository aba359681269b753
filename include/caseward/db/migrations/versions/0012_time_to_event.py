"""The queues' daily counts, each prediction's dates and baseline, and each scoring's recalibration."""

from alembic import op

revision = "0012"
down_revision = "0011"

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
CREATE OR REPLACE VIEW report_predictions AS
SELECT t.process, r.case_id, s.as_of, s.version AS model, r.position, r.value AS prediction,
       r.predicted #>> '{}' AS predicted, r.low, r.high, r.certain, r.reasons,
       CASE WHEN s.fingerprint = t.fingerprint AND s.as_of >= c.started_at THEN c.outcome END AS outcome,
       t.name AS target, r.baseline, r.deadline, r.earliest_at, r.expected_at, r.latest_at
FROM predictions r
JOIN scorings s ON s.id = r.scoring_id
JOIN present_targets t ON t.id = s.target_id
LEFT JOIN cases c ON c.target_id = t.id AND c.case_id = r.case_id;

CREATE OR REPLACE VIEW report_open_cases AS
SELECT t.process, c.case_id, c.started_at, c.last_event_at, c.last_activity,
       coalesce(c.outcome::integer, r.value) AS prediction,
       coalesce(to_jsonb(c.outcome), r.predicted) AS predicted, r.low, r.high,
       c.outcome IS NOT NULL AS certain, coalesce(r.reasons, '[]') AS reasons,
       CASE WHEN r.case_id IS NOT NULL THEN s.version END AS model,
       CASE WHEN r.case_id IS NOT NULL THEN s.as_of END AS as_of, t.name AS target,
       r.deadline, r.earliest_at, r.expected_at, r.latest_at
FROM present_targets t
JOIN cases c ON c.target_id = t.id AND c.completed_at IS NULL
LEFT JOIN LATERAL (SELECT * FROM scorings WHERE target_id = t.id ORDER BY id DESC LIMIT 1) s
    ON s.fingerprint = t.fingerprint
LEFT JOIN predictions r ON r.scoring_id = s.id AND r.case_id = c.case_id;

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
