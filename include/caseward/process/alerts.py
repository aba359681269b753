"""Where alerts go, and who is mentioned."""

import re
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from caseward.process.settings import Settings

MENTION = re.compile(r"here|channel|[UWS][A-Z0-9]{8,20}")


class Channel(Settings):
    connection: str | None = None
    """The id of the Airflow connection that holds this channel's webhook."""
    variable: str | None = None
    """The environment variable that holds it. With neither, the default webhook is used."""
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
    """How many cases a digest lists. It counts the rest."""

    def check_suits(self, indicator: str) -> None:
        if indicator == "next_activity":
            raise ValueError("next_activity puts no case at risk; remove alerts.digest")
        if indicator == "remaining_time" and self.above is None:
            raise ValueError("give alerts.digest.above: the remaining days that put a case at risk")
        if indicator != "remaining_time" and (self.above or 0) >= 1:
            raise ValueError("alerts.digest.above is a probability; give one below 1, such as 0.8")


class Alerts(Settings):
    critical: Channel = Channel()
    """The channel for alerts that need someone now."""
    warning: Channel = Channel()
    """The channel for alerts that need someone today."""
    info: Channel = Channel()
    """The channel for news, such as a deployment."""
    digest: Digest | None = None
    """Tell the process owner which cases became at risk. `true` takes the defaults."""

    @field_validator("digest", mode="before")
    @classmethod
    def _on_or_off(cls, given: Any) -> Any:
        # YAML reads a bare `digest:` as null.
        if given is False:
            return None
        return {} if given is True or given is None else given
