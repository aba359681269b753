"""What the pages need from the server that they are part of."""

from typing import Protocol

from fastapi import Request

from caseward.db.connection import Store
from caseward.process import Process


class User(Protocol):
    def get_id(self) -> str: ...

    def get_name(self) -> str: ...


class Host(Protocol):
    secret: str
    """Signs the forms. Every copy of the server has the same."""

    async def user(self, request: Request) -> User | None:
        """None without a valid session."""

    def may_read(self, user: User, process_name: str) -> bool: ...

    def may_change(self, user: User, process_name: str) -> bool: ...

    def open_store(self) -> Store: ...

    def send_alerts(self, process: Process) -> None: ...
