"""What a delivery was expected to hold, and why a batch is held."""

from alembic import op

revision = "0008"
down_revision = "0007"

TABLES = """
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
    for statements in (TABLES, QUOTATIONS):
        op.get_bind().exec_driver_sql(statements)
