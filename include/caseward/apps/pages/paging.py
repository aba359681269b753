"""A long list, a page at a time."""

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Query

PAGE = 50
PageNumber = Annotated[int, Query(ge=1, le=10**9)]


@dataclass(frozen=True)
class Paging:
    number: int
    total: int
    query: dict[str, Any]
    """What else the address says."""

    @property
    def first(self) -> int:
        return (self.number - 1) * PAGE + 1

    @property
    def last(self) -> int:
        return min(self.number * PAGE, self.total)

    def link(self, **changes: Any) -> str:
        return f"?{urlencode(self.query | changes)}"
