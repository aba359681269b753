"""Posting a message to a Slack webhook."""

import logging
import re
from dataclasses import dataclass
from http.client import HTTPException
from time import sleep
from typing import Any, Literal

from slack_sdk.errors import SlackRequestError
from slack_sdk.webhook import WebhookClient, WebhookResponse

ATTEMPTS, TIMEOUT, LONGEST_WAIT = 3, 10, 60
MESSAGE_AT_FAULT = (400, 413)
NO_WEBHOOK = "is not a Slack webhook's URL; copy it from Slack again"

# The client's own log could quote the URL, which is a secret.
SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


@dataclass(frozen=True)
class Failure:
    fault: Literal["outage", "webhook", "message"]
    problem: str
    """Follows the webhook's name in a sentence, and never holds its URL."""
    retry_after: int | None = None


def post(url: str, message: dict[str, Any]) -> Failure | None:
    """None once Slack has taken the message."""
    failure = _post_once(url, message)
    for retry in range(ATTEMPTS - 1):
        if not failure or failure.fault != "outage":
            break
        wait = 2**retry if failure.retry_after is None else failure.retry_after
        if wait > LONGEST_WAIT:
            break
        sleep(wait)
        failure = _post_once(url, message)
    return failure


def _post_once(url: str, message: dict[str, Any]) -> Failure | None:
    # The client's own retries skip most 5xx, and wait for as long as they are told.
    client = WebhookClient(url, timeout=TIMEOUT, logger=SILENT, retry_handlers=[])
    try:
        return _failure_in(client.send_dict(message), url)
    except (ValueError, LookupError, SlackRequestError):
        return Failure("webhook", NO_WEBHOOK)
    except (OSError, HTTPException) as error:
        return Failure("outage", f"could not be reached ({type(error).__name__})")


def _failure_in(response: WebhookResponse, url: str) -> Failure | None:
    status, body = response.status_code, response.body.strip()
    if status == 200:
        # A wrong address can lead to a web page, which takes no message.
        return Failure("webhook", NO_WEBHOOK) if body.startswith("<") else None
    is_error_code = re.fullmatch(r"[a-z_]{1,50}", body) and body not in url
    answer = f"{status} {body}" if is_error_code else str(status)
    if status in (408, 429) or status >= 500:
        wait = {name.lower(): value for name, value in response.headers.items()}.get("retry-after", "")
        seconds = int(wait) if re.fullmatch(r" *[0-9]{1,9} *", wait) else None
        return Failure("outage", f"is unavailable ({answer})", seconds)
    if status in MESSAGE_AT_FAULT and body != "invalid_token":
        return Failure("message", f"refused the message ({answer})")
    return Failure("webhook", f"is revoked or its channel is closed ({answer}); replace it")
