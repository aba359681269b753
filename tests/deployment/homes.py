"""Airflow homes with process files, parsed in a fresh Python."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from tests.builders import settings_with


def run(*command, cwd=None, **variables):
    """Its standard output. It inherits none of Airflow's or Caseward's settings."""
    ours = ("AIRFLOW", "CASEWARD", "PYTHON", "GIT_DIR", "GIT_INDEX", "GIT_WORK")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    done = subprocess.run(command, cwd=cwd, env=kept | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def add_process(home, name, **changes):
    folder = home / "include/processes"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(settings_with(name=name, **changes)))


def parse(python, home, **variables):
    variables |= {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
    output = run(python, "-P", Path(__file__).with_name("parse_report.py"), cwd=home, **variables)
    return json.loads(output.splitlines()[-1])
