"""Programs that run side by side and end together."""

import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from caseward.errors import UserError

GRACE_SECONDS = 4


class Services:
    """Each runs in a session of its own, by which all its descendants are found, orphans included."""

    def __init__(self, logs: Path, environment: Mapping[str, str]) -> None:
        self._logs = logs
        self._environment = environment
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._guards: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, command: Sequence[str]) -> None:
        with self._log(name).open("w") as log:
            self._running[name] = service = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._environment,
                start_new_session=True,
            )
        # If this process is killed outright, the pipe closes and the guard stops the service.
        self._guards[name] = subprocess.Popen(
            ["/bin/sh", "-c", f"read line; kill -TERM {service.pid}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def run(self, name: str, command: Sequence[str]) -> None:
        """For a program that is meant to end."""
        self.start(name, command)
        if self._running[name].wait():
            raise self._failure(name)
        self._forget(name)

    def check(self) -> None:
        for name, service in self._running.items():
            if service.poll() is not None:
                raise self._failure(name)

    def processes(self) -> list[psutil.Process]:
        sessions = {service.pid for service in self._running.values()}
        found = []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if os.getsid(process.pid) in sessions and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def stop(self) -> None:
        for service in self._running.values():
            service.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        while time.monotonic() < deadline and any(each.poll() is None for each in self._running.values()):
            time.sleep(0.05)
        while left := self.processes():
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(0.05)
        for name in list(self._running):
            self._forget(name)

    def _forget(self, name: str) -> None:
        self._running.pop(name).wait()
        if guard := self._guards.pop(name, None):
            guard.kill()
            guard.communicate()

    def _log(self, name: str) -> Path:
        return self._logs / f"{name}.log"

    def _failure(self, name: str) -> UserError:
        ending = "\n".join(self._log(name).read_text(errors="replace").splitlines()[-15:])
        status = self._running[name].returncode
        return UserError(f"The {name} stopped with status {status}. {self._log(name)} ends:\n{ending}")
