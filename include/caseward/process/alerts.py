"""Where alerts go, and who is mentioned."""

import re
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from caseward.process.settings import Settings

CHANNEL = r"^#?[^ /:<>#]+$"
MENTION = re.compile(r"here|channel|[UWS][A-Z0-9]{8,20}")


class Channel(Settings):
    connection: str | None = None
    """The id of the Airflow connection that holds this channel's webhook, or a bot token."""
    variable: str | None = None
    """The environment variable that holds it. With neither, the default one is used."""
    channel: str | None = Field(None, pattern=CHANNEL)
    """For a bot token: a channel's name or id, such as `"#ml-on-call"`."""
    mention: tuple[str, ...] = Field((), max_length=20)
    """Who is notified: ids of members (`U…`, `W…`) or of user groups (`S…`), `here` or `channel`."""

    @field_validator("connection", "variable")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[\w.-]{1,200}", name, re.ASCII):
            raise ValueError("give only its name, such as SLACK_ON_CALL; a webhook's URL is a secret")
        return name

    @field_validator("mention", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("mention")
    @classmethod
    def _slack_knows_them(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(dict.fromkeys(name.removeprefix("@") for name in given))
        if not all(map(MENTION.fullmatch, names)):
            raise ValueError(
                "a webhook cannot mention by name; give here, channel, "
                "or the id of a member or a user group, such as U012AB3CD or S012AB3CD"
            )
        return names

    @model_validator(mode="after")
    def _has_one_webhook(self) -> Self:
        if self.connection and self.variable:
            raise ValueError("connection and variable are both given; keep one")
        return self


class Digest(Channel):
    above: float | None = Field(None, ge=0)
    """At risk is above this probability or, for `remaining_time`, these days. Without it: a predicted yes."""
    cases: int = Field(10, ge=1, le=20)
    """How many cases one message lists. A longer list takes several."""
    teams: dict[str, Channel] = {}  # noqa: RUF012
    """A channel for each value of `case_details.team`. The other teams' cases go to the digest's own."""

    def check_suits(self, indicator: str) -> None:
        if indicator == "next_activity":
            raise ValueError("next_activity puts no case at risk; remove alerts.digest")
        if indicator == "remaining_time" and self.above is None:
            raise ValueError("give alerts.digest.above: the remaining days that put a case at risk")
        if indicator != "remaining_time" and (self.above or 0) >= 1:
            raise ValueError("alerts.digest.above is a probability; give one below 1, such as 0.8")


class Webhook(Settings):
    connection: str | None = Field(None, pattern=r"^[A-Za-z0-9_.-]+$")
    """Its host is the URL, and its password the secret. Without it: `CASEWARD_WEBHOOK_URL` and `_SECRET`."""


class Alerts(Settings):
    channel: str | None = Field(None, pattern=CHANNEL)
    """With a bot token: the channel of all that names no channel and no webhook of its own."""
    critical: Channel = Channel()
    """The channel for alerts that need someone now."""
    warning: Channel = Channel()
    """The channel for alerts that need someone today."""
    info: Channel = Channel()
    """The channel for news, such as a deployment."""
    digest: Digest | None = None
    """Tell the process owner which cases became at risk. `true` takes the defaults."""
    webhook: Webhook | None = None
    """Also send each alert as signed JSON to another system. `true` takes the defaults."""

    def channel_of(self, severity: str) -> Channel:
        return self._filled(getattr(self, severity))

    def channel_of_team(self, team: str | None) -> Channel:
        teams = {name.casefold(): each for name, each in (self.digest or Digest()).teams.items()}
        shared: Channel = self.digest or self.info
        if (own := teams.get((team or "").casefold())) is None:
            return self._filled(shared)
        if own.connection or own.variable:
            return self._filled(own)
        # One that only names a channel posts with the digest's token. One that only mentions stays there.
        keeps = shared if shared.channel or not own.channel else Channel()
        return self._filled(keeps.model_copy(update=own.model_dump(exclude_defaults=True)))

    @property
    def channels(self) -> list[Channel]:
        teams = [None, *(self.digest.teams if self.digest else ())]
        return [*map(self.channel_of, ("critical", "warning", "info")), *map(self.channel_of_team, teams)]

    def _filled(self, channel: Channel) -> Channel:
        is_named = channel.channel or channel.connection or channel.variable
        return channel if is_named else channel.model_copy(update={"channel": self.channel})

    @field_validator("digest", "webhook", mode="before")
    @classmethod
    def _on_or_off(cls, given: Any) -> Any:
        # YAML reads a bare `digest:` as null.
        if given is False:
            return None
        return {} if given is True or given is None else given
