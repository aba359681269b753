"""A real Airflow on this machine, for the demo and the end-to-end tests."""

import errno
import secrets
import signal
import socket
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from importlib import metadata
from pathlib import Path
from typing import NoReturn, Self

import httpx
import psycopg2

from caseward.apps.demo.airflow_client import AirflowClient
from caseward.apps.demo.airflow_settings import HOST, airflow_variables, inherited_environment, kept_secrets
from caseward.apps.demo.services import Services
from caseward.db.embedded import Cluster
from caseward.db.embedded.locks import try_lock
from caseward.errors import UserError

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
FOR_PARSING = ("airflow.providers.standard.decorators.python", "caseward.apps.airflow.tasks")
"""Each task and each look at a DAG file is a fork, which would otherwise import these anew."""


class LocalAirflow:
    """A context manager, for the main thread. Inside it, SIGTERM and SIGHUP act like Ctrl-C.

    `home` is CASEWARD_HOME. `environment` reaches every service and task, and overrules any setting.
    `users` gives further logins a role each: viewer, user, op or admin. The modules in `preload` are
    imported once by the scheduler, from which tasks are forked, instead of once by every task.
    `meanwhile` is called while the services start.
    """

    username = "admin"

    def __init__(
        self,
        home: Path,
        port: int,
        dags_folder: Path,
        plugins_folder: Path,
        environment: Mapping[str, str],
        *,
        users: Mapping[str, str] | None = None,
        preload: Sequence[str] = (),
        meanwhile: Callable[[], None] = lambda: None,
    ) -> None:
        self.home = home.absolute()
        self.folder = self.home / "airflow"
        self.address = f"http://{HOST}:{port}"
        self._port = port
        self._dags_folder = dags_folder.absolute()
        self._plugins_folder = plugins_folder.absolute()
        self._environment = environment
        self._roles = {self.username: "admin", **(users or {})}
        self._preload = preload
        self._meanwhile = meanwhile
        self._passwords_file = self.folder / "passwords.json"
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        # A second Ctrl-C must not leave half of the services running.
        for number in ENDING_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        self._cleanup.close()

    @property
    def password(self) -> str:
        return self.passwords[self.username]

    def client_for(self, username: str) -> AirflowClient:
        """A client that is logged in as this user."""
        client = self._client(username)
        client.log_in()
        return client

    def serve(self) -> NoReturn:
        """Until Ctrl-C, or until a service dies."""
        while True:
            self.services.check()
            time.sleep(1)

    def _start(self) -> None:
        for number in ENDING_SIGNALS:
            self._cleanup.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        version = _airflow_version()
        _check_port(self._port)
        cluster = Cluster(self.home)
        if not cluster.is_running():
            self._cleanup.callback(cluster.stop)
        url = cluster.url("airflow")
        self._claim_folder()
        self.passwords = kept_secrets(self._passwords_file, self._roles, lambda: secrets.token_hex(12))
        self.services = Services(self.folder / "logs", self._variables(url))
        self._cleanup.callback(self.services.stop)

        self._migrate(url, version)
        self.services.start("api-server", _airflow("api-server"))
        for_tasks = (*FOR_PARSING, *self._preload)
        self.services.start("scheduler", _airflow("scheduler", "--skip-serve-logs", preload=for_tasks))
        self.services.start("dag-processor", _airflow("dag-processor", preload=FOR_PARSING))
        self._meanwhile()
        self.client = self._client(self.username)
        self.client.wait_until(self._is_healthy, f"Airflow to start; its logs are in {self.folder / 'logs'}")
        self.client.log_in()
        # Nothing waits for this one, but without it the home page shows a fault.
        self.services.start("triggerer", _airflow("triggerer", "--skip-serve-logs"))

    def _claim_folder(self) -> None:
        self.folder.mkdir(exist_ok=True)
        self.folder.chmod(0o700)
        (self.folder / "logs").mkdir(exist_ok=True)
        if not try_lock(self._cleanup.enter_context((self.folder / "running.lock").open("a"))):
            raise UserError(
                f"Airflow is already running in {self.home}. Stop it, or set another CASEWARD_HOME."
            )

    def _variables(self, url: str) -> dict[str, str]:
        particular = {
            "API__PORT": str(self._port),
            "API__BASE_URL": self.address,
            "CORE__EXECUTION_API_SERVER_URL": f"{self.address}/execution/",
            "CORE__DAGS_FOLDER": str(self._dags_folder),
            "CORE__PLUGINS_FOLDER": str(self._plugins_folder),
            "CORE__SIMPLE_AUTH_MANAGER_USERS": ",".join(map(":".join, self._roles.items())),
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self._passwords_file),
            "DATABASE__SQL_ALCHEMY_CONN": url.replace("postgresql:", "postgresql+psycopg2:", 1),
        }
        ours = airflow_variables(self.folder, particular) | {"CASEWARD_HOME": str(self.home)}
        return {**inherited_environment(), **ours, **self._environment}

    def _migrate(self, url: str, version: str) -> None:
        """Only when Airflow's version is new to the database, since even a check takes seconds."""
        with closing(psycopg2.connect(url)) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute("SELECT obj_description('public'::regnamespace, 'pg_namespace')")
            if cursor.fetchone() != (f"Airflow {version}",):
                self.services.run("migration", _airflow("db", "migrate"))
                cursor.execute("COMMENT ON SCHEMA public IS %s", [f"Airflow {version}"])

    def _client(self, username: str) -> AirflowClient:
        client = AirflowClient(self.address, username, self.passwords[username], self.services.check)
        self._cleanup.callback(client.http.close)
        return client

    def _is_healthy(self) -> bool:
        try:
            health = self.client.request("GET", "/monitor/health")
        except httpx.HTTPError:
            return False
        return all(health[part]["status"] == "healthy" for part in ("scheduler", "dag_processor"))


def _airflow(*arguments: str, preload: Sequence[str] = ()) -> list[str]:
    # Modules are never garbage, yet the collector searches them often as they load, and again at exit.
    lines = ["import atexit, gc", "gc.set_threshold(50_000)", "atexit.register(gc.freeze)"]
    lines += [*(f"import {module}" for module in preload), "from airflow.__main__ import main", "main()"]
    # -P keeps the working directory, with its folders `dags` and `include`, off the import path.
    return [sys.executable, "-P", "-c", "; ".join(lines), *arguments]


def _airflow_version() -> str:
    try:
        return metadata.version("apache-airflow-core")
    except metadata.PackageNotFoundError:
        raise UserError("Airflow is not installed. Run `make install`.") from None


def _check_port(port: int) -> None:
    if not 0 < port < 2**16:
        raise UserError(f"{port} is not a port. Choose one from 1024 to 65535.")
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        reason = "is taken" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise UserError(f"Port {port} {reason}. Choose another, as in `make demo PORT=8090`.") from None
