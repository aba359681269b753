"""A day's run and a retraining by Python, by the CLI and by a DAG; then the other commands."""

import argparse
import socket
import sys
import uuid
from datetime import datetime
from functools import partial
from pathlib import Path

from workplace import (
    CASEWARD,
    ROOT,
    Cost,
    Workplace,
    end_of,
    print_heading,
    print_row,
    scratch_cluster,
    write_steady_log,
)

DAYS, SIZES = 350, {"small": 30, "large": 320}
"""The sizes are new cases a day."""
LATER_DAYS = 6
PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1], parse_dates=['time'])"


class Python:
    """The steps, in a program that has imported them."""

    def day(self, place: Workplace, as_of: str) -> None:
        from caseward.db.connection import Store
        from caseward.engine.day import run_day
        from caseward.events.sources import ingest
        from caseward.process import load_process

        process, time = load_process(place.file), datetime.fromisoformat(as_of)
        with Store(place.url) as store:
            ingest(store, process, time)
            run_day(store, process, time)

    def retraining(self, place: Workplace) -> None:
        from caseward.db.connection import Store
        from caseward.engine.day import retrain
        from caseward.engine.decision import request_by_hand
        from caseward.process import load_process

        process = load_process(place.file)
        with Store(place.url) as store:
            retrain(store, process, request_by_hand(store, process, str(uuid.uuid4()), "benchmark"))


class CLI:
    def day(self, place: Workplace, as_of: str) -> None:
        place.caseward("run", "--as-of", as_of)

    def retraining(self, place: Workplace) -> None:
        place.caseward("retrain")


class DAG:
    """From the request to the end of the run, under a scheduler like that of `caseward demo`."""

    def __init__(self, place: Workplace) -> None:
        from caseward.apps.demo.local_airflow import LocalAirflow
        from caseward.apps.demo.story import PRELOAD

        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        folders = ROOT / "dags", ROOT / "plugins"
        self.airflow = LocalAirflow(place.cluster.home, port, *folders, place.variables, preload=PRELOAD)

    def day(self, place: Workplace, as_of: str) -> None:
        self._run("caseward_steady_daily", as_of=as_of)

    def retraining(self, place: Workplace) -> None:
        self._run("caseward_steady_retrain")

    def _run(self, dag: str, **conf: str) -> None:
        client = self.airflow.client
        client.wait_for_dag(dag)
        client.unpause(dag)
        client.wait_for_run(dag, client.trigger(dag, conf))


def time_commands(size: str, place: Workplace, log: Path) -> None:
    print_heading(f"Commands, {size}", Cost.HEADINGS)
    print_row("Baseline: `pandas.read_csv`", place.cost(sys.executable, "-c", PANDAS, log))
    print_row(
        "`init`", place.cost(CASEWARD, "init", log, "--out", place.cluster.home / "proposed" / f"{size}.yaml")
    )
    print_row("`check`", place.caseward("check", log))
    print_row("`drift`", place.cost(CASEWARD, "drift", log, "--process", place.file))
    for command in (["models"], ["accuracy"], ["forget", "T0"]):
        print_row(f"`{command[0]}`", place.caseward(*command))


def time_interface(size: str, place: Workplace, interface: Python | CLI | DAG, day: int) -> None:
    """Of two days, the second counts: the first pays for imports, and for watching a new model."""
    for number in (day, day + 1):
        place.deliver(place.folder / f"steady-{number}.csv")
        daily = place.seconds(partial(interface.day, place, end_of(number)))
    retraining = place.seconds(partial(interface.retraining, place))
    print_row(f"{type(interface).__name__}, {size}", *(f"{each:.2f}" for each in (*daily, *retraining)))


def main(sizes: list[str]) -> None:
    with scratch_cluster() as cluster:
        places = {size: Workplace(cluster, size, schedule=None) for size in sizes}
        # All that reports memory comes first, while this process is still small.
        for size, place in places.items():
            log = place.folder / "steady.csv"
            place.deliver(write_steady_log(log, DAYS + LATER_DAYS, SIZES[size], "--apart", LATER_DAYS))
            CLI().day(place, end_of(DAYS))
            time_commands(size, place, log)
        print_heading("Interface", "Day, wall s", "Day, CPU s", "Retraining, wall s", "Retraining, CPU s")
        for size, place in places.items():
            time_interface(size, place, Python(), DAYS + 1)
            time_interface(size, place, CLI(), DAYS + 3)
            with (dag := DAG(place)).airflow:
                time_interface(size, place, dag, DAYS + 5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SIZES)
    only = parser.parse_args().only
    main([only] if only else list(SIZES))
