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

ALTER TABLE processes
    ADD labelling text,                     -- a fingerprint of the settings that the outcomes follow
    ADD feed jsonb NOT NULL DEFAULT '{}';
UPDATE processes SET labelling = question;
ALTER TABLE scorings ADD present timestamptz;       -- before as_of, if the feed had fallen behind

CREATE TABLE profiles (
    process_id integer NOT NULL,
    day integer NOT NULL,
    activity text NOT NULL,
    attribute text NOT NULL,
    events real NOT NULL,
    filled real NOT NULL,
    awaited real NOT NULL,
    numbers real NOT NULL,
    nonzero real NOT NULL,
    log_sum double precision NOT NULL,
    log_squares double precision NOT NULL
);
CREATE INDEX ON profiles (process_id, day);

CREATE TABLE breaks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id integer NOT NULL REFERENCES processes,
    kind text NOT NULL,
    subject text NOT NULL,
    since integer NOT NULL,
    until integer,
    cause text NOT NULL,
    decides_outcomes boolean NOT NULL,
    reach integer NOT NULL,
    replacement text,
    accepted_by text,
    accepted_at timestamptz
);

-- After a return to an earlier question, its last deployment holds again.
CREATE OR REPLACE VIEW report_models AS
SELECT p.name AS process, v.version, v.as_of, v.strategy, v.reason,
       coalesce(live.version = v.version, false) AS deployed,
       coalesce(live.version = v.version AND live.pinned, false) AS pinned,
       v.parent, v.cases, v.oldest_case_at, v.newest_case_at, jsonb_array_length(v.members) AS members,
       v.verdict, v.verdict_reason, v.scores, v.live_scores, v.warnings, v.settings, v.libraries
FROM versions v
JOIN processes p ON p.id = v.process_id
LEFT JOIN LATERAL (
    SELECT d.* FROM deployments d JOIN versions USING (process_id, version)
    WHERE process_id = p.id AND question = p.question ORDER BY d.id DESC LIMIT 1) live ON true;

-- What was predicted of an earlier case with the same id has not that case's outcome.
CREATE OR REPLACE VIEW report_predictions AS
SELECT p.name AS process, r.case_id, s.as_of, s.version AS model, r.position, r.value AS prediction,
       r.predicted #>> '{}' AS predicted, r.low, r.high, r.certain, r.reasons,
       CASE WHEN s.question = p.question AND s.as_of >= c.started_at THEN c.outcome END AS outcome
FROM predictions r
JOIN scorings s ON s.id = r.scoring_id
JOIN processes p ON p.id = s.process_id
LEFT JOIN cases c ON c.process_id = p.id AND c.case_id = r.case_id;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
