"""The cases that a digest has covered. A case is in one digest at most."""

from caseward.alerts.digest import CaseAtRisk
from caseward.store.connection import Transaction


def cover_new_cases(tx: Transaction, alert_key: str, above: float | None) -> int:
    """Reads only the present scoring, and looks each of its cases up by key, however long the history."""
    scoring_id = tx.value(
        """SELECT id FROM (SELECT * FROM scorings WHERE process_id = %(process)s ORDER BY id DESC LIMIT 1) s
        WHERE as_of = %(clock)s AND question = %(question)s""",
        clock=tx.state.clock,
        question=tx.state.question,
    )
    return tx.execute(
        """INSERT INTO digest_cases (process_id, case_id, scoring_id, alert_key)
        SELECT %(process)s, case_id, scoring_id, %(key)s FROM predictions
        WHERE scoring_id = %(scoring)s AND NOT certain AND coalesce(value > %(above)s, predicted = 'true')
        ON CONFLICT DO NOTHING""",
        scoring=scoring_id,
        key=alert_key,
        above=above,
    )


def cases_of(tx: Transaction, alert_key: str, limit: int) -> tuple[list[CaseAtRisk], int]:
    """Those most at risk, and how many there are in all."""
    rows = tx.rows(
        """SELECT case_id, value, reasons, count(*) OVER () FROM digest_cases
        JOIN predictions USING (scoring_id, case_id)
        WHERE process_id = %(process)s AND alert_key = %(key)s
        ORDER BY value DESC, case_id LIMIT %(limit)s""",
        key=alert_key,
        limit=limit,
    )
    listed = [CaseAtRisk(row["case_id"], row["value"], row["reasons"]) for row in rows]
    return listed, rows[0]["count"] if rows else 0
