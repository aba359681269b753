"""Emptying the outbox, and reporting a failed task."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from caseward import environment
from caseward.alerts import outbox, slack, threads
from caseward.alerts.alert import DIGEST, SEVERITIES, Alert
from caseward.alerts.digest import cases_of, with_cases
from caseward.alerts.forwarding import forward_alerts
from caseward.alerts.message import message, summary, workflow_variables
from caseward.alerts.outbox import Delivery
from caseward.alerts.slack import Failure, Posted
from caseward.alerts.threads import THREADS, Thread
from caseward.alerts.webhooks import DefaultWebhook, Endpoint, Webhooks, name_of
from caseward.db.connection import Store, Transaction
from caseward.environment import Connections
from caseward.errors import Unreachable
from caseward.process import Process
from caseward.process.alerts import Channel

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
    sent = _send_waiting(store, process, sender)
    _tell_threads(store, process, sender)
    forward_alerts(store, process, connections)
    return sent


def _send_waiting(store: Store, process: Process, sender: "_Sender") -> int:
    sent = alert_id = 0
    while True:
        with store.beside(process.name) as tx:
            if not (waiting := outbox.claim_waiting(tx, alert_id)):
                return sent
            alert_id = waiting.id
            if waiting.acknowledged or waiting.alert.routine:
                outbox.record_attempt(tx, alert_id, "acknowledged" if waiting.acknowledged else "summarised")
                continue
            delivery, error, _ = _send(tx, process, sender, waiting.alert)
            # A webhook that is added later gets no old alerts. One that only Airflow knows gets these.
            if delivery != "no_webhook" or not (
                waiting.attempts or outbox.has_reached_slack(tx, waiting.alert.severity)
            ):
                outbox.record_attempt(tx, alert_id, delivery, error)
        sent += delivery == "sent"


def _tell_threads(store: Store, process: Process, sender: "_Sender") -> None:
    """An acknowledgement or an incident's end is no alert: only its thread hears of it."""
    incident_id = 0
    while True:
        with store.beside(process.name) as tx:
            if not (news := threads.claim_news(tx, incident_id)):
                return
            thread, note = news
            incident_id, channel = thread.incident_id, process.alerts.channel_of(thread.severity)
            quiet = channel.model_copy(update={"mention": ()})
            if (
                channel.channel
                and sender.send(note, quiet, _title(tx, process, note), thread).delivery == "sent"
            ):
                tx.update(THREADS, thread)


def _send(tx: Transaction, process: Process, sender: "_Sender", alert: Alert) -> "_Result":
    """To the digest's team, or into the incident's thread, or else to the severity's channel."""
    settings, title = process.alerts, _title(tx, process, alert)
    if alert.kind == DIGEST:
        cases, target = cases_of(tx, alert), _target_of(tx, process, alert) or process
        alert = with_cases(alert, cases, target)
        return sender.send(alert, settings.channel_of_team(cases[0]["team"] if cases else None), title)
    incident_id, channel = threads.incident_of(alert), settings.channel_of(alert.severity)
    if thread := tx.first(THREADS, incident_id=incident_id):
        first = settings.channel_of(thread.severity)
        # What has become graver must reach those who are on call, even in another channel.
        is_graver = SEVERITIES.index(alert.severity) > SEVERITIES.index(thread.severity)
        if first.channel and (first.channel == channel.channel or not is_graver):
            return sender.send(alert, first.model_copy(update={"mention": channel.mention}), title, thread)
    result = sender.send(alert, channel, title)
    if incident_id and not thread and result.posted.channel and result.posted.ts:
        threads.start_thread(tx, Thread(incident_id, alert.severity, result.posted.channel, result.posted.ts))
    return result


def _target_of(tx: Transaction, process: Process, alert: Alert) -> Process | None:
    name = next((each.name for each in tx.targets if each.id == alert.target_id), None)
    return process.with_target(name) if name and name in process.targets else None


def _title(tx: Transaction, process: Process, alert: Alert) -> str:
    return target.title if (target := _target_of(tx, process, alert)) else process.name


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
    channels = [Channel(), *process.alerts.channels]
    alert = replace(alert, details=[webhooks.hidden_in(text, channels) for text in alert.details])
    try:
        with Store(database_url() if callable(database_url) else database_url) as store:
            with store.beside(process.name) as tx:
                outbox.raise_alert(tx, alert)
            send_alerts(store, process, webhook_url, connections, base_url)
    except Exception as error:
        log.warning("The store did not take a failed task's alert: %s", error)
        sender = _Sender(process, webhooks, base_url)
        tried = (process.alerts.channel_of(alert.severity), Channel(channel=process.alerts.channel))
        if not any(sender.send(alert, channel).delivery == "sent" for channel in tried):
            return alert
    return None


class _Result(NamedTuple):
    delivery: Delivery
    error: str | None = None
    posted: Posted = Posted()


@dataclass
class _Sender:
    process: Process
    webhooks: Webhooks
    base_url: str | None
    down: dict[tuple[Endpoint, str | None], Failure] = field(default_factory=dict, repr=False)
    """A channel that failed is left alone for the rest of the run, which keeps its alerts in order."""

    def send(
        self, alert: Alert, channel: Channel, title: str | None = None, thread: Thread | None = None
    ) -> _Result:
        result: Posted | Failure
        try:
            if endpoint := self.webhooks.endpoint_of(channel):
                known = self.down.get(place := (endpoint, channel.channel))
                result = known or self._post(endpoint, channel, alert, title or self.process.name, thread)
                if isinstance(result, Failure) and result.fault != "message":
                    self.down[place] = result
            elif channel.connection or channel.variable or channel.channel:
                result = Failure("webhook", "is not set" + ("" if channel.channel else "; put its URL there"))
            else:
                return _Result("no_webhook")
        except Unreachable as fault:
            result = Failure("outage", f"is not known, as {fault}")
        if isinstance(result, Posted):
            return _Result("sent", posted=result)
        error = f"Slack: {name_of(channel)} {result.problem}."
        log.warning("An alert was not sent. %s", error)
        return _Result("refused" if result.fault == "message" else "waiting", error)

    def _post(
        self, endpoint: Endpoint, channel: Channel, alert: Alert, title: str, thread: Thread | None
    ) -> Posted | Failure:
        if endpoint.is_bot and not channel.channel:
            return Failure("webhook", "is a bot token, which needs a channel; give `channel` under `alerts`")
        if channel.channel and not endpoint.is_bot:
            return Failure("webhook", "is a webhook, which cannot choose its channel; remove `channel`")
        base_url = self.base_url or environment.base_url()
        if endpoint.is_workflow:
            return slack.post(endpoint, workflow_variables(title, alert, base_url))
        place: dict[str, Any] = {"channel": channel.channel} if channel.channel else {}
        if thread:
            place = {"channel": thread.channel, "thread_ts": thread.ts}
            place["reply_broadcast"] = alert.severity != "info"
        result = slack.post(endpoint, message(title, alert, channel.mention, base_url) | place)
        if isinstance(result, Failure) and result.fault == "message":
            result = slack.post(endpoint, summary(title, alert, channel.mention, base_url) | place)
        return result
