"""The service's latency beside a plain one, and its intake, on 5 million events with the fullest ensemble."""

import argparse
import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import yaml
from workplace import CASEWARD, ROOT, end_of, print_heading, print_row, write_steady_log

from caseward.db.connection import Store
from caseward.db.embedded import Cluster
from caseward.engine.day import retrain
from caseward.engine.decision import request_by_hand
from caseward.events.sources import ingest
from caseward.feed.clock import update_cases
from caseward.models import registry
from caseward.models.deployments import promote
from caseward.process import Process, load_process

PER_DAY, WARM_UP = 320, 50
FULLEST = 9
"""With the default `update.decay`, an older member weighs too little to be kept."""
TOKEN = secrets.token_hex(16)


def prepared(home: Path, url: str, days: int) -> Process:
    """The default window and model, retrained every ten days until the ensemble is full."""
    settings = yaml.safe_load((ROOT / "tests/processes/steady.yaml").read_text())
    (home / "inbox").mkdir(exist_ok=True)
    (home / "steady.yaml").write_text(yaml.safe_dump(settings | {"update": {"threshold": 0}}))
    process = load_process(home / "steady.yaml")
    with Store(url) as store:
        with store.reading(process.name, process.target) as tx:
            if (live := registry.live_version(tx)) and len(live.members) == FULLEST:
                return process
        write_steady_log(home / "inbox/steady.csv", days, PER_DAY)
        times = [datetime.fromisoformat(end_of(days - 10 * back)) for back in reversed(range(FULLEST))]
        ingest(store, process, times[0])
        for at in times:
            update_cases(store, process, at)
            retrain(store, process, request_by_hand(store, process, at.isoformat(), "benchmark"))
            promote(store, process, "benchmark")
        with store.changing(process.name) as tx:
            tx.execute("ANALYZE")
    return process


class Server:
    """A service on one connection, and the CPU time that it and PostgreSQL have used."""

    def __init__(self, program: subprocess.Popen, port: int, cluster: Cluster) -> None:
        self.connection, self.program = HTTPConnection("127.0.0.1", port), psutil.Process(program.pid)
        self.postgres = psutil.Process(int((cluster.data / "postmaster.pid").read_text().split()[0]))

    def post(self, path: str, body: dict) -> float:
        """The seconds until the whole answer is there."""
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        content, began = json.dumps(body).encode(), time.perf_counter()
        self.connection.request("POST", f"/v1/processes/steady/{path}", content, headers)
        answer = self.connection.getresponse()
        text, seconds = answer.read(), time.perf_counter() - began
        assert answer.status == 200 and json.loads(text)["predictions"][0]["prediction"] is not None, text
        return seconds

    def cpu_seconds(self) -> float:
        return sum(
            sum(each.cpu_times()[:4]) for each in (self.program, self.postgres, *self.postgres.children())
        )


@contextmanager
def serving(cluster: Cluster, *command: object) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = {"CASEWARD_DATABASE_URL": cluster.url(), "CASEWARD_PROCESSES": str(cluster.home)}
    variables |= {"CASEWARD_API_TOKEN": TOKEN, "OMP_NUM_THREADS": "1"}
    with subprocess.Popen([*map(str, command), "--port", str(port)], env=os.environ | variables) as program:
        try:
            while program.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield Server(program, port, cluster)
        finally:
            program.terminate()


def changes(url: str, at: str) -> list[dict[str, str]]:
    """A new event for each open case whose outcome is not yet certain."""
    with Store(url) as store, store.reading("steady") as tx:
        print(f"{tx.value('SELECT count(*) FROM events'):,} stored events", file=sys.stderr)
        cases = tx.column(
            "SELECT case_id FROM report_open_cases WHERE NOT certain AND started_at > as_of - interval '40d' "
            "ORDER BY md5(case_id)"
        )
    values = {"activity": "Wait", "time": at, "resource": "Value 2", "workgroup": "Value 1"}
    return [{"case": case, **values, "seriousness_2": "Value 1"} for case in cases]


def compare_latency(servers: dict[str, Server], events: list[dict[str, str]], at: str, turn: int) -> None:
    """The services take turns of so many requests, so that a busy machine slows them alike.

    With turns of one, each request finds the processor's caches filled by another program.
    """
    seconds: dict[str, list[float]] = {name: [] for name in servers}
    for first in range(0, len(events), turn):
        if first == WARM_UP:
            before = {name: sum(server.program.cpu_times()[:2]) for name, server in servers.items()}
        for name, server in servers.items():
            asked = ({"events": [event], "as_of": at} for event in events[first : first + turn])
            seconds[name] += [server.post("predict", each) for each in asked]
    print_heading(f"One changed case, in turns of {turn}", "Median ms", "99th percentile ms", "Mean CPU ms")
    for name, server in servers.items():
        measured = np.array(seconds[name][WARM_UP:]) * 1000
        cpu = (sum(server.program.cpu_times()[:2]) - before[name]) * 1000 / len(measured)
        print_row(name, *(f"{each:.1f}" for each in (*np.percentile(measured, [50, 99]), cpu)))


def measure_intake(server: Server, url: str, process: Process, events: list[dict[str, str]]) -> None:
    """Every event is new and of another case, and is stored and scored. The store is left as it was."""
    print_heading("Events in a request", "Events a second", "Events a CPU second, with PostgreSQL")
    for size, requests in ((1, 300), (100, 20), (1000, 5)):
        cpu, seconds = server.cpu_seconds(), 0.0
        for number in range(requests):
            now = datetime.now(UTC).isoformat()
            batch = [
                each | {"case": f"N{size}-{number}-{n}", "time": now} for n, each in enumerate(events[:size])
            ]
            seconds += server.post("events", {"events": batch})
        count = size * requests
        print_row(f"{size:,}", f"{count / seconds:,.0f}", f"{count / (server.cpu_seconds() - cpu):,.0f}")
    with Store(url) as store, store.beside(process.name) as tx:
        tx.execute("TRUNCATE received_events, served_predictions")


def main(home: Path, days: int, requests: int) -> None:
    with ExitStack() as stack:
        cluster = Cluster(home)
        stack.callback(cluster.stop)
        process = prepared(home, cluster.url(), days)
        events, plain = changes(cluster.url(), end_of(days)), ROOT / "benchmarks/plain_service.py"
        commands = {
            f"Caseward, {FULLEST} members, with reasons": [CASEWARD, "serve"],
            f"Plain, {FULLEST} members, no reasons": [sys.executable, plain, "--members", FULLEST],
            "Plain, one model, no reasons": [sys.executable, plain, "--members", 1],
        }
        servers = {name: stack.enter_context(serving(cluster, *each)) for name, each in commands.items()}
        for server in servers.values():
            stack.enter_context(closing(server.connection))
        for turn in (WARM_UP, 1):
            compare_latency(servers, events[: WARM_UP + requests], end_of(days), turn)
        measure_intake(next(iter(servers.values())), cluster.url(), process, events)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=3410, help="of the history")
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="a folder in which the store stays for the next time")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        main(options.keep or Path(scratch), options.days, options.requests)
