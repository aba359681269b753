"""Caseward outside its checkout, in a second virtual environment."""

import json
import os
import shutil
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.builders import day
from tests.deployment.conftest import ROOT
from tests.deployment.homes import add_process, parse, run
from tests.desk import LEARNING, tickets

pytestmark = pytest.mark.slow

UV = Path(sys.executable).with_name("uv")
LOG = "include/processes/inbox/log.csv"
FOLDERS = {"include/caseward": "caseward", "dags": "caseward/dags", "plugins": "caseward/plugins"}


class Elsewhere:
    def __init__(self, folder):
        self.source, self.venv = folder / "source", folder / "venv"
        self.python, self.caseward = self.venv / "bin/python", self.venv / "bin/caseward"
        for name in FOLDERS:
            shutil.copytree(ROOT / name, self.source / name, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("pyproject.toml", "README.md", ".gitignore"):
            shutil.copy(ROOT / name, self.source)
        run(UV, "build", "--python", sys.executable, "--out-dir", folder, self.source)
        [self.wheel] = folder.glob("*.whl")
        run(UV, "venv", "--python", sys.executable, self.venv)

    def install(self, *requirements):
        """In place of any Caseward that is there."""
        run(UV, "pip", "uninstall", "--python", self.python, "caseward")
        run(UV, "pip", "install", "--python", self.python, "-c", ROOT / "requirements.txt", *requirements)
        self._borrow_bytecode()

    def _borrow_bytecode(self):
        """Compiling the libraries again takes longer than the tests. Python ignores what does not match."""
        ours, [theirs] = Path(sysconfig.get_path("purelib")), self.venv.glob("lib/*/site-packages")
        for folder, subfolders, _ in os.walk(theirs):
            compiled = ours / Path(folder).relative_to(theirs) / "__pycache__"
            if "__pycache__" not in subfolders and compiled.is_dir():
                shutil.copytree(compiled, Path(folder, "__pycache__"), copy_function=shutil.copyfile)

    def git_url(self):
        if not shutil.which("git"):
            pytest.skip("git is not installed")
        git = ["git", "-C", self.source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"]):
            run(*git, *command)
        return f"git+{self.source.as_uri()}"


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    return Elsewhere(tmp_path_factory.mktemp("elsewhere"))


@pytest.fixture
def home(tmp_path):
    (tmp_path / "dags").mkdir()
    add_process(tmp_path, "tickets", **LEARNING)
    add_process(tmp_path, "broken", updat={})
    (tmp_path / LOG).parent.mkdir()
    tickets(days=30).to_csv(tmp_path / LOG, index=False)
    return tmp_path


def assert_complete(found, check_file):
    assert {"caseward_tickets_daily", "caseward_tickets_retrain"} <= set(found["queues"])
    assert list(found["errors"]) == [check_file]
    assert "did you mean 'update'?" in found["errors"][check_file]
    assert found["plugin_errors"] == []
    assert [len(names) for names in found["plugins"]] == [len(list(ROOT.glob("plugins/*.py")))] * 2


def test_the_wheel_carries_every_file(elsewhere):
    expected = {
        f"{inside}/{path.relative_to(elsewhere.source / folder)}"
        for folder, inside in FOLDERS.items()
        for path in (elsewhere.source / folder).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(elsewhere.wheel) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_run_and_backtest_need_neither_the_checkout_nor_airflow(elsewhere, origin, home, database_url):
    elsewhere.install(elsewhere.wheel if origin == "wheel" else elsewhere.git_url())
    log = home / LOG

    def caseward(*arguments):
        return json.loads(
            run(elsewhere.caseward, *arguments, "--json", cwd=home, CASEWARD_DATABASE_URL=database_url)
        )

    assert caseward("run", "tickets", "--as-of", day(20).isoformat())["deployed"] == 1
    options = ["--train", "150", "--step", "100", "--strategy", "cumulative", "--report", "report.html"]
    assert caseward("backtest", "tickets", log, *options)["strategies"]["cumulative"]["auc"] > 0.9
    assert "cumulative" in (home / "report.html").read_text()


@pytest.mark.parametrize("plugin_also_copied", [False, True])
def test_it_joins_an_existing_airflow(elsewhere, home, plugin_also_copied):
    elsewhere.install(f"{elsewhere.wheel}[airflow]")
    if plugin_also_copied:
        shutil.copytree(ROOT / "plugins", home / "plugins")
    run(elsewhere.caseward, "add-to-airflow", home / "dags")
    found = parse(elsewhere.python, home)
    assert_complete(found, "caseward_mistakes.py")
    assert Path(found["package"]).is_relative_to(elsewhere.venv)


def test_the_folders_work_uninstalled_as_in_an_astro_project(elsewhere, home, database_url):
    elsewhere.install("apache-airflow", "-r", ROOT / "requirements-astro.txt")
    shutil.copytree(elsewhere.source, home, dirs_exist_ok=True)
    variables = {"PYTHONPATH": f"{home}:{home}/include", "CASEWARD_DATABASE_URL": database_url}
    found = parse(elsewhere.python, home, **variables)
    assert_complete(found, "caseward_process_files.py")
    assert Path(found["package"]).is_relative_to(home / "include")
    command = ["-m", "caseward", "run", "tickets", "--as-of", day(20).isoformat(), "--json"]
    assert json.loads(run(elsewhere.python, *command, cwd=home, **variables))["deployed"] == 1
