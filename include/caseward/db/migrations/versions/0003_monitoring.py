"""Incidents, the drift tests' counts, and accuracy."""

from alembic import op

revision = "0003"
down_revision = "0002"

TABLES = """
CREATE TABLE incidents (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id integer NOT NULL REFERENCES processes,
    kind text NOT NULL,
    severity text NOT NULL,
    title text NOT NULL,
    since timestamptz NOT NULL,             -- when the change began
    opened_at timestamptz NOT NULL,
    found_at timestamptz NOT NULL,          -- the last run that found it
    closed_at timestamptz,
    opening_findings jsonb NOT NULL,
    findings jsonb NOT NULL,
    acknowledged_by text,
    acknowledged_at timestamptz,
    excuse text                             -- why it calls for no retraining
);
CREATE UNIQUE INDEX one_open_incident ON incidents (process_id, kind) WHERE closed_at IS NULL;

CREATE TABLE watches (
    process_id integer PRIMARY KEY REFERENCES processes,
    version integer NOT NULL,
    content bytea NOT NULL
);

CREATE TABLE trials (                       -- a version's quality on its held-out cohort
    process_id integer NOT NULL,
    version integer NOT NULL,
    sums jsonb NOT NULL,
    PRIMARY KEY (process_id, version),
    FOREIGN KEY (process_id, version) REFERENCES versions ON DELETE CASCADE
);

CREATE TABLE cohorts (
    process_id integer NOT NULL REFERENCES processes,
    question text NOT NULL,
    day integer NOT NULL,                   -- on which the cases began, counted from 1970
    subgroup text NOT NULL,                 -- empty for all cases
    sums bytea NOT NULL,
    PRIMARY KEY (process_id, question, day, subgroup)
);

CREATE TABLE accuracy (
    process_id integer NOT NULL REFERENCES processes,
    question text NOT NULL,
    day date NOT NULL,
    subgroup text NOT NULL,
    metric text NOT NULL,
    cases integer,
    measured double precision,
    low double precision,
    high double precision,
    estimated double precision,
    PRIMARY KEY (process_id, question, day, subgroup)
);

CREATE VIEW report_accuracy AS
SELECT p.name AS process, day, subgroup, metric, a.cases, measured, low, high, estimated
FROM accuracy a JOIN processes p ON p.id = a.process_id AND p.question = a.question;

CREATE INDEX ON cases (process_id, last_event_at);
CREATE INDEX ON scorings (process_id, as_of);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
