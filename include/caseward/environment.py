"""The environment variables that Caseward reads."""

import os
from collections.abc import Callable
from pathlib import Path

Connections = Callable[[str], str | None]
"""Finds an Airflow connection by its id, and gives it as a URI or as JSON."""


def home() -> Path:
    return Path(os.environ.get("CASEWARD_HOME") or ".caseward").absolute()


def cache() -> Path:
    # Path.expanduser would fail for an account that has no home.
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(folder, "caseward").absolute()


def processes_folder() -> Path:
    return Path(os.environ.get("CASEWARD_PROCESSES") or "include/processes").absolute()


def database_url() -> str | None:
    return os.environ.get("CASEWARD_DATABASE_URL") or None


def api_token() -> str | None:
    return os.environ.get("CASEWARD_API_TOKEN", "").strip() or None


def retrain_queue() -> str | None:
    return os.environ.get("CASEWARD_RETRAIN_QUEUE") or None


def slack_webhook_url() -> str | None:
    return os.environ.get("CASEWARD_SLACK_WEBHOOK_URL") or None


def slack_bot_token() -> str | None:
    return os.environ.get("CASEWARD_SLACK_BOT_TOKEN") or None


def signed_webhook() -> tuple[str | None, str | None]:
    """Its URL and its secret."""
    return os.environ.get("CASEWARD_WEBHOOK_URL"), os.environ.get("CASEWARD_WEBHOOK_SECRET")


def base_url() -> str | None:
    """Where people reach Airflow."""
    return os.environ.get("CASEWARD_BASE_URL") or os.environ.get("AIRFLOW__API__BASE_URL") or None


def airflow_timezone() -> str:
    """The zone in which Airflow reads a cron expression, as far as the environment shows it."""
    name = os.environ.get("AIRFLOW__CORE__DEFAULT_TIMEZONE") or "UTC"
    return "UTC" if name.lower() in ("utc", "system") else name


def connection(name: str) -> str | None:
    """An Airflow connection, as Airflow itself reads one from the environment."""
    return os.environ.get(f"AIRFLOW_CONN_{name.upper()}") or None
