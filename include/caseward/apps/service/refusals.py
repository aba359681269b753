"""Every failure is answered in one form: the field, if there is one, and the cause."""

import logging
from collections.abc import Iterable

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from caseward.db.tables import UNSTORABLE
from caseward.errors import Unreachable, UserError
from caseward.events.sent import BadEvents

MOST_PROBLEMS = 20

log = logging.getLogger(__name__)


def refusal(status: int, problems: Iterable[tuple[str | None, str]]) -> JSONResponse:
    detail = [{"field": field and _text(field), "cause": _text(cause)} for field, cause in problems]
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status)
    return JSONResponse({"detail": detail[:MOST_PROBLEMS]}, status, headers)


def _text(quoting_the_request: str) -> str:
    return UNSTORABLE.sub("\ufffd", quoting_the_request[:1000])


def answer_failures(app: FastAPI) -> None:
    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        problems = []
        for each in error.errors():
            field = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in each["loc"][1:])
            if each["type"] == "json_invalid" or not field:
                problems.append(("body", 'send JSON like {"events": [...]}, as application/json'))
            else:
                problems.append((field.removeprefix("."), each["msg"].removeprefix("Value error, ")))
        return refusal(422, problems)

    @app.exception_handler(BadEvents)
    def bad_events(request: Request, error: BadEvents) -> JSONResponse:
        causes = error.causes.items()
        return refusal(422, (("events" if at is None else f"events[{at}]", cause) for at, cause in causes))

    @app.exception_handler(HTTPException)
    def plain(request: Request, error: HTTPException) -> JSONResponse:
        return refusal(error.status_code, [(None, error.detail)])

    @app.exception_handler(UserError)
    def not_the_callers_fault(request: Request, error: UserError) -> JSONResponse:
        log.error("%s", error)
        if isinstance(error, Unreachable):
            return refusal(503, [(None, "the database did not answer; send the request again")])
        return refusal(500, [(None, str(error))])
