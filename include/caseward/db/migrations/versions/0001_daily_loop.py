"""Events, cases, models, predictions, verdicts and alerts."""

from alembic import op

revision = "0001"
down_revision = None

EVENTS = """
CREATE TABLE processes (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    clock timestamptz,                      -- the time up to which events count
    question text,                          -- the definition that the outcomes follow
    revision bigint NOT NULL DEFAULT 0,     -- grows whenever new data changes the cases
    events bigint NOT NULL DEFAULT 0,
    cases bigint NOT NULL DEFAULT 0
);

CREATE TABLE batches (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id integer NOT NULL REFERENCES processes,
    as_of timestamptz NOT NULL,
    file text NOT NULL,
    checksum text NOT NULL,
    reading text NOT NULL,                  -- a fingerprint of the settings it was read with
    status text NOT NULL CHECK (status IN ('stored', 'held', 'unreadable', 'superseded')),
    reason text,
    rows bigint NOT NULL DEFAULT 0,
    stored bigint NOT NULL DEFAULT 0,
    corrected bigint NOT NULL DEFAULT 0,
    duplicates bigint NOT NULL DEFAULT 0,
    rejected bigint NOT NULL DEFAULT 0
);
CREATE INDEX ON batches (process_id, checksum);

CREATE TABLE seen_files (
    process_id integer NOT NULL REFERENCES processes,
    path text NOT NULL,
    stamp text NOT NULL,                    -- size and change time: an unchanged file is not opened
    checksum text NOT NULL,
    PRIMARY KEY (process_id, path)
);

-- The big tables have no foreign keys, which would be checked once for every row of a load.
-- Their lookup indexes do not begin with the process. The planner takes a process that is newer than its
-- statistics for one row, and would search any index that begins with it, whole, for every lookup.
CREATE SEQUENCE arrival;
CREATE TABLE events (
    time timestamptz NOT NULL,
    arrival bigint NOT NULL DEFAULT nextval('arrival'),     -- orders the events that tie in time
    batch_id bigint NOT NULL,
    line bigint NOT NULL,
    process_id integer NOT NULL,
    key uuid NOT NULL,
    case_id text COLLATE "C" NOT NULL,
    activity text NOT NULL,
    attributes jsonb NOT NULL,
    PRIMARY KEY (key, process_id)
);
CREATE INDEX ON events (case_id, process_id);
CREATE INDEX ON events USING brin (batch_id) WITH (autosummarize);

CREATE TABLE held_events (LIKE events);
CREATE INDEX ON held_events (batch_id);
CREATE TABLE replaced_events (LIKE events);

CREATE TABLE quarantine (
    process_id integer NOT NULL,
    batch_id bigint NOT NULL,
    key text NOT NULL,
    line bigint NOT NULL,
    reason text NOT NULL,
    content json NOT NULL,
    PRIMARY KEY (process_id, key)
);
CREATE INDEX ON quarantine (batch_id);

CREATE TABLE stale_cases (
    process_id integer NOT NULL,
    case_id text COLLATE "C" NOT NULL,
    due timestamptz NOT NULL                -- when the event that makes it stale starts to count
);
CREATE INDEX ON stale_cases (process_id, due);

CREATE TABLE cases (
    process_id integer NOT NULL,
    case_id text COLLATE "C" NOT NULL,
    started_at timestamptz NOT NULL,
    last_event_at timestamptz NOT NULL,
    last_activity text NOT NULL,
    events integer NOT NULL,
    completed_at timestamptz,
    decided_at timestamptz,
    outcome boolean,
    PRIMARY KEY (case_id, process_id)
);
CREATE INDEX ON cases (process_id, started_at);
CREATE INDEX ON cases (process_id) WHERE completed_at IS NULL;
"""

MODELS = """
CREATE TABLE fits (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id integer NOT NULL REFERENCES processes,
    cases text[] NOT NULL,
    libraries jsonb NOT NULL,
    checksum text NOT NULL,
    content bytea NOT NULL
);

CREATE TABLE retrainings (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id integer NOT NULL REFERENCES processes,
    request text NOT NULL,                  -- names the asker, so that asking again adds nothing
    as_of timestamptz NOT NULL,
    question text NOT NULL,
    reason text NOT NULL,
    changes jsonb NOT NULL,                 -- `update` settings replaced for this one
    stage text NOT NULL DEFAULT 'requested'
        CHECK (stage IN ('requested', 'selected', 'trained', 'evaluated', 'finished')),
    selection jsonb NOT NULL DEFAULT '{}',
    trial_fit bigint,
    version integer,
    result text,
    UNIQUE (process_id, request)
);
CREATE UNIQUE INDEX one_open_retraining ON retrainings (process_id) WHERE stage <> 'finished';

CREATE TABLE versions (
    process_id integer NOT NULL REFERENCES processes,
    version integer NOT NULL,
    parent integer,                         -- the live version that it challenged
    as_of timestamptz NOT NULL,
    question text NOT NULL,
    strategy text NOT NULL,
    reason text NOT NULL,
    settings jsonb NOT NULL,
    libraries jsonb NOT NULL,
    cases integer NOT NULL,
    oldest_case_at timestamptz NOT NULL,
    newest_case_at timestamptz NOT NULL,
    horizon interval NOT NULL,              -- the age at which a cohort's outcomes counted as known
    members jsonb NOT NULL,                 -- [{fit, age, weight}], the newest last
    tuning jsonb NOT NULL,
    verdict text NOT NULL,
    verdict_reason text NOT NULL,
    scores jsonb NOT NULL,
    live_scores jsonb NOT NULL,
    warnings jsonb NOT NULL,
    PRIMARY KEY (process_id, version)
);

CREATE TABLE deployments (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id integer NOT NULL REFERENCES processes,
    version integer NOT NULL,
    as_of timestamptz NOT NULL,
    pinned boolean NOT NULL,
    reason text NOT NULL,
    actor text NOT NULL
);
CREATE INDEX ON deployments (process_id, id);

CREATE TABLE scorings (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id integer NOT NULL REFERENCES processes,
    as_of timestamptz NOT NULL,
    revision bigint NOT NULL,
    question text NOT NULL,
    version integer NOT NULL
);
CREATE INDEX ON scorings (process_id, id);

CREATE TABLE predictions (
    scoring_id bigint NOT NULL,
    value double precision NOT NULL,
    low double precision,
    high double precision,
    position integer NOT NULL,
    certain boolean NOT NULL,
    case_id text COLLATE "C" NOT NULL,
    predicted jsonb NOT NULL,
    reasons jsonb NOT NULL,
    PRIMARY KEY (scoring_id, case_id)
);

CREATE FUNCTION refuse_update() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$;
CREATE TRIGGER append_only BEFORE UPDATE ON predictions EXECUTE FUNCTION refuse_update();
CREATE TRIGGER append_only BEFORE UPDATE ON scorings EXECUTE FUNCTION refuse_update();
CREATE TRIGGER append_only BEFORE UPDATE ON deployments EXECUTE FUNCTION refuse_update();
"""

MONITORING = """
CREATE TABLE checks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id integer NOT NULL REFERENCES processes,
    as_of timestamptz NOT NULL,
    revision bigint NOT NULL,
    decision text,
    UNIQUE (process_id, as_of, revision)
);

CREATE TABLE verdicts (
    check_id bigint NOT NULL REFERENCES checks ON DELETE CASCADE,
    trigger text NOT NULL,
    state text NOT NULL,
    summary text NOT NULL,
    numbers jsonb NOT NULL,
    PRIMARY KEY (check_id, trigger)
);

CREATE TABLE alerts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    process_id integer NOT NULL REFERENCES processes,
    key text NOT NULL,                      -- names the cause, so that it is raised once
    as_of timestamptz NOT NULL,
    kind text NOT NULL,
    severity text NOT NULL,
    title text NOT NULL,
    details jsonb NOT NULL,
    delivery text NOT NULL DEFAULT 'waiting' CHECK (delivery IN ('waiting', 'sent', 'no_webhook')),
    attempts integer NOT NULL DEFAULT 0,
    last_error text,
    UNIQUE (process_id, key)
);
CREATE INDEX ON alerts (process_id) WHERE delivery = 'waiting';
"""

VIEWS = """
CREATE VIEW report_events AS
SELECT p.name AS process, e.case_id, e.activity, e.time, e.arrival, e.attributes, b.file, e.line
FROM events e
JOIN processes p ON p.id = e.process_id AND e.time <= p.clock
JOIN batches b ON b.id = e.batch_id;

CREATE VIEW report_cases AS
SELECT p.name AS process, c.case_id, c.started_at, c.last_event_at, c.last_activity, c.events,
       c.completed_at, c.decided_at, c.outcome
FROM cases c JOIN processes p ON p.id = c.process_id;

CREATE VIEW report_predictions AS
SELECT p.name AS process, r.case_id, s.as_of, s.version AS model, r.position, r.value AS prediction,
       r.predicted #>> '{}' AS predicted, r.low, r.high, r.certain, r.reasons,
       CASE WHEN s.question = p.question THEN c.outcome END AS outcome
FROM predictions r
JOIN scorings s ON s.id = r.scoring_id
JOIN processes p ON p.id = s.process_id
LEFT JOIN cases c ON c.process_id = p.id AND c.case_id = r.case_id;

CREATE VIEW report_open_cases AS
SELECT p.name AS process, c.case_id, c.started_at, c.last_event_at, c.last_activity,
       coalesce(c.outcome::integer, r.value) AS prediction,
       coalesce(to_jsonb(c.outcome), r.predicted) AS predicted, r.low, r.high,
       c.outcome IS NOT NULL AS certain, coalesce(r.reasons, '[]') AS reasons,
       CASE WHEN r.case_id IS NOT NULL THEN s.version END AS model,
       CASE WHEN r.case_id IS NOT NULL THEN s.as_of END AS as_of
FROM processes p
JOIN cases c ON c.process_id = p.id AND c.completed_at IS NULL
LEFT JOIN LATERAL (SELECT * FROM scorings WHERE process_id = p.id ORDER BY id DESC LIMIT 1) s
    ON s.question = p.question
LEFT JOIN predictions r ON r.scoring_id = s.id AND r.case_id = c.case_id;

CREATE VIEW report_models AS
SELECT p.name AS process, v.version, v.as_of, v.strategy, v.reason,
       coalesce(live.version = v.version AND v.question = p.question, false) AS deployed,
       coalesce(live.version = v.version AND live.pinned, false) AS pinned,
       v.parent, v.cases, v.oldest_case_at, v.newest_case_at, jsonb_array_length(v.members) AS members,
       v.verdict, v.verdict_reason, v.scores, v.live_scores, v.warnings, v.settings, v.libraries
FROM versions v
JOIN processes p ON p.id = v.process_id
LEFT JOIN LATERAL (SELECT * FROM deployments WHERE process_id = p.id ORDER BY id DESC LIMIT 1) live ON true;
"""


def upgrade() -> None:
    for statements in (EVENTS, MODELS, MONITORING, VIEWS):
        op.get_bind().exec_driver_sql(statements)
