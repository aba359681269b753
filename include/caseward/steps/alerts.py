"""Emptying the outbox, and reporting a failed task."""

import logging
from datetime import datetime

import psycopg2

from caseward.alerts import slack
from caseward.alerts.alert import Alert
from caseward.errors import UserError
from caseward.store import outbox
from caseward.store.connection import Store

log = logging.getLogger(__name__)


def send_alerts(store: Store, process_name: str, webhook_url: str | None) -> int:
    """Returns the number sent. What Slack does not take waits for the next run."""
    if not webhook_url:
        with store.beside(process_name) as tx:
            outbox.leave_unsent(tx)
        return 0

    sent = alert_id = 0
    while True:
        with store.beside(process_name) as tx:
            if not (claimed := outbox.claim_waiting(tx, alert_id)):
                return sent
            alert_id, alert = claimed
            error = slack.send(webhook_url, process_name, alert)
            outbox.record_attempt(tx, alert_id, error)
        if error:
            log.warning("%s; the alerts wait for the next run.", error)
            return sent
        sent += 1


def failed_task(dag: str, task: str, run: str, attempt: int, problem: str, at: datetime) -> Alert:
    advice = f"Its log and its runbook are in Airflow: {dag}, run {run}. Mend the cause, then clear the task."
    key = f"failed {dag} {task} {run} {attempt}"
    return Alert(key, at, "failed_task", "critical", f"the task {task} failed", [problem, advice])


def raise_and_send(
    database_url: str | None, webhook_url: str | None, process_name: str, alert: Alert
) -> None:
    """Goes straight to Slack if it must, since the database may be the very thing that failed."""
    try:
        with Store(database_url) as store:
            with store.beside(process_name) as tx:
                outbox.raise_alert(tx, alert)
            send_alerts(store, process_name, webhook_url)
    except (UserError, psycopg2.Error):
        if not webhook_url or slack.send(webhook_url, process_name, alert):
            raise
