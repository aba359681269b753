"""Every command and example in the manual is run here, or is listed in NOT_RUN."""

import os
import re
import runpy
from pathlib import Path

import pytest
import typer

from caseward.apps.cli.app import app
from tests.desk import query
from tests.docs.manual import GUIDE, PAGES, ROOT, blocks, each_page, inline, script

# By how a command begins: the test that covers it, or else why none does.
NOT_RUN = {
    "make demo|caseward demo": "tests/demo/test_demo.py",
    "(export CASEWARD_API_TOKEN=|caseward serve)": "tests/service/test_under_load.py",
    "curl ": "tests/service/test_service.py",
    "make .env|grep AIRFLOW_ADMIN_PASSWORD .env": "tests/deployment/test_compose_file.py",
    "docker-compose config": "tests/deployment/test_compose_file.py",
    r"(git pull && |\(umask 077; )?docker compose": "It needs Docker; test_celery.py runs the services.",
    "airflow celery worker": "tests/deployment/test_celery.py",
    "airflow users create": "It is FAB's own command.",
    "python scripts/sample_log.py": "tests/docs/test_commands.py",
    "pip install|uv build": "tests/deployment/test_installing.py",
    "make docs": "tests/docs/test_reference.py",
    "make (install|test|quick|lint)|pytest tests/": "It is what runs these tests.",
    "make lock": "It rewrites the checkout from the package index.",
    r"make bench|(CASEWARD_LOGS=\S+ )?python benchmarks/|export CASEWARD_LOGS=": "Measuring takes minutes.",
    "uv venv /tmp/evidently": "It installs a rival for a measurement.",
    "python scripts/screenshots.py": "It needs a running demo, and rewrites the manual's pictures.",
}
RUN = r"(CASEWARD_HOME=\w+ )?caseward |python -m caseward |mkdir |cp |psql "

# By how a command begins: a pattern for what it prints.
PRINTS = {
    "caseward init": "Wrote ",
    "caseward check": r"events +[1-9]",
    "caseward backtest .*--policies": "accuracy or drift",
    "caseward backtest .*--report": r"update:\n +strategy: ",
    "caseward drift .*--json": r'"change_points": \[\s+{',
    "caseward drift [^-]*(--process tickets)?$": "Changes found: [1-9]",
    "caseward replay": r"ingested +[1-9]",
    "caseward run": r"scored +\d",
    "caseward status .*--check": "the last run was as of",
    "caseward status": r"model +[1-9]",
    "caseward cases tickets": "REASONS",
    "caseward models": "first",
    "caseward incidents PROCESS": "drift",
    "caseward batches": "held",
    "caseward quarantine .*--export": r"exported +1",
    "caseward release": "released by",
    "caseward forget": r"events +3",
    "caseward retrain": "version 3",
    "caseward rollback": r"model +1",
    "caseward responses list": "waiting",
    "caseward responses reject": "rejected",
    "caseward responses undo": "undone",
    "caseward scenarios rank": "Identified: competitor_campaign",
    "caseward scenarios (check|confirm|reject)": "competitor_campaign",
    "caseward scenarios suggest": "page_visits",
    "psql": r"[1-9] rows?\)",
}
# The prepared store's last run is long past, which this command is there to report.
FAILS = "caseward status PROCESS --check"
FIRST = {"caseward responses undo": "caseward responses approve"}


def is_listed(command):
    return any(re.match(start, command) for start in NOT_RUN)


def is_only_named(text):
    """As in "`caseward forget` also ...", which lacks the arguments of a command that one could type."""
    command, words = typer.main.get_command(app), text.split()[1:]
    while hasattr(command, "commands") and words and words[0] in command.commands:
        command = command.commands[words.pop(0)]
    needs_more = any(each.required for each in command.params)
    return text.startswith("caseward ") and needs_more and (not words or words[0].startswith("-"))


def typed(commands):
    return [command for command in commands if not is_listed(command)]


def run(reader, command):
    assert re.match(RUN, command), f"run `{command}` here, or list it in NOT_RUN"
    status, printed = reader.type(command)
    assert status == (1 if command == FAILS else 0), f"{command}\n{printed}"
    for start, expected in PRINTS.items():
        assert not re.match(start, command) or re.search(expected, printed), f"{command}\n{printed}"


EVERY_COMMAND = [command for page in PAGES for command in script(page) + inline(page)]
SCRIPTS = {page.name: commands for page in PAGES if (commands := typed(script(page)))}
INLINE = sorted({each for page in PAGES for each in typed(inline(page)) if not is_only_named(each)})
PYTHON = {
    "scenarios.md": "competitor_campaign",
    "python.md": r"(?s)SD\d+ .*ensemble +0\.\d.*tickets, version \d.*accuracy 0\.[6-9]",
}


def test_every_command_can_run_or_is_listed():
    assert [command for command in typed(EVERY_COMMAND) if not re.match(RUN, command)] == []


@pytest.mark.parametrize("start", [*NOT_RUN, *PRINTS])
def test_the_tables_hold_nothing_stale(start):
    assert any(re.match(start, command) for command in EVERY_COMMAND)
    assert not NOT_RUN.get(start, "").startswith("tests/") or (ROOT / NOT_RUN[start]).exists()


@pytest.mark.slow
@pytest.mark.parametrize("page", SCRIPTS)
def test_a_pages_commands_run_in_their_order(reader, page, monkeypatch):
    commands = SCRIPTS[page]
    if starts_afresh := commands[0].startswith("caseward init"):
        Path("include/processes/tickets.yaml").unlink()
        monkeypatch.delenv("CASEWARD_DATABASE_URL")
    for command in commands:
        with monkeypatch.context() as patch:
            if command.startswith("CASEWARD_HOME="):
                patch.delenv("CASEWARD_DATABASE_URL")
            run(reader, command)
        for written in re.findall(r"(?:--out|--report|--export|backup|>) (\S+)", command):
            assert Path(written).stat().st_size
    if starts_afresh:
        assert "inbox/tickets/*" in Path("include/processes/tickets.yaml").read_text()
    if "CASEWARD_HOME=restored" in commands[-1]:
        _, before = reader.type("caseward models churn")
        monkeypatch.delenv("CASEWARD_DATABASE_URL")
        monkeypatch.setenv("CASEWARD_HOME", "restored")
        assert reader.type("caseward models churn") == (0, before)


@pytest.mark.slow
@pytest.mark.parametrize("command", INLINE)
def test_a_command_in_a_sentence_or_table_runs(reader, command):
    for start, first in FIRST.items():
        if command.startswith(start):
            run(reader, f"{first} PROCESS")
    run(reader, command)


@each_page
def test_no_python_example_is_left_out(page):
    elsewhere = {
        "extending.md": "test_extending.py",
        "deployment.md": "the test of its DAG file",
        "own-model.md": "tests/deployment/test_own_model.py",
    }
    assert bool(blocks(page, "python")) == (page.name in PYTHON | elsewhere)


@pytest.mark.slow
@pytest.mark.parametrize("page", PYTHON)
def test_python_examples_run(reader, page, capsys):
    exec("".join(blocks(ROOT / "docs" / page, "python")), {})
    assert re.search(PYTHON[page], capsys.readouterr().out)


def test_the_guide_shows_the_rows_of_its_sample_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "scripts/sample_log.py"), run_name="__main__")
    assert Path("tickets.csv").read_text().startswith(blocks(GUIDE[0], "text")[0])


def test_the_dag_file_that_is_shown_is_the_one_that_is_written(tmp_path):
    """tests/deployment/test_installing.py has Airflow load that one."""
    app(["add-to-airflow", str(tmp_path)], standalone_mode=False)
    assert blocks(ROOT / "docs/deployment.md", "python") == [(tmp_path / "caseward_dags.py").read_text()]


@pytest.mark.slow
@pytest.mark.parametrize(
    "sql", [sql for page in PAGES for sql in blocks(page, "sql")], ids=lambda sql: sql[:20]
)
def test_queries_find_rows(reader, sql):
    assert query(os.environ["CASEWARD_DATABASE_URL"], sql)
