"""What can be checked without running anything."""

import re
from itertools import pairwise

import pytest
import typer
import yaml

from caseward.apps.cli.app import app
from caseward.process import Process
from caseward.process.scenarios import SCENARIOS, Response
from tests.builders import settings_with
from tests.docs.manual import FENCED, GUIDE, PAGES, ROOT, blocks, each_page, inline, script


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    assert [page.name for page in pages if f"({page.relative_to(ROOT)})" not in readme.read_text()] == []


def test_each_page_of_the_guide_leads_to_the_next():
    for page, following in pairwise(GUIDE):
        assert page.read_text().endswith(f"]({following.name}).\n"), page.name


def test_every_picture_is_shown():
    text = "".join(page.read_text() for page in PAGES)
    assert [
        each.name for each in (ROOT / "docs/images").iterdir() if f"images/{each.name})" not in text
    ] == []


@each_page
def test_no_block_escapes_the_tests_by_its_language(page):
    languages = {language for language, _ in FENCED.findall(page.read_text())}
    assert languages <= {"sh", "console", "python", "sql", "yaml", "diff", "dockerfile", "text"}


@each_page
def test_commands_and_their_options_exist(page):
    for line in re.findall(r"(?:^|[`(]|\$ |bin/|worker )caseward ([^`\n#|)]+)", page.read_text(), re.M):
        command, words = typer.main.get_command(app), line.split()
        while hasattr(command, "commands") and words and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {
            "--help",
            *(name for option in command.params for name in option.opts + option.secondary_opts),
        }
        assert set(re.findall(r"--[\w-]+", line)) <= known, line


@each_page
def test_make_targets_and_scripts_exist_with_their_options(page):
    for command in script(page) + inline(page):
        if target := re.match(r"make (\S+)", command):
            assert f"\n{target[1]}:" in (ROOT / "Makefile").read_text(), command
        elif folder := re.match(r"pytest (\S+)", command):
            assert (ROOT / folder[1]).exists(), command
        elif program := re.search(r"python (\S+\.py)", command):
            source = (ROOT / program[1]).read_text()
            assert all(f'"{option}"' in source for option in re.findall(r"--[\w-]+", command)), command


@each_page
def test_settings_in_examples_are_accepted(page):
    for example in filter(None, map(yaml.safe_load, blocks(page, "yaml"))):
        if isinstance(example, list):
            assert SCENARIOS.validate_python(example)
        elif "response" in example:
            assert Response.model_validate(example["response"]).action
        else:
            assert Process.model_validate(
                settings_with(**{"predict": ...} if "targets" in example else {}, **example)
            ).name
