"""The application: every route behind the login, the headers, and errors as pages."""

from collections.abc import Awaitable, Callable
from urllib.parse import quote, urlencode, urlsplit, urlunsplit

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException

from caseward.apps.pages import actions, assets, case_views, incident_views, views
from caseward.apps.pages.host import Host
from caseward.apps.pages.visit import airflow_of, logged_in, page, root_of
from caseward.errors import Unreachable, UserError

# Plotly fills an empty <style> element by script, and this is the hash of nothing.
EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {EMPTY_STYLE}; img-src data:; "
        "form-action 'self'; frame-ancestors 'self'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
ROUTERS = [module.router for module in (assets, views, incident_views, case_views, actions)]
TITLES = {401: "Your login has lapsed", 403: "Not allowed", 404: "Not found"}


def create_app(host: Host) -> FastAPI:
    app = FastAPI(openapi_url=None, dependencies=[Depends(logged_in)])
    app.state.host = host
    for router in ROUTERS:
        app.include_router(router)
    app.middleware("http")(_add_headers)
    for kind in (HTTPException, RequestValidationError, UserError):
        app.add_exception_handler(kind, _explain)
    return app


async def _add_headers(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await answer(request)
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=401) if request.method == "GET":
            wanted = quote(request.scope["path"]) + (f"?{request.url.query}" if request.url.query else "")
            login = f"{airflow_of(request)}/api/v2/auth/login?{urlencode({'next': wanted})}"
            return RedirectResponse(login, 303)
        case HTTPException():
            status, title, text = error.status_code, TITLES.get(error.status_code, "Refused"), error.detail
        case RequestValidationError():
            problems = (f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
            status, title, text = 400, "This request cannot be read", " ".join(problems)
        case Unreachable():
            status, title, text = 503, "The database does not answer", str(error)
        case _:
            title = "This cannot be shown" if request.method == "GET" else "Nothing was changed"
            status, text = 409, str(error)
    back = _page_of_the_form(request)
    return page(request, "error", status, title=title, text=text, back=back, lapsed=status == 401)


def _page_of_the_form(request: Request) -> str | None:
    """Where a refused action came from. Without a session, that page leads through the login."""
    came_from = urlsplit(request.headers.get("referer", ""))
    if request.method == "GET" or not came_from.path.startswith(f"{root_of(request)}/"):
        return None
    return urlunsplit(("", "", came_from.path, came_from.query, ""))
