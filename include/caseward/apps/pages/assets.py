"""The style sheet and the scripts. A browser keeps them, since their addresses change with them."""

import hashlib
import re
from functools import cache
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Response

FILES = {
    "pages.css": files("caseward.apps.pages") / "static/pages.css",
    "pages.js": files("caseward.apps.pages") / "static/pages.js",
    "plotly.js": files("plotly") / "package_data/plotly.min.js",
}
router = APIRouter()


@cache
def address_of(name: str) -> str:
    return f"~/{name}?v={hashlib.sha256(FILES[name].read_bytes()).hexdigest()[:12]}"


@cache
def map_style_ids() -> list[str]:
    """Plotly adds a style sheet for its maps, which the policy refuses, unless an element has that id."""
    return re.findall(
        r'if\(!document\.getElementById\("([0-9a-f]{64})"\)\)', FILES["plotly.js"].read_text("utf-8")
    )


# No process has a tilde in its name.
@router.get("/~/{name}")
def asset(name: str) -> Response:
    if (file := FILES.get(name)) is None:
        raise HTTPException(404, "There is no such file.")
    return Response(
        file.read_bytes(),
        media_type="text/css" if name.endswith(".css") else "text/javascript",
        headers={"Cache-Control": "private, max-age=31536000, immutable"},
    )
