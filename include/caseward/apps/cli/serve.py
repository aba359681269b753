"""`caseward serve`: the scoring service."""

import logging
import socket
from contextlib import closing
from typing import Annotated

import typer

from caseward import environment
from caseward.apps.cli.output import note
from caseward.errors import UserError


def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on. It speaks plain HTTP.")] = "127.0.0.1",
) -> None:
    """Score cases and take in events over HTTP, for the processes in CASEWARD_PROCESSES."""
    if not (token := environment.api_token()):
        raise UserError("set CASEWARD_API_TOKEN to a long random secret, such as from `openssl rand -hex 32`")
    if not (folder := environment.processes_folder()).is_dir():
        raise UserError(f"{folder} is not a folder; set CASEWARD_PROCESSES to the one with the process files")

    import uvicorn

    from caseward.apps.service.app import create_app
    from caseward.apps.service.backend import Backend

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    with closing(Backend(folder)) as backend:
        backend.with_store(lambda store: None)  # A wrong database URL is told now, and not to a caller.
        # An access log would keep case ids, out of the reach of `caseward forget`.
        config = uvicorn.Config(create_app(backend, token), access_log=False, log_level="warning")
        with _listening(host, port) as listener:
            note(f"Serving {', '.join(backend.scorers()) or 'no process yet'} at http://{host}:{port}")
            uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise UserError(f"{host}:{port} cannot be used ({error.strerror}); give another --port") from None
    # Without uvloop nothing else sets this, and each answer on a kept connection would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
