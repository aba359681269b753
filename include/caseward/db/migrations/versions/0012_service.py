"""What the scoring service stores, and what it takes for an alert to reach those who can act."""

from alembic import op

revision = "0012"
down_revision = "0011"

# Both are only appended to, and have no foreign key, so that a request waits for no step.
SERVICE = """
CREATE TABLE received_events (LIKE events INCLUDING DEFAULTS);
CREATE INDEX ON received_events (case_id, process_id, time);
CREATE INDEX ON received_events (time);

CREATE TABLE served_predictions (
    as_of timestamptz NOT NULL,
    present timestamptz NOT NULL,           -- the moment in the case's life that was scored
    value double precision NOT NULL,
    low double precision,
    high double precision,
    baseline double precision,
    deadline timestamptz,
    earliest_at timestamptz,
    expected_at timestamptz,
    latest_at timestamptz,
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
# A request may have read its events before their case was forgotten. `forget` ends under the same lock, so
# either it sees these rows or this sees its digest: under READ COMMITTED each query here has a new snapshot.
KEEP_OUT = """
CREATE FUNCTION keep_forgotten_out_of_{table}() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    late record;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(hashtext('caseward forget'));
    FOR late IN
        SELECT DISTINCT i.{owner}, case_id FROM inserted i JOIN caseward.forgotten f ON {is_of_process}
        WHERE sha256(convert_to(salt || case_id, 'UTF8')) = ANY(digests)
    LOOP
        DELETE FROM caseward.{table} WHERE case_id = late.case_id AND {owner} = late.{owner};
    END LOOP;
    RETURN NULL;
END $$;
CREATE TRIGGER keep_forgotten_out AFTER INSERT ON {table} REFERENCING NEW TABLE AS inserted
    EXECUTE FUNCTION keep_forgotten_out_of_{table}();
"""
TRIGGERS = (
    KEEP_OUT.format(table="received_events", owner="process_id", is_of_process="f.process_id = i.process_id"),
    KEEP_OUT.format(
        table="served_predictions",
        owner="target_id",
        is_of_process="f.process_id = (SELECT process_id FROM caseward.targets WHERE id = i.target_id)",
    ),
)
ALERTS = """
CREATE TABLE case_details (                 -- of the open cases
    process_id integer NOT NULL,
    case_id text COLLATE "C" NOT NULL,
    team text,
    owner text,
    priority text,
    link text,
    PRIMARY KEY (case_id, process_id)
);
ALTER TABLE digest_cases ADD team text, DROP CONSTRAINT digest_cases_pkey,
    ADD PRIMARY KEY (case_id, target_id, alert_key);

CREATE TABLE slack_threads (
    incident_id bigint PRIMARY KEY REFERENCES incidents ON DELETE CASCADE,
    process_id integer NOT NULL,
    severity text NOT NULL,
    channel text NOT NULL,
    ts text NOT NULL,
    told text NOT NULL
);

ALTER TABLE alerts ADD forwarded boolean NOT NULL DEFAULT true,     -- to the signed webhook, if there is one
    ADD forwarding_error text;
ALTER TABLE alerts ALTER forwarded SET DEFAULT false;
CREATE INDEX ON alerts (process_id) WHERE NOT forwarded;
"""
VIEWS = """
CREATE OR REPLACE VIEW report_open_cases AS
SELECT t.process, c.case_id, c.started_at, c.last_event_at, c.last_activity,
       coalesce(c.outcome::integer, r.value) AS prediction,
       coalesce(to_jsonb(c.outcome), r.predicted) AS predicted, r.low, r.high,
       c.outcome IS NOT NULL AS certain, coalesce(r.reasons, '[]') AS reasons,
       CASE WHEN r.case_id IS NOT NULL THEN s.version END AS model,
       CASE WHEN r.case_id IS NOT NULL THEN s.as_of END AS as_of, t.name AS target,
       r.deadline, r.earliest_at, r.expected_at, r.latest_at, d.team, d.owner, d.priority, d.link
FROM present_targets t
JOIN cases c ON c.target_id = t.id AND c.completed_at IS NULL
LEFT JOIN LATERAL (SELECT * FROM scorings WHERE target_id = t.id ORDER BY id DESC LIMIT 1) s
    ON s.fingerprint = t.fingerprint
LEFT JOIN predictions r ON r.scoring_id = s.id AND r.case_id = c.case_id
LEFT JOIN case_details d ON d.process_id = t.process_id AND d.case_id = c.case_id;

CREATE OR REPLACE VIEW report_predictions AS
SELECT t.process, r.case_id, r.as_of, r.version AS model, r.position, r.value AS prediction,
       r.predicted #>> '{}' AS predicted, r.low, r.high, r.certain, r.reasons,
       CASE WHEN r.fingerprint = t.fingerprint AND r.as_of >= c.started_at THEN c.outcome END AS outcome,
       t.name AS target, r.baseline, r.deadline, r.earliest_at, r.expected_at, r.latest_at, r.served
FROM (
    SELECT target_id, fingerprint, case_id, as_of, version, position, value, predicted, low, high, certain,
           reasons, baseline, deadline, earliest_at, expected_at, latest_at, false AS served
    FROM predictions JOIN scorings ON id = scoring_id
    UNION ALL
    SELECT target_id, fingerprint, case_id, as_of, version, position, value, predicted, low, high, certain,
           reasons, baseline, deadline, earliest_at, expected_at, latest_at, true
    FROM served_predictions
) r
JOIN present_targets t ON t.id = r.target_id
LEFT JOIN cases c ON c.target_id = t.id AND c.case_id = r.case_id;

ALTER TABLE processes DROP question;        -- The targets have it. These were the last views to read it.
"""


def upgrade() -> None:
    for statements in (SERVICE, *TRIGGERS, ALERTS, VIEWS):
        op.get_bind().exec_driver_sql(statements)
