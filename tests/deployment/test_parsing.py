import select
import shutil
import socket
import sys

import pytest

from tests.deployment.conftest import ROOT
from tests.deployment.homes import add_process, parse, run

pytestmark = pytest.mark.slow

HEAVY = {
    "great_expectations",
    "lightgbm",
    "numpy",
    "pandas",
    "pm4py",
    "polars",
    "pyarrow",
    "scipy",
    "sklearn",
}


def test_fifty_processes_parse_without_a_heavy_library_or_a_database(tmp_path):
    for folder in ("dags", "plugins"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    questions = [{"duration": {"over": "5d"}}, {"rule": 'G("a" -> F("b"))'}, {"remaining_time": {}}]
    for number in range(49):
        add_process(tmp_path, f"p{number}", predict=questions[number % 3], schedule=f"{number} 3 * * *")
    add_process(tmp_path, "p49", update={"queue": "large"})

    with socket.create_server(("127.0.0.1", 0)) as database:
        url = f"postgresql://nobody@127.0.0.1:{database.getsockname()[1]}/none?connect_timeout=2"
        names = ("CASEWARD_DATABASE_URL", "AIRFLOW_CONN_CASEWARD_DB", "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN")
        found = parse(sys.executable, tmp_path, **dict.fromkeys(names, url))
        knocks, _, _ = select.select([database], [], [], 0)

    assert knocks == []
    assert HEAVY & set(found["modules"]) == set()
    assert (found["errors"], found["plugin_errors"]) == ({}, [])
    queues = found["queues"]
    assert {f"caseward_p{number}_{kind}" for number in range(50) for kind in ("daily", "retrain")} <= set(
        queues
    )
    assert {name: queues[name] for name in queues if queues[name] != ["default"]} == {
        "caseward_p49_retrain": ["large"]
    }


def test_help_imports_no_heavy_library():
    show_help = "from caseward.apps.cli.app import app; app(['--help'], standalone_mode=False)"
    modules = run(sys.executable, "-c", f"import sys; {show_help}; print(*sys.modules)").splitlines()[-1]
    assert (HEAVY | {"airflow", "pydantic"}) & set(modules.split()) == set()


@pytest.mark.parametrize(
    "worker",
    [
        {"AIRFLOW__CORE__EXECUTOR": "CeleryExecutor"},
        {"AIRFLOW__CORE__EXECUTOR": "LocalExecutor", "AIRFLOW_IS_K8S_EXECUTOR_POD": "True"},
    ],
)
def test_distributed_workers_do_not_start_an_embedded_database_each(tmp_path, worker):
    script = "from caseward.apps.airflow.tasks import task_store\nwith task_store(): pass"
    variables = {"AIRFLOW_HOME": str(tmp_path), **worker}
    with pytest.raises(AssertionError, match=r"AirflowFailException: .*add the connection caseward_db"):
        run(sys.executable, "-c", script, cwd=tmp_path, **variables)
    assert not (tmp_path / ".caseward").exists()
