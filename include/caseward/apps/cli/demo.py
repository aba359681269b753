"""`caseward demo`, which `make demo` runs."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from caseward import environment
from caseward.apps.cli.common import open_store
from caseward.apps.cli.output import shown
from caseward.errors import UserError

say = partial(print, flush=True)


def demo(port: Annotated[int, typer.Option(help="Airflow's port, on loopback.")] = 8080) -> None:
    """Run the processes under a local Airflow until Ctrl-C. The examples get simulated logs."""
    from caseward.apps.demo import story
    from caseward.apps.demo.airflow_client import RunFailed
    from caseward.apps.demo.local_airflow import LocalAirflow
    from caseward.apps.demo.scoring_service import ScoringService
    from caseward.process import load_folder

    if not Path("dags").is_dir():
        raise UserError("there is no folder `dags` here; run the demo from the project's folder")
    folder = environment.processes_folder()
    processes, mistakes = load_folder(folder)
    for mistake in mistakes.values():
        say(f"Left out: {mistake}")

    def prepare_examples() -> None:
        with open_store() as store:
            for process in processes.values():
                if story.prepare(store, process, datetime.now(UTC)):
                    say(f"The data of {process.name} is simulated. The README shows how to use a real log.")

    say("Starting PostgreSQL and Airflow, and giving the examples a few months of history.")
    service = ScoringService()
    airflow = LocalAirflow(
        environment.home(),
        port,
        Path("dags"),
        Path("plugins"),
        {"CASEWARD_PROCESSES": str(folder), "CASEWARD_API_TOKEN": service.token},
        preload=story.PRELOAD,
        meanwhile=prepare_examples,
    )
    with suppress(KeyboardInterrupt), airflow, open_store() as store:
        login = f"Airflow: {airflow.address}  user: {airflow.username}  password: {airflow.password}"
        say(login)
        service.start(airflow)
        for today in [story.Today(airflow.client, store, process) for process in processes.values()]:
            try:
                today.follow(lambda line: say(shown(line)))
            except RunFailed as failure:
                say(failure)
        airflow.client.wait_until(service.is_up, "the scoring service to start")
        say(f"Ask the scoring service:\n    {service.curl(store, processes.values())}")
        say(f"Health, incidents and cases at risk: {airflow.address}/caseward/")
        say(f"{login}\nServing until Ctrl-C, which stops everything.")
        airflow.serve()
