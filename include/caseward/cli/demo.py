"""`caseward demo`, which `make demo` runs."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from caseward import environment
from caseward.cli.common import open_store, shown
from caseward.errors import UserError

say = partial(print, flush=True)


def demo(port: Annotated[int, typer.Option(help="Airflow's port, on loopback.")] = 8080) -> None:
    """Run the processes under a local Airflow until Ctrl-C. The example gets a simulated log."""
    from caseward.demo import story
    from caseward.demo.airflow_client import RunFailed
    from caseward.demo.local_airflow import LocalAirflow
    from caseward.process import load_folder

    if not Path("dags").is_dir():
        raise UserError("there is no folder `dags` here; run the demo from the project's folder")
    folder = environment.processes_folder()
    processes, mistakes = load_folder(folder)
    for mistake in mistakes.values():
        say(f"Left out: {mistake}")

    say("Starting PostgreSQL and Airflow.")
    variables = {"CASEWARD_PROCESSES": str(folder)}
    airflow = LocalAirflow(
        environment.home(), port, Path("dags"), Path("plugins"), variables, preload=story.PRELOAD
    )
    with suppress(KeyboardInterrupt), airflow, open_store() as store:
        login = f"Airflow: {airflow.address}  user: {airflow.username}  password: {airflow.password}"
        say(login)
        for process in processes.values():
            if process.name == story.EXAMPLE:
                say(f"The data of {process.name} is simulated. The README shows how to use a real log.")
                story.prepare(store, process, datetime.now(UTC))
            try:
                story.run_today(airflow.client, store, process, lambda line: say(shown(line)))
            except RunFailed as failure:
                say(failure)
        say(f"{login}\nServing until Ctrl-C, which stops everything.")
        airflow.serve()
