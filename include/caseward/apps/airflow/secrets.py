"""Looking up an Airflow connection, and telling one that is absent from a lookup that failed.

Airflow says "not found" for both. Taken at its word, a task would go on with another store.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException, AirflowRuntimeError, ErrorType

from caseward.errors import Unreachable, UserError

FIELDS = ("conn_type", "host", "port", "login", "password", "schema", "extra")


def folder() -> Path:
    """What this machine's tasks must know while nothing else can be reached. It holds no secret."""
    return Path(os.path.expanduser(os.environ.get("AIRFLOW_HOME") or "~/airflow"), "caseward")  # noqa: PTH111


def connection(name: str) -> str | None:
    """As JSON, or None if there is no such connection. Raises Unreachable if the lookup fails."""
    try:
        found = _look_up(name)
    except Exception as error:  # A backend may raise anything, and its message may quote the secret.
        cause = error.error.error.value if isinstance(error, AirflowRuntimeError) else type(error).__name__
        raise Unreachable(
            f"the lookup of the connection {name} failed ({cause}); check Airflow's secrets backends"
        ) from None

    # The API server hides its own faults from a task, so only memory shows that a connection should be there.
    seen = folder() / f"{name}.seen"
    if found:
        with suppress(OSError):
            seen.parent.mkdir(parents=True, exist_ok=True)
            seen.touch()
        return json.dumps({field: getattr(found, field) for field in FIELDS})
    if os.path.exists(seen):  # noqa: PTH110 (Path.exists raises for a folder that may not be read)
        raise Unreachable(
            f"Airflow no longer finds the connection {name}; check its database and secrets backends or, "
            f"if you removed the connection for good, delete {seen}"
        )
    return None


def missing(message: str) -> UserError:
    """The error for a connection that a task needs. It is worth a retry if the API server was asked."""
    from airflow.sdk.execution_time import task_runner

    return Unreachable(message) if hasattr(task_runner, "SUPERVISOR_COMMS") else UserError(message)


def _look_up(name: str) -> Connection | None:
    with suppress(AirflowNotFoundException):
        return Connection.get(name)
    # Airflow has swallowed any error, so each backend is asked again. One may have recovered since.
    return Connection.get(name) if _some_backend_has(name) else None


def _some_backend_has(name: str) -> bool:
    from airflow.sdk.execution_time.secrets import ExecutionAPISecretsBackend
    from airflow.sdk.execution_time.supervisor import ensure_secrets_backend_loaded

    return any(
        _api_server_has(name)
        if isinstance(backend, ExecutionAPISecretsBackend)
        else backend.get_connection(conn_id=name)
        for backend in ensure_secrets_backend_loaded()
    )


def _api_server_has(name: str) -> bool:
    """Asked directly, since its backend swallows errors too."""
    from airflow.sdk.execution_time.comms import ErrorResponse, GetConnection
    from airflow.sdk.execution_time.task_runner import SUPERVISOR_COMMS

    try:
        answer = SUPERVISOR_COMMS.send(GetConnection(conn_id=name))
    except AirflowRuntimeError as error:
        answer = error.error
    if isinstance(answer, ErrorResponse) and answer.error != ErrorType.CONNECTION_NOT_FOUND:
        raise AirflowRuntimeError(answer)
    return not isinstance(answer, ErrorResponse)
