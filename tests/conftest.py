import functools
import gc
import importlib
import os
import sys
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import typer.main
from hypothesis import HealthCheck, settings
from xdist.scheduler import LoadFileScheduling

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# The workers already fill the cores, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Typer would build the whole table of commands for each of the thousands that the tests type.
typer.main.get_command = functools.cache(typer.main.get_command)
RUN_WEEKS = {"backtest", "engine", "mishaps", "monitoring", "pages", "scenarios", "service"}
"""Where a test with a store takes a process through weeks of runs."""
SHARE_A_SETUP = {"tests/dags", "tests/docs", "tests/pages", "tests/service"}
"""Their files use one Airflow or one prepared store, which a second worker would have to make again."""


def unit_of(nodeid):
    """The file or folder that one worker runs whole."""
    file = nodeid.partition("::")[0]
    folder = file.rpartition("/")[0]
    return folder if folder in SHARE_A_SETUP else file


class Scheduling(LoadFileScheduling):
    def _split_scope(self, nodeid):
        return unit_of(nodeid)


def pytest_xdist_make_scheduler(config, log):
    return Scheduling(config, log)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in RUN_WEEKS and "cluster" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
    # The quick files come last, so that the workers end together.
    slow = {unit_of(item.nodeid) for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: unit_of(item.nodeid) not in slow)
    # The collector would search the libraries' modules again and again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def public_logs():
    if not os.environ.get("CASEWARD_LOGS"):
        pytest.skip("CASEWARD_LOGS does not name the folder of public logs")
    return Path(os.environ["CASEWARD_LOGS"]).absolute()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    from caseward.db.embedded import Cluster

    cluster = Cluster(tmp_path_factory.mktemp("cluster"), durable=False)
    cluster.start()
    yield cluster
    cluster.stop()


@pytest.fixture
def database_url(cluster):
    """A fresh, empty database."""
    with copy_of(cluster, "template1") as url:
        yield url


@pytest.fixture(scope="session")
def migrated(cluster):
    """The name of a database with the schema and no data. Cloning it is quicker than migrating."""
    from caseward.db.connection import Store

    with Store(cluster.url("migrated")):
        return "migrated"


@contextmanager
def copy_of(cluster, template):
    import psycopg2

    name = f"test_{uuid.uuid4().hex}"
    with closing(psycopg2.connect(cluster.url("postgres"))) as connection:
        connection.autocommit = True
        # Twice as quick as the way that is the default from PostgreSQL 15 on.
        strategy = "STRATEGY FILE_COPY" if connection.server_version >= 150_000 else ""
        connection.cursor().execute(f"CREATE DATABASE {name} TEMPLATE {template} {strategy}")
        yield cluster.url(name)
        connection.cursor().execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def slack():
    from tests.slack_stand_in import SlackStandIn

    with SlackStandIn() as stand_in:
        yield stand_in


@pytest.fixture
def desk(tmp_path, cluster, migrated, slack):
    from tests.desk import Desk

    with copy_of(cluster, migrated) as url:
        desk = Desk(tmp_path / "desk", url, slack.url)
        with desk.store:
            yield desk


@pytest.fixture
def caseward(desk, monkeypatch, capsys):
    """The command line, on the desk's process."""
    from tests.command_line import CommandLine
    from tests.desk import LEARNING

    monkeypatch.setenv("CASEWARD_DATABASE_URL", desk.url)
    monkeypatch.setenv("CASEWARD_PROCESSES", str(desk.folder))
    monkeypatch.setenv("CASEWARD_SLACK_WEBHOOK_URL", desk.webhook_url)
    desk.configure(**LEARNING)
    return CommandLine("tickets", monkeypatch, capsys)


@pytest.fixture
def own_code(monkeypatch):
    """Writes a module of the team's. The next test knows nothing of it."""
    monkeypatch.setattr("caseward.user_code._folders", set())
    monkeypatch.setattr("caseward.user_code._named", set())
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = set()

    def write(folder, name, source):
        (folder / f"{name}.py").write_text(source)
        names.add(name)
        sys.modules.pop(name, None)
        importlib.invalidate_caches()

    yield write
    for name in names:
        sys.modules.pop(name, None)
