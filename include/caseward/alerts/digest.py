"""The digest: which cases became at risk. Each team hears of each of its cases once."""

import uuid
from dataclasses import replace
from itertools import groupby
from zoneinfo import ZoneInfo

from caseward.alerts import outbox
from caseward.alerts.alert import DIGEST, Alert, Section
from caseward.db.connection import Row, Transaction
from caseward.db.tables import array_of
from caseward.process import Process
from caseward.process.alerts import Digest


def raise_digest(tx: Transaction, process: Process, predicts: str) -> None:
    """A long list takes several alerts. None names a case, so that erasure need not look at them."""
    settings, path = process.alerts.digest or Digest(), f"/caseward/{process.title}/cases"
    scoring_id = _present_scoring(tx)
    for team, rows in groupby(_newly_at_risk(tx, scoring_id, settings.above), lambda row: row["team"]):
        cases = [row["case_id"] for row in rows]
        title = f"{len(cases):,} case{'' if len(cases) == 1 else 's'} became at risk"
        title += f" for {team}" if team else ""
        pages = [cases[first : first + settings.cases] for first in range(0, len(cases), settings.cases)]
        for number, page in enumerate(pages, 1):
            key, part = f"digest {uuid.uuid4()}", f" ({number} of {len(pages)})" if len(pages) > 1 else ""
            _cover(tx, key, scoring_id, team, page)
            alert = Alert(key, tx.clock, DIGEST, "info", title + part, [f"Predicted: {predicts}."], path=path)
            outbox.raise_alert(tx, alert)


def with_cases(alert: Alert, cases: list[Row], process: Process) -> Alert:
    in_days, zone = process.predict.kind == "remaining_time", ZoneInfo(process.columns.timezone)
    return replace(alert, sections=[_section(case, in_days, zone) for case in cases])


def _section(case: Row, in_days: bool, zone: ZoneInfo) -> Section:
    # These cases are undecided, so none is rounded up to a certainty.
    risk = f"{case['prediction']:,.1f} days to go" if in_days else f"{min(case['prediction'], 0.99):.0%}"
    due = case["deadline"] and f"{case['deadline'].astimezone(zone):%Y-%m-%d %H:%M %Z}"
    shown = {"owner": case["owner"], "priority": case["priority"], "due": due}
    details = " · ".join(f"{name} {value}" for name, value in shown.items() if value)
    return Section(f"{case['case']} · {risk}", [*filter(None, [details]), *case["reasons"]], case["link"])


def _present_scoring(tx: Transaction) -> int | None:
    return tx.value(
        """SELECT id FROM (SELECT * FROM scorings WHERE target_id = %(target)s ORDER BY id DESC LIMIT 1) s
        WHERE as_of = %(clock)s AND fingerprint = %(fingerprint)s""",
        clock=tx.state.clock,
        fingerprint=tx.target.fingerprint,
    )


def _newly_at_risk(tx: Transaction, scoring_id: int | None, above: float | None) -> list[Row]:
    """Reads only the present scoring, and looks each of its cases up by key, however long the history."""
    return tx.rows(
        """SELECT r.case_id, d.team FROM predictions r
        LEFT JOIN case_details d ON d.process_id = %(process)s AND d.case_id = r.case_id
        WHERE scoring_id = %(scoring)s AND NOT certain AND coalesce(value > %(above)s, predicted = 'true')
          AND NOT EXISTS (
            SELECT FROM digest_cases told WHERE target_id = %(target)s AND told.case_id = r.case_id
              AND (d.team IS NULL OR told.team = d.team) OFFSET 0)
        ORDER BY d.team, value DESC, r.case_id""",
        scoring=scoring_id,
        above=above,
    )


def _cover(
    tx: Transaction, alert_key: str, scoring_id: int | None, team: str | None, cases: list[str]
) -> None:
    tx.execute(
        """INSERT INTO digest_cases (target_id, case_id, scoring_id, alert_key, team)
        SELECT %(target)s, unnest(%(cases)s::text[]), %(scoring)s, %(key)s, %(team)s""",
        cases=array_of(cases),
        scoring=scoring_id,
        key=alert_key,
        team=team,
    )


def cases_of(tx: Transaction, alert: Alert) -> list[Row]:
    """The most at risk first."""
    return tx.rows(
        """SELECT told.case_id AS case, value AS prediction, reasons, told.team, owner, priority, link,
            deadline
        FROM digest_cases told JOIN predictions USING (scoring_id, case_id)
        LEFT JOIN case_details d ON d.process_id = %(process)s AND d.case_id = told.case_id
        WHERE alert_key = %(key)s ORDER BY value DESC, told.case_id""",
        key=alert.key,
    )
