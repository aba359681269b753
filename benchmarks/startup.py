"""What starting costs: `caseward --help`, and parsing the DAG files beyond importing Airflow."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROCESSES = 50
ROUNDS = 3
# As in Airflow, each file is parsed in a fork of a process that has imported Airflow and nothing of ours.
PARSE = """
import gc, os, sys, time
from airflow.dag_processing.dagbag import DagBag
import airflow.providers.standard.decorators.python
from airflow.sdk import dag, task
DagBag(sys.argv[1])
gc.freeze()
print("importing Airflow", time.process_time(), flush=True)
for file in sys.argv[2:]:
    if os.fork() == 0:
        bag = DagBag(file)
        assert not bag.import_errors, bag.import_errors
        print(f"{os.path.basename(file)}, {len(bag.dags)} DAGs", time.process_time(), flush=True)
        os._exit(0)
    assert os.wait()[1] == 0
"""


def cpu_seconds(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def parse_seconds(home: Path) -> dict[str, float]:
    variables = {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__LOGGING__LOGGING_LEVEL": "ERROR",
        "CASEWARD_PROCESSES": str(home / "processes"),
    }
    command = [sys.executable, "-P", "-c", PARSE, home / "dags", *sorted(ROOT.glob("dags/*.py"))]
    done = subprocess.run(command, env=os.environ | variables, check=True, stdout=subprocess.PIPE, text=True)
    return {name: float(time) for name, time in (line.rsplit(" ", 1) for line in done.stdout.splitlines())}


def furnish(home: Path) -> None:
    """Copies of the example process, and an empty DAG folder."""
    (home / "dags").mkdir()
    (home / "processes").mkdir()
    for file in ROOT.glob("include/processes/service_desk.*"):
        for name in (f"desk_{number}" for number in range(PROCESSES)):
            copy = home / "processes" / file.name.replace("service_desk", name)
            copy.write_text(file.read_text().replace("service_desk", name))


def main() -> None:
    print(f"CPU seconds, the least of {ROUNDS} rounds")
    caseward = Path(sys.executable).with_name("caseward")
    for name, command in {
        "python": [sys.executable, "-c", ""],
        "caseward --help": [caseward, "--help"],
    }.items():
        print(f"{name:45}{min(cpu_seconds(*command) for _ in range(ROUNDS)):6.2f}")

    with tempfile.TemporaryDirectory() as home:
        furnish(Path(home))
        rounds = [parse_seconds(Path(home)) for _ in range(ROUNDS)]
    least = {name: min(each[name] for each in rounds) for name in rounds[0]}
    least[f"all DAG files, {PROCESSES} processes"] = sum(least.values()) - least["importing Airflow"]
    for name, seconds in least.items():
        print(f"{name:45}{seconds:6.2f}")


if __name__ == "__main__":
    main()
