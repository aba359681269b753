"""The DAG files and the plugin that come with the package, for an Airflow that has no copy of them."""

import runpy
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent
CHECK = "caseward_process_files.py"


def shipped_files(folder: str) -> list[Path]:
    """A wheel carries `dags` and `plugins` inside the package; a checkout has them beside `include`."""
    root = PACKAGE if (PACKAGE / "dags").is_dir() else PACKAGE.parents[1]
    return sorted((root / folder).glob("caseward_*.py"))


def run_file(path: Path) -> dict[str, Any]:
    return runpy.run_path(str(path), run_name=f"caseward.{path.parent.name}.{path.stem}")


def add_dags() -> None:
    """Gives the calling DAG file the DAGs of every sound process."""
    for path in shipped_files("dags"):
        if path.name != CHECK:
            run_file(path)


def check_process_files() -> None:
    """Raises for broken process files. Airflow stops the DAGs of a file with an error: call it in another."""
    [path] = [path for path in shipped_files("dags") if path.name == CHECK]
    run_file(path)
