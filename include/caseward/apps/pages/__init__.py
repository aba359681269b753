"""The pages inside Airflow. Every Airflow process imports this file, so it loads nothing."""

import asyncio
from functools import cache
from typing import Any
from urllib.parse import quote

PREFIX = "/caseward"


class PagesOnDemand:
    """An ASGI application that builds the pages at their first request."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # In a thread, because the same server answers the running tasks.
        app = await asyncio.to_thread(_pages)
        await app(scope, receive, send)


class FinalSlash:
    """Middleware that redirects the bare prefix, which Airflow's catch-all route would take."""

    def __init__(self, app: Any) -> None:
        self.app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        answer = self.app
        if scope["type"] == "http" and scope["path"].removeprefix(scope.get("root_path", "")) == PREFIX:
            from starlette.responses import RedirectResponse

            answer = RedirectResponse(f".{PREFIX}/")
        await answer(scope, receive, send)


@cache
def _pages() -> Any:
    from caseward.apps.pages.app import create_app
    from caseward.apps.pages.in_airflow import AirflowHost

    return create_app(AirflowHost())


def icon(colour: str) -> str:
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" stroke="{colour}" '
        'stroke-width="2" stroke-linecap="round" stroke-linejoin="round">'
        '<path d="M12 2 4 5v7c0 5 4 8 8 10 4-2 8-5 8-10V5z"/><path d="M7.5 12h2L11 9l2 6 1.5-3h2"/></svg>'
    )
    return f"data:image/svg+xml,{quote(drawing)}"
