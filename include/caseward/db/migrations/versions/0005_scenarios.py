"""Rankings of scenarios, responses, and the on-call verdicts."""

from alembic import op

revision = "0005"
down_revision = "0004"

TABLES = """
CREATE TABLE identifications (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id integer NOT NULL REFERENCES processes,
    incident_id bigint NOT NULL REFERENCES incidents,
    as_of timestamptz NOT NULL,
    version integer NOT NULL,
    compared jsonb NOT NULL,
    since timestamptz NOT NULL,
    verdict text NOT NULL,
    scenario text,
    fading boolean NOT NULL,
    ongoing boolean NOT NULL,
    ranking jsonb NOT NULL,
    moved jsonb NOT NULL,
    unexplained jsonb NOT NULL,
    problems jsonb NOT NULL
);
CREATE INDEX ON identifications (incident_id, id);

CREATE TABLE responses (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id integer NOT NULL REFERENCES processes,
    incident_id bigint NOT NULL REFERENCES incidents,
    identification_id bigint NOT NULL REFERENCES identifications,
    as_of timestamptz NOT NULL,
    scenario text NOT NULL,
    action text NOT NULL,
    mode text NOT NULL,
    plan text NOT NULL,
    evidence text NOT NULL,
    timeout interval NOT NULL,
    state text NOT NULL,
    result text,
    runs text[] NOT NULL,
    answered_by text,
    answered_at timestamptz,
    retraining_id bigint REFERENCES retrainings,
    version integer,
    replaced integer,
    until timestamptz,
    undone_by text,
    undone_at timestamptz
);
CREATE UNIQUE INDEX one_response ON responses (incident_id, scenario) WHERE state <> 'withdrawn';
CREATE INDEX ON responses (process_id, state);

CREATE TABLE occurrences (
    process_id integer NOT NULL REFERENCES processes,
    incident_id bigint NOT NULL REFERENCES incidents,
    scenario text NOT NULL,
    confirmed boolean NOT NULL,
    actor text NOT NULL,
    at timestamptz NOT NULL,
    changes jsonb NOT NULL,
    revised text,
    version integer,
    PRIMARY KEY (incident_id, scenario)
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
