"""What is shown beside a case's prediction, so that it reaches someone who can act."""

import re

from pydantic import Field, field_validator

from caseward.process.settings import Settings

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


class CaseDetails(Settings):
    team: str | None = None
    """The column that says whose case it is. The digest is split and routed by it."""
    owner: str | None = None
    """The column that names the person in charge."""
    priority: str | None = None
    """The column with the case's priority."""
    link: str | None = Field(None, max_length=500)
    """The case's address in its own system, with `{case}` or any `{column}` in it."""

    @field_validator("link")
    @classmethod
    def _leads_to_one_site(cls, link: str | None) -> str | None:
        if link and not (re.match(r"https?://[^/{}\s]+/", link) and PLACEHOLDER.search(link)):
            raise ValueError("write an address like https://desk.example.com/tickets/{case}")
        return link

    @property
    def columns(self) -> list[str]:
        return [*filter(None, (self.team, self.owner, self.priority)), *PLACEHOLDER.findall(self.link or "")]
