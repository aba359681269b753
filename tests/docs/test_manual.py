import os
import re
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
import typer
import yaml

from caseward.cli.app import app
from caseward.demo.service_desk import simulate
from caseward.process import Process
from caseward.process.scenarios import Response
from tests.builders import day, settings_with

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


@each_page
def test_commands_and_their_options_exist(page):
    for line in re.findall(r"(?:^|`|bin/|\$\()caseward ([^`\n#|)]+)", page.read_text(), re.M):
        command, words = typer.main.get_command(app), line.split()
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {
            "--help",
            *(name for option in command.params for name in option.opts + option.secondary_opts),
        }
        assert set(re.findall(r"--[\w-]+", line)) <= known, line


@each_page
def test_settings_in_examples_are_accepted(page):
    for example in filter(None, map(yaml.safe_load, blocks(page, "yaml"))):
        if "response" in example:
            assert Response.model_validate(example["response"]).action
        elif isinstance(example, dict) and "scenarios" not in example:
            assert Process.model_validate(settings_with(**example)).name


@pytest.mark.slow
def test_the_manuals_commands_run(tmp_path):
    shutil.copytree(ROOT / "include/processes", tmp_path / "include/processes", ignore=lambda *_: ["inbox"])
    simulate(day(0), day(90), change=day(0) + timedelta(days=60)).to_csv(
        tmp_path / "tickets.csv", index=False
    )
    *steps, stop = blocks(ROOT / "docs/tutorial.md", "sh")
    on_call = re.findall(r"`(caseward \w+) PROCESS`", (ROOT / "docs/runbook.md").read_text())
    steps += [f"{command} tickets" for command in on_call]
    steps += [block for block in blocks(ROOT / "docs/sources.md", "sh") if "schema" in block]
    script = "\n".join([f"trap '{stop.strip()}' EXIT", *steps])

    variables = {name: value for name, value in os.environ.items() if not name.startswith("CASEWARD_")}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
    done = subprocess.run(["sh", "-exc", script], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "update:" in done.stdout and (tmp_path / "report.html").exists()
    assert list((tmp_path / "include/processes").glob("inbox/tickets/*"))
    assert "inbox/tickets/*" in (tmp_path / "include/processes/tickets.yaml").read_text()
