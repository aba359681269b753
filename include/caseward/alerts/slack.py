"""Posting a message to Slack, through a webhook or with a bot token."""

import json
import logging
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from time import sleep
from typing import Any, Literal

from slack_sdk.errors import SlackRequestError
from slack_sdk.webhook import WebhookClient, WebhookResponse

from caseward.alerts.webhooks import Endpoint

ATTEMPTS, TIMEOUT, LONGEST_WAIT = 3, 10, 60
MESSAGE_AT_FAULT = (400, 413)
MESSAGE_ERRORS = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text")
PASSING_ERRORS = ("ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable")
NO_WEBHOOK = "is not a Slack webhook's URL; copy it from Slack again"

# The client's own log could quote the URL, which is a secret.
SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


@dataclass(frozen=True)
class Failure:
    fault: Literal["outage", "webhook", "message"]
    problem: str
    """Follows the webhook's name in a sentence, and never holds its URL."""
    retry_after: int | None = None


@dataclass(frozen=True)
class Posted:
    """Where the message is. Only a bot is told."""

    channel: str | None = None
    ts: str | None = None


def post(endpoint: Endpoint, message: dict[str, Any]) -> Posted | Failure:
    return with_retries(lambda: _post_once(endpoint, message))


def with_retries(attempt: Callable[[], Posted | Failure]) -> Posted | Failure:
    result = attempt()
    for retry in range(ATTEMPTS - 1):
        if not isinstance(result, Failure) or result.fault != "outage":
            break
        wait = 2**retry if result.retry_after is None else result.retry_after
        if wait > LONGEST_WAIT:
            break
        sleep(wait)
        result = attempt()
    return result


def outage(answer: str, headers: Mapping[str, Any]) -> Failure:
    wait = {name.lower(): value for name, value in headers.items()}.get("retry-after", "")
    seconds = int(wait) if re.fullmatch(r" *[0-9]{1,9} *", wait) else None
    return Failure("outage", f"is unavailable ({answer})", seconds)


def is_outage(status: int) -> bool:
    return status in (408, 429) or status >= 500


def _post_once(endpoint: Endpoint, message: dict[str, Any]) -> Posted | Failure:
    url, headers = endpoint.secret, {}
    if endpoint.is_bot:
        url, headers = f"{endpoint.api.rstrip('/')}/chat.postMessage", {"Authorization": f"Bearer {url}"}
    # The client's own retries skip most 5xx, and wait for as long as they are told.
    client = WebhookClient(url, timeout=TIMEOUT, proxy=endpoint.proxy, logger=SILENT, retry_handlers=[])
    try:
        return _result_of(client.send_dict(message, headers), endpoint)
    except (ValueError, LookupError, SlackRequestError):
        return Failure("webhook", NO_WEBHOOK)
    except (OSError, HTTPException) as error:
        return Failure("outage", f"could not be reached ({type(error).__name__})")


def _result_of(response: WebhookResponse, endpoint: Endpoint) -> Posted | Failure:
    """An incoming webhook answers with a word, and the Web API and a workflow with JSON."""
    status, word = response.status_code, response.body.strip()
    fields = {"ok": word == "ok", "error": word}
    with suppress(ValueError, TypeError):
        fields = {**json.loads(word)}
    if status == 200 and fields.get("ok") is True:
        return Posted(*(str(fields[key]) for key in ("channel", "ts") if key in fields))
    code = str(fields.get("error") or "")
    code = code if re.fullmatch(r"[a-z_]{1,50}", code) and code not in endpoint.secret else ""
    answer = f"{status} {code}".strip()
    if is_outage(status) or code in PASSING_ERRORS:
        return outage(answer, response.headers)
    if code in MESSAGE_ERRORS or (status in MESSAGE_AT_FAULT and code != "invalid_token"):
        return Failure("message", f"refused the message ({answer})")
    if endpoint.is_bot:
        return Failure(
            "webhook", f"was refused ({answer}); check the token, and invite its app to the channel"
        )
    if status == 200 and not code:  # A wrong address can lead to a server that takes anything.
        return Failure("webhook", NO_WEBHOOK)
    return Failure("webhook", f"is revoked or its channel is closed ({answer}); replace it")
