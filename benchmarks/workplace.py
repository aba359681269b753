"""A process with a database of its own, and what a command costs there. It imports nothing heavy,
because a child's peak memory starts at its parent's."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import psycopg2
import yaml

from caseward.db.connection import Store
from caseward.db.embedded import Cluster

ROOT = Path(__file__).parents[1]
CASEWARD = Path(sys.executable).with_name("caseward")
FIRST_DAY = datetime(2014, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    """Of the command and of PostgreSQL."""
    megabytes: float
    """The command's peak, and that of PostgreSQL's processes apart from their shared buffers."""

    HEADINGS = "Wall s | CPU s | Peak MB"

    def __str__(self) -> str:
        return f"{self.wall:.2f} | {self.cpu:.2f} | {self.megabytes:,.0f}"


class Workplace:
    def __init__(self, cluster: Cluster, database: str, example: str = "steady", **changes: Any) -> None:
        self.cluster, self.url, self.folder = cluster, cluster.url(database), cluster.home / database
        self.inbox, self.file = self.folder / "inbox", self.folder / f"{example}.yaml"
        self.inbox.mkdir(parents=True)
        settings = yaml.safe_load((ROOT / "tests" / "processes" / self.file.name).read_text())
        given = {key: each for key, each in (settings | changes).items() if each}
        self.file.write_text(yaml.safe_dump(given))
        self.variables = {"CASEWARD_DATABASE_URL": self.url, "CASEWARD_PROCESSES": str(self.folder)}
        with Store(self.url):
            pass

    def deliver(self, log: Path) -> Path:
        return Path(shutil.copy(log, self.inbox))

    def caseward(self, command: str, *arguments: object) -> Cost:
        return self.cost(CASEWARD, command, self.file, *arguments)

    def cost(self, *command: object) -> Cost:
        server, server_peak = self._server(), 0
        began, server_before = time.monotonic(), _cpu_seconds(server)
        inherited = {name: value for name, value in os.environ.items() if "SLACK" not in name}
        child = subprocess.Popen(
            list(map(str, command)), env=inherited | self.variables, stdout=subprocess.DEVNULL
        )
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            server_peak = max(server_peak, _private_bytes(server))
            time.sleep(0.1)
        wall, (_, child.returncode, used) = time.monotonic() - began, ended
        if child.returncode:
            raise SystemExit(f"failed: {command}")
        cpu = used.ru_utime + used.ru_stime + _cpu_seconds(server) - server_before
        return Cost(wall, cpu, (used.ru_maxrss * 1024 + server_peak) / 1e6)

    def seconds(self, work: Callable[[], object]) -> tuple[float, float]:
        """Wall time, and the CPU time of this process, of all that it has started, and of PostgreSQL."""
        families = psutil.Process(), self._server()
        before, began = sum(map(_cpu_seconds, families)), time.monotonic()
        work()
        return time.monotonic() - began, sum(map(_cpu_seconds, families)) - before

    def value(self, sql: str) -> Any:
        with Store(self.url) as store, store.reading(self.file.stem) as tx:
            return tx.value(sql)

    def execute(self, *statements: str) -> None:
        with closing(psycopg2.connect(self.url)) as connection:
            connection.autocommit = True
            for statement in statements:
                connection.cursor().execute(statement)

    def _server(self) -> psutil.Process:
        return psutil.Process(int((self.cluster.data / "postmaster.pid").read_text().split()[0]))


@contextmanager
def scratch_cluster() -> Iterator[Cluster]:
    with TemporaryDirectory() as home:
        cluster = Cluster(Path(home))
        try:
            yield cluster
        finally:
            cluster.stop()


def write_steady_log(path: Path, days: int, per_day: int, *options: object) -> Path:
    arguments = [path, "--days", days, "--per-day", per_day, *options]
    subprocess.run([sys.executable, ROOT / "benchmarks" / "steady_log.py", *map(str, arguments)], check=True)
    return path


def end_of(day: int) -> str:
    """Of a steady log's first so many days."""
    return (FIRST_DAY + timedelta(days=day)).isoformat()


def print_heading(*columns: str) -> None:
    heading = " | ".join(columns)
    print(f"\n| {heading} |\n|---|{'--:|' * heading.count('|')}", flush=True)


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _cpu_seconds(parent: psutil.Process) -> float:
    seconds = 0.0
    for process in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds


def _private_bytes(server: psutil.Process) -> int:
    total = 0
    for process in server.children():
        with suppress(psutil.NoSuchProcess):
            total += (memory := process.memory_info()).rss - memory.shared
    return total
