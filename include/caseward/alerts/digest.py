"""The digest: which cases became at risk. A case is in one digest at most."""

import uuid
from dataclasses import dataclass, replace

from caseward.alerts import outbox
from caseward.alerts.alert import DIGEST, Alert, Section
from caseward.db.connection import Transaction
from caseward.process import Process
from caseward.process.alerts import Digest


@dataclass(frozen=True)
class CaseAtRisk:
    case_id: str
    value: float
    reasons: list[str]


def raise_digest(tx: Transaction, process: Process, predicts: str) -> None:
    """It names no case, so that erasing a case leaves nothing of it in the outbox."""
    key = f"digest {uuid.uuid4()}"
    if count := cover_new_cases(tx, key, (process.alerts.digest or Digest()).above):
        title = f"{count:,} case{'' if count == 1 else 's'} became at risk"
        path = f"/caseward/{process.title}/cases"
        outbox.raise_alert(
            tx, Alert(key, tx.clock, DIGEST, "info", title, [f"Predicted: {predicts}."], path=path)
        )


def with_cases(alert: Alert, listed: list[CaseAtRisk], count: int, in_days: bool) -> Alert:
    sections = [Section(f"{case.case_id} · {_risk(case.value, in_days)}", case.reasons) for case in listed]
    rest = count - len(listed)
    action = f"And {rest:,} more, at no higher risk. `caseward cases` and the page in Airflow list them."
    return replace(alert, sections=sections, action=action if rest else None)


def _risk(value: float, in_days: bool) -> str:
    # These cases are undecided, so none is rounded up to a certainty.
    return f"{value:,.1f} days to go" if in_days else f"{min(value, 0.99):.0%}"


def cover_new_cases(tx: Transaction, alert_key: str, above: float | None) -> int:
    """Reads only the present scoring, and looks each of its cases up by key, however long the history."""
    scoring_id = tx.value(
        """SELECT id FROM (SELECT * FROM scorings WHERE target_id = %(target)s ORDER BY id DESC LIMIT 1) s
        WHERE as_of = %(clock)s AND fingerprint = %(fingerprint)s""",
        clock=tx.state.clock,
        fingerprint=tx.target.fingerprint,
    )
    return tx.execute(
        """INSERT INTO digest_cases (target_id, case_id, scoring_id, alert_key)
        SELECT %(target)s, case_id, scoring_id, %(key)s FROM predictions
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
        WHERE target_id = %(target)s AND alert_key = %(key)s
        ORDER BY value DESC, case_id LIMIT %(limit)s""",
        key=alert_key,
        limit=limit,
    )
    listed = [CaseAtRisk(row["case_id"], row["value"], row["reasons"]) for row in rows]
    return listed, rows[0]["count"] if rows else 0
