"""How far a feed is complete, what it was expected to hold, and when a value became known."""

from alembic import op

revision = "0007"
down_revision = "0006"

FEED = """
ALTER TABLE stale_cases
    ADD earliest timestamptz,               -- the time of the first event that is new or corrected
    ADD is_new boolean NOT NULL DEFAULT false;
ALTER TABLE replaced_events ADD replaced_at timestamptz;
UPDATE replaced_events SET replaced_at = time;
CREATE INDEX ON replaced_events (case_id, process_id);

ALTER TABLE processes ADD feed jsonb NOT NULL DEFAULT '{}';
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
"""
DELIVERIES = """
SET LOCAL timezone = 'UTC';
ALTER TABLE batches
    ADD hold text,                          -- why it was refused
    ADD expectations jsonb NOT NULL DEFAULT '[]',       -- the result of each
    ADD first_day integer,                  -- the period of its events, in days since 1970
    ADD last_day integer,
    ADD reuses_ids boolean NOT NULL DEFAULT false;      -- its ids stood for other events elsewhere

UPDATE batches SET hold = CASE
    WHEN status = 'unreadable' AND strpos(reason, 'no date shows whether') > 0 THEN 'unsettled_dates'
    WHEN status = 'unreadable' THEN 'unreadable'
    WHEN strpos(reason, 'would now be doubled') > 0 THEN 'doubling'
    ELSE 'bad_rows' END
WHERE status IN ('held', 'unreadable');

-- Stray times that were stored must not make others look usual.
WITH usual AS MATERIALIZED (
    SELECT process_id, percentile_disc(ARRAY[0.01, 0.99]) WITHIN GROUP (ORDER BY time) AS ends
    FROM events GROUP BY process_id
), periods AS (
    SELECT batch_id, min(time)::date - '1970-01-01' AS first, max(time)::date - '1970-01-01' + 1 AS last
    FROM events JOIN usual USING (process_id)
    WHERE time BETWEEN ends[1] - interval '2 years' AND ends[2] + interval '2 years' GROUP BY batch_id
) UPDATE batches SET first_day = first, last_day = last FROM periods WHERE id = batch_id;

-- With no checksums, the next run reads the whole source once, and finds any row that a count had missed.
ALTER TABLE source_cursors DROP rows_before, ADD checksums jsonb NOT NULL DEFAULT '{}';

CREATE TABLE process_files (                -- the file that a process's name belongs to
    process_id integer PRIMARY KEY REFERENCES processes,
    path text NOT NULL,
    in_airflow boolean NOT NULL,            -- whether a DAG has ever run the process
    written_in xid NOT NULL DEFAULT pg_current_xact_id()::xid
);
"""
# Earlier messages quoted cells, or a row that was taken for the header, where `forget` does not reach.
QUOTATIONS = r"""
CREATE FUNCTION pg_temp.discreet(message text) RETURNS text LANGUAGE sql AS $$
    SELECT regexp_replace(regexp_replace(message,
        '(it has no column ''[^'']*''); (its columns are:|did you mean).*', '\1'),
        '(such as line \d+: )''.*''( in ''.* is not a time)', '\1the value\2')
$$;
UPDATE batches SET reason = pg_temp.discreet(reason) WHERE reason IS NOT NULL;
UPDATE alerts SET details = (
    SELECT jsonb_agg(pg_temp.discreet(line)) FROM jsonb_array_elements_text(details) line)
WHERE kind IN ('held_batch', 'failed_task') AND details <> '[]';
DROP FUNCTION pg_temp.discreet;
"""


def upgrade() -> None:
    for statements in (FEED, DELIVERIES, QUOTATIONS):
        op.get_bind().exec_driver_sql(statements)
