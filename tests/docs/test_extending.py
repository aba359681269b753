"""The architecture page's examples, added to a copy of the package as the page says."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.builders import day, settings_with
from tests.desk import query, tickets
from tests.docs.manual import ROOT, blocks

PAGE = ROOT / "docs/extending.md"
TWO_RUNS = """
from caseward.apps.cli.app import app
for time in ("2024-01-25", "2024-02-05"):
    app(["run", "tickets.yaml", "--as-of", time, "--json"], standalone_mode=False)
    print("\\0")
"""


def apply(diff, package):
    for name, changes in re.findall(r"^--- (.+)\n((?:(?!--- ).*\n)+)", diff, re.M):
        source = (package / name).read_text()
        for hunk in changes.split("@@\n"):
            lines = hunk.splitlines(keepends=True)
            old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            assert source.count(old) == 1, f"{name} no longer has: {old}"
            source = source.replace(old, new)
        (package / name).write_text(source)


@pytest.mark.slow
def test_a_process_runs_on_the_added_source_indicator_trigger_and_strategy(tmp_path, database_url):
    package = shutil.copytree(ROOT / "include/caseward", tmp_path / "caseward")
    for code in blocks(PAGE, "python"):
        (package / re.match(r"# (\S+\.py)\n", code)[1]).write_text(code)
    for diff in blocks(PAGE, "diff"):
        apply(diff, package)
    [example] = map(yaml.safe_load, blocks(PAGE, "yaml"))
    (tmp_path / "tickets.yaml").write_text(yaml.safe_dump(settings_with(**example)))

    log = tickets(days=36, per_day=20)
    extra = (log["activity"] == "Working") * log["kind"].map({"easy": 2, "hard": 3})  # five events, or six
    log.loc[log.index.repeat(1 + extra)].to_csv(tmp_path / "log.csv", index=False)
    (program := tmp_path / "export-events").write_text("#!/bin/sh\ncat log.csv\n")
    program.chmod(0o755)

    variables = {name: value for name, value in os.environ.items() if not name.startswith("CASEWARD_")}
    variables |= {"CASEWARD_DATABASE_URL": database_url, "PYTHONPATH": str(tmp_path)}
    variables["PATH"] += f"{os.pathsep}{tmp_path}"
    done = subprocess.run(
        [sys.executable, "-c", TWO_RUNS], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr

    first, second = map(json.loads, done.stdout.split("\0")[:2])
    assert (first["deployed"], second["triggers"]) == (1, ["monthly"])
    assert first["stored"] > second["stored"] == 0
    [(strategy, oldest)] = query(
        database_url, "SELECT strategy, oldest_case_at FROM report_models WHERE version = 2"
    )
    assert strategy == "newer_half" and oldest > day(10)
    outcomes = dict(query(database_url, "SELECT case_id, outcome FROM report_cases WHERE events > 3"))
    assert {case for case in outcomes if outcomes[case]} <= set(log["case"][log["kind"] == "hard"])
    assert {True, False} <= set(outcomes.values())
