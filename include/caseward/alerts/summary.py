"""One message a week for all that needed nobody: harmless drift, and the deployments that it brought."""

from datetime import timedelta

from caseward.alerts.alert import Alert, Section
from caseward.alerts.outbox import ALERTS, raise_alert
from caseward.db.connection import Transaction
from caseward.db.tables import Between

SUMMARY = "summary"
HEADINGS = {"drift": "Drift", "deployment": "Models", "not_deployed": "Models"}


def raise_summary(tx: Transaction) -> None:
    """At the first run of a week, if there is anything to tell."""
    monday = (tx.clock - timedelta(tx.clock.weekday())).replace(hour=0, minute=0, second=0, microsecond=0)
    last = tx.first(ALERTS, kind=SUMMARY)
    if last and last.as_of >= monday:
        return
    untold = tx.find(ALERTS, routine=True, as_of=Between(last and last.as_of, tx.clock))
    if not any(each.as_of < monday for each in untold):
        return
    names = {each.id: f"{each.name}: " for each in tx.targets if len(tx.targets) > 1}
    sections: dict[str, list[str]] = {}
    for each in sorted(untold, key=lambda each: (each.as_of, each.key)):
        line = f"{each.as_of:%Y-%m-%d}: {names.get(each.target_id, '')}{each.title}"
        sections.setdefault(HEADINGS[each.kind], []).append(line)
    title = f"since {min(each.as_of for each in untold):%Y-%m-%d}, this needed nobody"
    listed = [Section(heading, lines) for heading, lines in sections.items()]
    raise_alert(tx, Alert(f"{SUMMARY} {monday:%Y-%m-%d}", tx.clock, SUMMARY, "info", title, sections=listed))
