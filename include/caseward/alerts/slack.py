"""Sending an alert through a Slack webhook."""

import logging
from http.client import HTTPException
from typing import Any

from slack_sdk.errors import SlackRequestError
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler, ServerErrorRetryHandler
from slack_sdk.webhook import WebhookClient

from caseward.alerts.alert import Alert

HEADER_LIMIT, SECTION_LIMIT, BLOCK_LIMIT = 150, 3000, 50

# The client's own log could quote the URL, which is a secret.
SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


def send(webhook_url: str, process: str, alert: Alert) -> str | None:
    """None once Slack has taken the message, else what went wrong."""
    retries = [RateLimitErrorRetryHandler(2), ServerErrorRetryHandler(2)]
    client = WebhookClient(webhook_url, timeout=10, logger=SILENT, retry_handlers=retries)
    try:
        response = client.send_dict(message(process, alert))
    except (OSError, ValueError, HTTPException, SlackRequestError) as error:
        return f"Slack could not be reached ({type(error).__name__})"
    return None if response.status_code == 200 else f"Slack answered {response.status_code}"


def message(process: str, alert: Alert) -> dict[str, Any]:
    title = f"{process}: {alert.title}"
    sections = [{"type": "section", "text": _plain(text, SECTION_LIMIT)} for text in alert.details if text]
    footer = f"{alert.severity} · as of {alert.as_of:%Y-%m-%d %H:%M} UTC"
    return {
        "text": title[:HEADER_LIMIT].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
        "blocks": [
            {"type": "header", "text": _plain(title, HEADER_LIMIT)},
            *sections[: BLOCK_LIMIT - 2],
            {"type": "context", "elements": [_plain(footer, SECTION_LIMIT)]},
        ],
    }


def _plain(text: str, limit: int) -> dict[str, Any]:
    """Slack interprets nothing in plain text: no mention, link or markup."""
    return {
        "type": "plain_text",
        "emoji": False,
        "text": text if len(text) <= limit else text[: limit - 1] + "…",
    }
