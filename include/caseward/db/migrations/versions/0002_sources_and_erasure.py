"""The SQL source's cursor, mended rows, forgotten cases and pruned versions."""

from alembic import op

revision = "0002"
down_revision = "0001"

TABLES = """
CREATE TABLE source_cursors (
    process_id integer NOT NULL REFERENCES processes,
    source text NOT NULL,                   -- a fingerprint of the table or query and its cursor column
    kind text NOT NULL,                     -- the type of the cursor's values
    start text NOT NULL,                    -- where the next reading begins, in the source's own terms
    rows_before bigint NOT NULL,
    PRIMARY KEY (process_id, source)
);

ALTER TABLE seen_files ADD unended_line bigint;     -- the last row's line, if the file may be cut in it
ALTER TABLE quarantine ADD case_id text COLLATE "C";
CREATE INDEX ON replaced_events (process_id, key);

CREATE TABLE waiting_files (                -- files that seemed unfinished when they were last met
    process_id integer NOT NULL REFERENCES processes,
    path text NOT NULL,
    stamp text NOT NULL,
    since timestamptz NOT NULL,
    PRIMARY KEY (process_id, path)
);

CREATE TABLE settled_rows (                 -- bad rows that were mended or erased, and stay out of quarantine
    process_id integer NOT NULL,
    key text NOT NULL,
    PRIMARY KEY (process_id, key)
);

CREATE TABLE forgotten (
    process_id integer PRIMARY KEY REFERENCES processes,
    salt text NOT NULL DEFAULT gen_random_uuid(),
    digests bytea[] NOT NULL DEFAULT '{}'
);

CREATE TABLE pruned_versions (              -- the strategies go on counting these updates
    process_id integer NOT NULL REFERENCES processes,
    question text NOT NULL,
    newest_case_at timestamptz NOT NULL
);
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
