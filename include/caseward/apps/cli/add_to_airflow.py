"""`caseward add-to-airflow`."""

from pathlib import Path
from typing import Annotated

import typer

from caseward.apps.cli.output import note
from caseward.errors import UserError

# Airflow parses only files that hold the words "airflow" and "dag".
DAG_FILE = '"""{}"""\n\nfrom caseward.shipped import {call}\n\n{call}()\n'
FILES = {
    "caseward_dags.py": DAG_FILE.format("The Airflow DAGs of Caseward's processes.", call="add_dags"),
    "caseward_mistakes.py": DAG_FILE.format(
        "Shows broken process files as Airflow import errors, without stopping any DAG.",
        call="check_process_files",
    ),
}


def add_to_airflow(
    folder: Annotated[Path, typer.Argument(metavar="DAGS_FOLDER", help="Your Airflow's DAG folder.")],
) -> None:
    """Add Caseward's DAGs to an Airflow that you already have."""
    files = {folder / name: text.encode() for name, text in FILES.items()}
    try:
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise UserError(f"{path} exists and holds something else; move it away first")
        for path, content in files.items():
            path.write_bytes(content)
            note(f"Wrote {path}.")
    except OSError as error:
        raise UserError(f"{folder} cannot be written to ({error.strerror}); name the DAG folder") from None
    note("Set CASEWARD_PROCESSES and CASEWARD_DATABASE_URL for all of Airflow's services, and restart them.")
