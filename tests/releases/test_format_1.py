"""A backup that commit d5b26d0 wrote, with what that commit's commands and views showed of it.

It holds 49 simulated days: an ensemble of four, an open drift, a waiting response and a bad row.
"""

import gzip
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.command_line import CommandLine
from tests.desk import query

FIXTURE = Path(__file__).parent / "format_1"
SHOWN = json.loads(gzip.decompress((FIXTURE / "shown.json.gz").read_bytes()))


@pytest.fixture
def caseward(tmp_path, database_url, monkeypatch, capsys):
    for file in FIXTURE.glob("churn*.yaml"):
        shutil.copy(file, tmp_path)
    monkeypatch.setenv("CASEWARD_DATABASE_URL", database_url)
    monkeypatch.setenv("CASEWARD_PROCESSES", str(tmp_path))
    caseward = CommandLine("churn", monkeypatch, capsys)
    caseward.type("db", "restore", FIXTURE / "store.backup")
    return caseward


def with_keys_of(then, now):
    """Later releases may add fields."""
    if isinstance(then, dict):
        return {key: with_keys_of(then[key], now[key]) for key in then}
    if isinstance(then, list):
        return [with_keys_of(*pair) for pair in zip(then, now, strict=True)]
    return now


def test_commands_and_views_show_what_they_showed(caseward, database_url):
    SHOWN["commands"]["status"].pop("forecast")  # It is worked out, not stored.
    for command, then in SHOWN["commands"].items():
        assert with_keys_of(then, caseward(command)) == then, command
    for view, then in SHOWN["views"].items():
        [(now,)] = query(database_url, f"SELECT json_agg(v) FROM {view} v")
        now = [{key: row[key] for key in then[0]} for row in now]
        assert sorted(now, key=str) == sorted(then, key=str), view


def test_its_deployments_are_on_the_timeline(caseward):
    assert [fact["what"] for fact in caseward("status")["timeline"]][:2] == [
        "version 4 was put in the place of version 3",
        "version 3 was put in the place of version 2",
    ]


def test_events_keep_their_keys(caseward):
    again = caseward("deliver", FIXTURE / "log.csv.gz")
    assert (again["stored"], again["corrected"]) == (0, 0)
    assert again["duplicates"] == len(pd.read_csv(FIXTURE / "log.csv.gz"))


def test_models_predict_as_they_did(caseward):
    assert caseward("rollback") == {"model": 3}
    assert caseward("rollback", "--to", 4) == {"model": 4}
    then, now = (
        {case["case"]: case["prediction"] for case in cases}
        for cases in (SHOWN["commands"]["cases"], caseward("cases"))
    )
    assert now == pytest.approx(then, abs=1e-12)


def test_the_work_goes_on_where_it_stood(caseward):
    assert caseward("responses approve")["answered_by"]
    assert caseward("run", "--as-of", "2024-02-19T06:00")["scenario"] == "competitor_campaign"
    assert [each["kind"] for each in caseward("incidents") if not each["closed_at"]] == ["drift"]
    assert caseward("status")["quarantined"] == 1
