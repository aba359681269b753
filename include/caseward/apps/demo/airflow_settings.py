"""How the local Airflow is configured: private, quiet, and quick on a small machine."""

import base64
import json
import os
import secrets
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

HOST = "127.0.0.1"
FIXED = {
    "API__HOST": HOST,
    # That page loads its scripts from another site.
    "API__ENABLE_SWAGGER_UI": "False",
    "CORE__EXECUTOR": "LocalExecutor",
    "CORE__LOAD_EXAMPLES": "False",
    # Every slot is a process that is forked at the start.
    "CORE__PARALLELISM": "4",
    # From Python 3.14 on, a slot would otherwise start afresh, and each task would import everything again.
    **({"CORE__MP_START_METHOD": "fork"} if sys.platform == "linux" else {}),
    "CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
    # The default asks DNS, which takes seconds on a laptop.
    "CORE__HOSTNAME_CALLABLE": "socket.gethostname",
    "DAG_PROCESSOR__PARSING_PROCESSES": "1",
    "DAG_PROCESSOR__REFRESH_INTERVAL": "30",
    "LOGGING__COLORED_CONSOLE_LOG": "False",
    "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.5",
    # A busy machine must not fail a task.
    "CORE__DAGBAG_IMPORT_TIMEOUT": "120",
    "DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": "150",
    "WORKERS__EXECUTION_API_TIMEOUT": "30",
}
NO_TELEMETRY = {"GX_ANALYTICS_ENABLED": "false", "DO_NOT_TRACK": "1"}
# Meant for another Airflow, or for another database and beyond what a SQLAlchemy URL can overrule.
NOT_INHERITED = ("AIRFLOW__", "AIRFLOW_CONFIG", "PGHOSTADDR", "PGREQUIREPEER")


def inherited_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
    # Tasks call the API server over HTTP, which must not go through a proxy.
    direct = ",".join(filter(None, [HOST, kept.get("no_proxy") or kept.get("NO_PROXY")]))
    return kept | NO_TELEMETRY | {"no_proxy": direct, "NO_PROXY": direct}


def airflow_variables(folder: Path, particular: Mapping[str, str]) -> dict[str, str]:
    keys = kept_secrets(folder / "fernet.json", ["CORE__FERNET_KEY"], lambda: _key(32))
    keys |= kept_secrets(folder / "keys.json", ["API__SECRET_KEY", "API_AUTH__JWT_SECRET"], lambda: _key(64))
    settings = {**FIXED, **keys, **particular}
    return {"AIRFLOW_HOME": str(folder)} | {f"AIRFLOW__{name}": value for name, value in settings.items()}


def kept_secrets(file: Path, names: Iterable[str], generate: Callable[[], str]) -> dict[str, str]:
    """All that the file holds, after adding those that are missing. Only its owner may read it."""
    kept = {name: generate() for name in names} | (json.loads(file.read_text()) if file.exists() else {})
    draft = file.with_suffix(".draft")
    draft.touch(mode=0o600)
    draft.write_text(json.dumps(kept, indent=2))
    draft.replace(file)
    return kept


def _key(size: int) -> str:
    return base64.urlsafe_b64encode(secrets.token_bytes(size)).decode()
