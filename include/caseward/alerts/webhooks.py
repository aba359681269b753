"""Finding a channel's webhook or bot token, and keeping it secret."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from caseward import environment
from caseward.errors import Unreachable
from caseward.process.alerts import Channel

SLACK_API = "https://slack.com/api/"


@dataclass(frozen=True)
class Endpoint:
    secret: str = field(repr=False)
    """A webhook's URL, or a bot token."""
    proxy: str | None = field(default=None, repr=False)
    api: str = SLACK_API

    @property
    def is_bot(self) -> bool:
        return self.secret.startswith("xox")

    @property
    def is_workflow(self) -> bool:
        """One of Workflow Builder, which takes only flat variables."""
        return bool(re.match(r"https?://[^/]+/(triggers|workflows)/", self.secret))


DefaultWebhook = Endpoint | str | Unreachable | None
"""It or its URL, or why it could not be looked up, or None if there is none."""


@dataclass(frozen=True)
class Webhooks:
    default: DefaultWebhook = field(repr=False)
    connections: environment.Connections = environment.connection

    def endpoint_of(self, channel: Channel) -> Endpoint | None:
        """Raises Unreachable if the lookup fails, which is not the same as having no webhook."""
        if channel.connection:
            return endpoint_in(self.connections(channel.connection))
        if channel.variable:
            return _endpoint(os.environ.get(channel.variable))
        if isinstance(self.default, Unreachable):
            raise self.default
        default = self.default if isinstance(self.default, Endpoint) else _endpoint(self.default)
        if channel.channel and not (default and default.is_bot):
            return _endpoint(environment.slack_bot_token())
        return default

    def hidden_in(self, text: str, channels: list[Channel]) -> str:
        for channel in channels:
            with suppress(Unreachable):
                secret = (self.endpoint_of(channel) or Endpoint("")).secret
                # An HTTP library's error may quote only the path.
                for part in filter(None, (secret, secret.partition("/services/")[2])):
                    text = text.replace(part, "***")
        return re.sub(r"(hooks\.slack\.com/|\bxox[a-z]-)\S+", r"\1***", text)


def name_of(channel: Channel) -> str:
    kind = f"bot token for {channel.channel}" if channel.channel else "webhook"
    if channel.connection:
        return f"the {kind} in the connection {channel.connection}"
    return f"the {kind} in the variable {channel.variable}" if channel.variable else f"the default {kind}"


def endpoint_in(connection: str | None) -> Endpoint | None:
    """Airflow's Slack connections keep a token, a whole URL or only its path in the password."""
    parts = parts_of(connection)
    if not (secret := (parts.get("password") or "").strip()):
        return None
    if "://" not in secret and not secret.startswith("xox"):
        host = (parts.get("host") or "hooks.slack.com/services").rstrip("/")
        start = host if "://" in host else f"{parts.get('schema') or 'https'}://{host}"
        secret = f"{start}/{secret.lstrip('/')}"
    return Endpoint(secret, parts["extra"].get("proxy") or None, parts["extra"].get("base_url") or SLACK_API)


def parts_of(connection: str | None) -> dict[str, Any]:
    """Of a connection as a URI or as JSON. A broken one has none."""
    try:
        if (connection or "").lstrip().startswith("{"):
            parts = json.loads(connection or "")
        else:
            uri = urlsplit(connection or "")
            query = dict(parse_qsl(uri.query))
            parts = {"password": unquote(uri.password or ""), "host": unquote(uri.hostname or "")}
            parts["extra"] = query.get("__extra__", query)
        extra = parts.get("extra") or {}
        return parts | {"extra": dict(json.loads(extra) if isinstance(extra, str) else extra)}
    except (ValueError, TypeError):
        return {}


def _endpoint(secret: str | None) -> Endpoint | None:
    return Endpoint(secret.strip()) if secret and secret.strip() else None
