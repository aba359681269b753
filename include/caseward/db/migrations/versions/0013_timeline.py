"""The timeline, dismissed batches, a schedule's time zone, open cases' attributes, a retraining's cause."""

from alembic import op

revision = "0013"
down_revision = "0012"

TABLES = """
CREATE TABLE timeline (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id integer NOT NULL REFERENCES processes,
    target_id integer,                      -- none for a fact about the feed
    kind text NOT NULL,
    actor text NOT NULL,
    at timestamptz NOT NULL,                -- the real time, if a person set it going
    as_of timestamptz,                      -- the process's clock
    version integer,
    previous integer,
    retraining_id bigint,
    incident_id bigint,
    response_id bigint,
    batch_id bigint,
    break_id bigint,
    scenario text,
    note text
);
CREATE INDEX ON timeline (process_id, target_id, id);
CREATE INDEX ON timeline (process_id, kind, id);
CREATE TRIGGER append_only BEFORE UPDATE ON timeline EXECUTE FUNCTION refuse_update();

CREATE TABLE schedules (
    process_id integer PRIMARY KEY REFERENCES processes,
    timezone text NOT NULL                  -- in which Airflow reads the cron expression
);

ALTER TABLE retrainings ADD is_by_trigger boolean NOT NULL DEFAULT false;
UPDATE retrainings SET is_by_trigger = true WHERE request ~ '^check [0-9]+$';

ALTER TABLE case_details ADD attributes jsonb NOT NULL DEFAULT '{}';

ALTER TABLE batches DROP CONSTRAINT batches_status_check,
    ADD CHECK (status IN ('stored', 'held', 'unreadable', 'superseded', 'dismissed'));
"""
# Earlier releases kept only the process's clock for a deployment, so that stands in for the real time.
PAST = """
INSERT INTO timeline (
    process_id, target_id, kind, actor, at, as_of, version, previous, note, incident_id, response_id, scenario
)
SELECT t.process_id, t.id, kind, actor, at, as_of, version, previous, note, incident_id, response_id, scenario
FROM (
    SELECT target_id, id AS place, actor, as_of AS at, as_of, version, nullif(before, version) AS previous,
        CASE WHEN before = version AND pinned THEN 'pinned' WHEN before = version THEN 'unpinned'
            WHEN before > version THEN 'rolled_back' ELSE 'went_live' END AS kind,
        CASE WHEN actor = 'caseward' THEN reason END AS note,
        NULL::bigint AS incident_id, NULL::bigint AS response_id, NULL AS scenario
    FROM (
        SELECT *, lag(version) OVER (PARTITION BY target_id, fingerprint ORDER BY id) AS before
        FROM deployments) d
    UNION ALL
    SELECT target_id, 0, answered_by, answered_at, as_of, NULL, NULL,
        CASE state WHEN 'rejected' THEN 'refused' ELSE 'approved' END, NULL, incident_id, id, scenario
    FROM responses WHERE mode = 'ask' AND answered_at IS NOT NULL
    UNION ALL
    SELECT target_id, 0, undone_by, undone_at, as_of, NULL, NULL, 'undone', NULL, incident_id, id, scenario
    FROM responses WHERE undone_at IS NOT NULL
    UNION ALL
    SELECT o.target_id, 0, actor, at, opened_at, NULL, NULL,
        CASE WHEN confirmed THEN 'confirmed' ELSE 'rejected' END, NULL, incident_id, NULL, scenario
    FROM occurrences o JOIN incidents i ON i.id = incident_id
) past JOIN targets t ON t.id = past.target_id ORDER BY at, place;
"""


def upgrade() -> None:
    for statements in (TABLES, PAST):
        op.get_bind().exec_driver_sql(statements)
