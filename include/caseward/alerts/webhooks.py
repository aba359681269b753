"""Finding a channel's webhook, and keeping its URL secret."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from caseward import environment
from caseward.errors import Unreachable
from caseward.process.alerts import Channel

DefaultWebhook = str | Unreachable | None
"""Its URL, or why it could not be looked up, or None if there is none."""


@dataclass(frozen=True)
class Webhooks:
    default: DefaultWebhook = field(repr=False)
    connections: environment.Connections = environment.connection

    def url_of(self, channel: Channel) -> str | None:
        """Raises Unreachable if the lookup fails, which is not the same as having no webhook."""
        if channel.connection:
            url = url_in(self.connections(channel.connection))
        elif channel.variable:
            url = os.environ.get(channel.variable)
        elif isinstance(self.default, Unreachable):
            raise self.default
        else:
            url = self.default
        return (url or "").strip() or None

    def hidden_in(self, text: str, channels: list[Channel]) -> str:
        for channel in channels:
            with suppress(Unreachable):
                url = self.url_of(channel) or ""
                # An HTTP library's error may quote only the path.
                for secret in filter(None, (url, url.partition("/services/")[2])):
                    text = text.replace(secret, "***")
        return re.sub(r"(hooks\.slack\.com/)\S+", r"\1***", text)


def name_of(channel: Channel) -> str:
    if channel.connection:
        return f"the webhook in the connection {channel.connection}"
    return f"the webhook in the variable {channel.variable}" if channel.variable else "the default webhook"


def url_in(connection: str | None) -> str | None:
    """Airflow's Slack connections keep either the whole URL or only its path in the password."""
    if not connection:
        return None
    try:
        if connection.lstrip().startswith("{"):
            parts = json.loads(connection)
        else:
            uri = urlsplit(connection)
            parts = {"password": unquote(uri.password or ""), "host": unquote(uri.hostname or "")}
    except ValueError:
        return None
    secret = parts.get("password")
    if not secret or "://" in secret:
        return secret or None
    host = (parts.get("host") or "hooks.slack.com/services").rstrip("/")
    start = host if "://" in host else f"{parts.get('schema') or 'https'}://{host}"
    return f"{start}/{secret.lstrip('/')}"
