"""Every alert as signed JSON, for another system. The signature is that of the Standard Webhooks 1.0."""

import base64
import hmac
import logging
import time
from dataclasses import asdict
from functools import partial

import requests
from pydantic_core import to_json

from caseward import environment
from caseward.alerts import outbox
from caseward.alerts.alert import DIGEST
from caseward.alerts.digest import cases_of
from caseward.alerts.outbox import Waiting
from caseward.alerts.slack import TIMEOUT, Failure, Posted, is_outage, outage, with_retries
from caseward.alerts.threads import incident_of
from caseward.alerts.webhooks import parts_of
from caseward.db.connection import Store, Transaction
from caseward.environment import Connections
from caseward.errors import Unreachable
from caseward.process import Process
from caseward.process.alerts import Webhook

WEBHOOK_AT_FAULT = (401, 404, 405, 407, 410)
"""Any alert would get these. A 403 may be a firewall's answer to one alert's text."""
MOST_REFUSALS = 10
"""After so many, only new alerts are tried. A wrong secret must not cost each run all alerts ever raised."""

log = logging.getLogger(__name__)


def forward_alerts(store: Store, process: Process, connections: Connections) -> None:
    """In their order, whatever Slack does. What fails is sent again by the next run.

    While the webhook is down, the later alerts wait too. They pass one that it has refused.
    """
    alert_id, refusals = 0, 0
    while True:
        with store.beside(process.name) as tx:
            if process.alerts.webhook is None:
                return outbox.forward_none(tx)
            if not (waiting := outbox.claim_unforwarded(tx, alert_id, untried=refusals >= MOST_REFUSALS)):
                return None
            alert_id = waiting.id
            result = _forward(tx, process.alerts.webhook, connections, waiting)
            error = f"The signed webhook {result.problem}." if isinstance(result, Failure) else None
            outbox.record_forwarding(tx, waiting.id, error)
        if isinstance(result, Failure):
            log.warning("An alert was not forwarded. %s", error)
            if result.fault != "message":
                return None
            refusals += 1


def _forward(
    tx: Transaction, webhook: Webhook, connections: Connections, waiting: Waiting
) -> Posted | Failure:
    url, secret, proxy = *environment.signed_webhook(), None
    if webhook.connection:
        try:
            parts = parts_of(connections(webhook.connection))
        except Unreachable as fault:
            return Failure("outage", f"is not known, as {fault}")
        url, secret, proxy = parts.get("host"), parts.get("password"), parts.get("extra", {}).get("proxy")
    if not (url and secret):
        return Failure("webhook", "has no URL or no secret; set both")
    alert = waiting.alert
    data = {name: value for name, value in asdict(alert).items() if not name.endswith(("key", "_id"))} | {
        "process": tx.state.name,
        "target": next((each.name for each in tx.targets if each.id == alert.target_id), None),
        "incident": incident_of(alert),
        "cases": cases_of(tx, alert) if alert.kind == DIGEST else [],
    }
    body = to_json({"type": f"caseward.{alert.kind}", "timestamp": alert.as_of, "data": data})
    return with_retries(partial(_post, url, secret, proxy, f"{tx.state.name}_{waiting.id}", body))


def _post(url: str, secret: str, proxy: str | None, message_id: str, body: bytes) -> Posted | Failure:
    now = str(int(time.time()))
    try:
        key = base64.b64decode(secret[6:] + "==") if secret.startswith("whsec_") else secret.encode()
        signature = base64.b64encode(hmac.digest(key, f"{message_id}.{now}.".encode() + body, "sha256"))
        headers = {"webhook-id": message_id, "webhook-timestamp": now, "Content-Type": "application/json"}
        headers["webhook-signature"] = f"v1,{signature.decode()}"
        proxies = dict.fromkeys(("http", "https"), proxy) if proxy else None
        # A redirect would turn the request into a GET without its body, which might well get a 200.
        answer = requests.post(
            url, body, headers=headers, proxies=proxies, timeout=TIMEOUT, allow_redirects=False
        )
    except ValueError:
        return Failure("webhook", "has a malformed URL or secret")
    except OSError as error:
        return Failure("outage", f"could not be reached ({type(error).__name__})")
    if is_outage(answer.status_code):
        return outage(str(answer.status_code), answer.headers)
    if answer.status_code >= 400 and answer.status_code not in WEBHOOK_AT_FAULT:
        return Failure("message", f"refused an alert ({answer.status_code})")
    return Posted() if answer.status_code < 300 else Failure("webhook", f"answered {answer.status_code}")
