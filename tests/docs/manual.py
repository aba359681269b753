"""The manual's pages, and the commands and examples on them."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GUIDE = sorted((ROOT / "docs/guide").glob("*.md"))
PAGES = [ROOT / "README.md", *GUIDE, *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.M | re.S)
PROGRAMS = "airflow|astro|caseward|docker|docker-compose|git|make|pip|psql|pytest|python|uv"


def blocks(page, *languages):
    return [text for language, text in FENCED.findall(page.read_text()) if language in languages]


def plain(command):
    """Without a prompt, a comment, or the folder of the program."""
    return re.sub(r"^\$ |(^|\s+)#.*|\S*/bin/", "", command.strip())


def script(page):
    """The commands in a page's blocks, which a reader types one after another."""
    lines = "".join(blocks(page, "sh", "console")).splitlines()
    return list(filter(None, map(plain, lines)))


def inline(page):
    """The commands in a page's sentences and tables."""
    spans = map(plain, re.findall(r"`([^`]+)`", FENCED.sub("", page.read_text())))
    return [" ".join(span.split()) for span in spans if re.match(rf"([A-Z_]+=\S+ )*({PROGRAMS})\s", span)]
