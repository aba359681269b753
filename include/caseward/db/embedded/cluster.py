"""The life of the cluster: create, start, stop."""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg2
from psycopg2 import sql

from caseward.db.embedded import address
from caseward.db.embedded.accounts import account_for
from caseward.db.embedded.binaries import find_program
from caseward.db.embedded.locks import exclusively, is_locked, try_lock
from caseward.errors import UserError

# Long enough to replay a full write-ahead log after a crash.
PATIENCE_SECONDS = 300
SETTINGS = {
    "listen_addresses": "",
    "port": str(address.PORT),
    "unix_socket_directories": ".",
    "unix_socket_permissions": "0700",
    # By default a user's own tables would land in the schema that has the role's name, which is ours.
    "search_path": "public",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "shared_buffers": "256MB",
    "work_mem": "32MB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "2GB",
    "max_connections": "200",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "random_page_cost": "1.1",
    "jit": "off",
    # Parallel queries need more of /dev/shm than a container has.
    "max_parallel_workers_per_gather": "0",
    "log_checkpoints": "off",
    # A failed statement may hold a whole batch of events.
    "log_min_error_statement": "panic",
}


class Cluster:
    """A PostgreSQL cluster under `home`. It has no TCP port, and its socket is in a private folder."""

    def __init__(self, home: Path, *, durable: bool = True) -> None:
        self.home = home
        self.durable = durable
        self.folder = home.resolve() / "postgres"
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        # Every process of the server inherits this lock: unlike a process id, it cannot be stale or reused.
        self._alive = self.folder / "alive.lock"

    def start(self) -> None:
        with self._control():
            self._start()

    def url(self, database: str = "caseward") -> str:
        """Starts the cluster and creates the database if need be."""
        with self._control():
            self._start()
            with closing(psycopg2.connect(self._url("postgres"))) as connection:
                connection.autocommit = True
                cursor = connection.cursor()
                cursor.execute("SELECT FROM pg_database WHERE datname = %s", [database])
                if not cursor.rowcount:
                    cursor.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(database)))
            return self._url(database)

    def is_running(self) -> bool:
        if not self.folder.exists():
            return False
        with self._control():
            return is_locked(self._alive) and self._is_listening()

    def stop(self) -> None:
        if not self.folder.exists():
            return
        with self._control():
            for _ in self._patiently("stop"):
                if not is_locked(self._alive):
                    break
                if self._status() in ("starting", "ready") and self._is_listening():
                    os.kill(int(self._pid_file()[0]), signal.SIGINT)
            address.remove_link(self.data)

    @contextmanager
    def _control(self) -> Iterator[None]:
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise UserError(
                f"{self.folder} cannot be created ({error.strerror}). Set CASEWARD_HOME to a folder of yours."
            ) from None
        if self.folder.stat().st_uid != os.geteuid():
            raise UserError(
                f"{self.folder} belongs to another user. Run as that user, or set another CASEWARD_HOME."
            )
        # This mode is all that keeps other users out, and a copied home may have lost it.
        self.folder.chmod(0o700)
        with exclusively(self.folder / "control.lock"):
            yield

    def _start(self) -> None:
        launched = False
        for _ in self._patiently("start"):
            with self._alive.open("a") as alive:
                if try_lock(alive):
                    if launched:
                        raise self._failure("did not start")
                    self._launch(alive.fileno())
                    launched = True
                elif self._status() == "ready" and self._is_listening():
                    return

    def _launch(self, alive: int) -> None:
        if not self.data.exists():
            self._create()
        major = int((self.data / "PG_VERSION").read_text())
        postgres = find_program("postgres", major)
        account = account_for(postgres, self.folder)
        # No process of the server is left, but the ids in these files may now be another program's.
        for leftover in ("postmaster.pid", f"{address.SOCKET}.lock"):
            (self.data / leftover).unlink(missing_ok=True)
        account.take_over(self.data)
        self.data.chmod(0o700)
        settings = SETTINGS | {"fsync": "on" if self.durable else "off"}
        options = [f"--{name}={value}" for name, value in settings.items()]
        with self.log.open("a") as log:
            # The shell exits at once, so that the server is no child of the process that started it.
            subprocess.run(
                ["/bin/sh", "-c", '"$@" &', "sh", *account.launcher, postgres, "-D", self.data, *options],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[alive],
                cwd="/",
                env=_environment(),
                start_new_session=True,
                check=True,
            )

    def _create(self) -> None:
        """In a draft that is renamed at the end, so that an interruption leaves no half of a cluster."""
        initdb = find_program("postgres").resolve().with_name("initdb")
        account = account_for(initdb, self.folder)
        for abandoned in self.folder.glob("draft-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = self.folder / f"draft-{os.getpid()}"
        draft.mkdir(mode=0o700)
        account.take_over(draft)
        options = [f"--username={address.USER}", "--encoding=UTF8", "--locale=C"]
        options += ["--auth-local=trust", "--auth-host=reject", *([] if self.durable else ["--no-sync"])]
        with self.log.open("a") as log:
            finished = subprocess.run(
                [*account.launcher, initdb, "-D", draft, *options],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                cwd="/",
                env=_environment(),
            )
        if finished.returncode:
            raise self._failure("could not be created")
        draft.rename(self.data)

    def _url(self, database: str) -> str:
        return address.url_of(address.socket_folder(self.data), database)

    def _is_listening(self) -> bool:
        with socket.socket(socket.AF_UNIX) as client:
            return client.connect_ex(str(address.socket_folder(self.data) / address.SOCKET)) == 0

    def _pid_file(self) -> list[bytes]:
        try:
            return (self.data / "postmaster.pid").read_bytes().splitlines()
        except FileNotFoundError:
            return []

    def _status(self) -> str:
        """The eighth line of the server's pid file, which is what pg_ctl waits on."""
        lines = self._pid_file()
        return lines[-1].decode().strip() if len(lines) >= 8 else ""

    def _patiently(self, action: str) -> Iterator[None]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            yield
            time.sleep(0.02)
        raise self._failure(f"did not {action} within {PATIENCE_SECONDS} seconds")

    def _failure(self, what: str) -> UserError:
        ending = "\n".join(self.log.read_text(errors="replace").splitlines()[-8:])
        return UserError(f"The embedded PostgreSQL {what}. {self.log} ends:\n{ending}")


def _environment() -> dict[str, str]:
    """None of the user's PG variables, locale or secrets."""
    kept = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    return kept | {"LC_ALL": "C", "TZ": "UTC"}
