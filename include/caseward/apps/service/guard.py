"""What a request must pass before its body is parsed: the token, and the limit on its size."""

import hmac
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from caseward.apps.service.refusals import refusal
from caseward.apps.service.schemas import MOST_BYTES

OPEN_TO_ALL = ("/health", "/openapi.json")
TOO_LARGE = f"the request is larger than {MOST_BYTES:,} bytes, the limit; send fewer events at a time"


@dataclass
class Guard:
    app: ASGIApp
    token: str = field(repr=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_TO_ALL:
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        scheme, _, given = headers.get("authorization", "").encode("latin-1").partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(given.strip(), self.token.encode()):
            cause = "send `Authorization: Bearer` with the value of CASEWARD_API_TOKEN"
            return await refusal(401, [("Authorization", cause)])(scope, receive, send)
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return await refusal(413, [(None, TOO_LARGE)])(scope, receive, send)
        size = 0

        async def counted() -> Message:
            """A chunked body states no length."""
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MOST_BYTES:
                raise HTTPException(413, TOO_LARGE)
            return message

        return await self.app(scope, counted, send)
