"""What the scoring service stores: the events that it was sent, and its predictions."""

from alembic import op

revision = "0013"
down_revision = "0008"

# Both are only appended to, and have no foreign key, so that a request waits for no step.
TABLES = """
CREATE TABLE received_events (LIKE events INCLUDING DEFAULTS);
CREATE INDEX ON received_events (case_id, process_id);
CREATE INDEX ON received_events (time);

CREATE TABLE served_predictions (
    as_of timestamptz NOT NULL,
    present timestamptz NOT NULL,           -- the moment in the case's life that was scored
    value double precision NOT NULL,
    low double precision,
    high double precision,
    target_id integer NOT NULL,
    version integer NOT NULL,
    position integer NOT NULL,
    certain boolean NOT NULL,
    fingerprint text NOT NULL,
    case_id text COLLATE "C" NOT NULL,
    predicted jsonb NOT NULL,
    reasons jsonb NOT NULL
);
CREATE INDEX ON served_predictions (case_id, target_id);
CREATE TRIGGER append_only BEFORE UPDATE ON served_predictions EXECUTE FUNCTION refuse_update();
"""
VIEWS = """
CREATE OR REPLACE VIEW report_predictions AS
SELECT t.process, r.case_id, r.as_of, r.version AS model, r.position, r.value AS prediction,
       r.predicted #>> '{}' AS predicted, r.low, r.high, r.certain, r.reasons,
       CASE WHEN r.fingerprint = t.fingerprint AND r.as_of >= c.started_at THEN c.outcome END AS outcome,
       t.name AS target, r.served
FROM (
    SELECT target_id, fingerprint, case_id, as_of, version, position, value, predicted, low, high, certain,
           reasons, false AS served
    FROM predictions JOIN scorings ON id = scoring_id
    UNION ALL
    SELECT target_id, fingerprint, case_id, as_of, version, position, value, predicted, low, high, certain,
           reasons, true
    FROM served_predictions
) r
JOIN present_targets t ON t.id = r.target_id
LEFT JOIN cases c ON c.target_id = t.id AND c.case_id = r.case_id;
"""


def upgrade() -> None:
    for statements in (TABLES, VIEWS):
        op.get_bind().exec_driver_sql(statements)
