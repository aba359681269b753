"""Emptying the outbox, and reporting a failed task."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from urllib.parse import quote

from caseward import environment
from caseward.alerts import outbox, slack
from caseward.alerts.alert import DIGEST, Alert
from caseward.alerts.digest import cases_of, with_cases
from caseward.alerts.message import message, summary
from caseward.alerts.outbox import Delivery
from caseward.alerts.webhooks import DefaultWebhook, Webhooks, name_of
from caseward.db.connection import Store, Transaction
from caseward.environment import Connections
from caseward.errors import Unreachable
from caseward.process import Process
from caseward.process.alerts import Channel, Digest

log = logging.getLogger(__name__)


def send_alerts(
    store: Store,
    process: Process,
    webhook_url: DefaultWebhook,
    connections: Connections = environment.connection,
    base_url: str | None = None,
) -> int:
    """Returns the number sent. What Slack does not take waits for the next run."""
    sender = _Sender(process, Webhooks(webhook_url, connections), base_url)
    sent = alert_id = 0
    while True:
        with store.beside(process.name) as tx:
            if not (waiting := outbox.claim_waiting(tx, alert_id)):
                return sent
            alert_id = waiting.id
            if waiting.acknowledged:
                outbox.record_attempt(tx, alert_id, "acknowledged")
                continue
            target = next((each.name for each in tx.targets if each.id == waiting.alert.target_id), None)
            about = process.with_target(target) if target and target in process.targets else None
            alert = _completed(tx.on(target), about or process, waiting.alert)
            delivery, error = sender.send(alert, title=about.title if about else None)
            # A webhook that is added later gets no old alerts. One that only Airflow knows gets these.
            if delivery != "no_webhook" or not (
                waiting.attempts or outbox.has_reached_slack(tx, waiting.alert.severity)
            ):
                outbox.record_attempt(tx, alert_id, delivery, error)
        sent += delivery == "sent"


def failed_task(dag: str, task: str, run: str, attempt: int, problem: str, at: datetime) -> Alert:
    return Alert(
        f"failed {dag} {task} {run} {attempt}",
        at,
        "failed_task",
        "critical",
        f"the task {task} failed",
        [problem],
        action=f"Its log and runbook are in Airflow: {dag}, run {run}. Mend the cause, then clear the task.",
        path=f"/dags/{dag}/runs/{quote(run, safe='')}/tasks/{task}",
    )


def raise_and_send(
    database_url: str | Callable[[], str | None],
    process: Process,
    alert: Alert,
    webhook_url: DefaultWebhook,
    connections: Connections = environment.connection,
    base_url: str | None = None,
) -> Alert | None:
    """Goes straight to Slack if it must, since the database or its lookup may be the very thing that failed.

    Returns the alert if neither took it.
    """
    webhooks = Webhooks(webhook_url, connections)
    channels = [Channel(), *(channel for _, channel in process.alerts if channel)]
    alert = replace(alert, details=[webhooks.hidden_in(text, channels) for text in alert.details])
    try:
        with Store(database_url() if callable(database_url) else database_url) as store:
            with store.beside(process.name) as tx:
                outbox.raise_alert(tx, alert)
            send_alerts(store, process, webhook_url, connections, base_url)
    except Exception as error:
        log.warning("The store did not take a failed task's alert: %s", error)
        sender = _Sender(process, webhooks, base_url)
        if sender.send(alert)[0] != "sent" and sender.send(alert, Channel())[0] != "sent":
            return alert
    return None


def _completed(tx: Transaction, process: Process, alert: Alert) -> Alert:
    if alert.kind != DIGEST:
        return alert
    listed, count = cases_of(tx, alert.key, (process.alerts.digest or Digest()).cases)
    return with_cases(alert, listed, count, in_days=process.predict.kind == "remaining_time")


@dataclass
class _Sender:
    process: Process
    webhooks: Webhooks
    base_url: str | None
    down: dict[str, slack.Failure] = field(default_factory=dict, repr=False)
    """A webhook that failed is left alone for the rest of the run, which keeps its alerts in order."""

    def send(
        self, alert: Alert, to: Channel | None = None, title: str | None = None
    ) -> tuple[Delivery, str | None]:
        settings = self.process.alerts
        channel: Channel = (
            to or (alert.kind == DIGEST and settings.digest) or getattr(settings, alert.severity)
        )
        try:
            if url := self.webhooks.url_of(channel):
                failure = self.down.get(url) or self._post(url, channel, alert, title or self.process.name)
            elif channel.connection or channel.variable:
                failure = slack.Failure("webhook", "is not set; put its URL there")
            else:
                return "no_webhook", None
        except Unreachable as fault:
            failure = slack.Failure("outage", f"is not known, as {fault}")
        if not failure:
            return "sent", None
        error = f"Slack: {name_of(channel)} {failure.problem}."
        log.warning("An alert was not sent. %s", error)
        return "refused" if failure.fault == "message" else "waiting", error

    def _post(self, url: str, channel: Channel, alert: Alert, title: str) -> slack.Failure | None:
        content = (title, alert, channel.mention, self.base_url or environment.base_url())
        failure = slack.post(url, message(*content))
        if failure and failure.fault == "message":
            failure = slack.post(url, summary(*content))
        if failure and failure.fault != "message":
            self.down[url] = failure
        return failure
