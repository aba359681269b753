"""What `init` makes of the exports of ticket and workflow systems. Those in layouts/ are simulated."""

import csv
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from caseward.errors import UserError
from caseward.log.reading import read_events
from caseward.process import Process
from caseward.proposal.process_file import process_file
from caseward.proposal.proposal import propose
from tests.command_line import CommandLine
from tests.desk import tickets
from tests.proposal.test_proposal import proposal_for

LAYOUTS = Path(__file__).parent / "layouts"
EXPECTED = {row["file"]: row for row in csv.DictReader((LAYOUTS / "expected.csv").read_text().splitlines())}
RECIPES = Path(__file__).parents[2] / "docs/recipes.md"
LOG = tickets(days=60, per_day=2)


def assert_as_expected(name, settings):
    process, expected = Process.model_validate(settings), EXPECTED[name]
    features = [*process.features.case, *process.features.event]
    events = read_events(LAYOUTS / f"{name}.gz", process.columns, only=features)
    last = events.sort_values("time", kind="stable").groupby("case")["activity"].last()
    assert len(last) == int(expected["cases"])
    assert last.isin(process.complete.activities).sum() == 115
    assert expected["never_a_feature"] not in features
    return process


@pytest.mark.parametrize("name", EXPECTED)
def test_each_layout_is_recognised(name):
    proposal = propose(LAYOUTS / f"{name}.gz", "tickets", "inbox", {})
    process = assert_as_expected(name, yaml.safe_load(process_file(proposal, name)))
    assert EXPECTED[name]["last_activity"] in ("", *process.complete.activities)
    assert proposal.question.is_useful


def test_each_recipe_reads_its_layout():
    recipes = re.findall(r"`([\w.]+)\.gz`[^`]*```yaml\n(.*?)```", RECIPES.read_text(), re.DOTALL)
    assert len(recipes) == RECIPES.read_text().count("```yaml") >= 6
    for name, recipe in recipes:
        assert_as_expected(name, yaml.safe_load(recipe))


def test_a_list_with_one_time_is_refused_and_not_keyed_by_a_category(tmp_path):
    rows = LOG.groupby("case", as_index=False).last().rename(columns={"case": "number", "activity": "state"})
    with pytest.raises(UserError, match=r"no column looks like the case.*export the time of its end"):
        proposal_for(tmp_path, rows.assign(team=np.arange(len(rows)) % 4))


def test_the_time_spent_in_a_state_is_left_out_and_ids_are_categories(tmp_path):
    spent = (LOG.groupby("case")["time"].shift(-1) - LOG["time"]).dt.total_seconds()
    numbers = np.random.default_rng(0).integers(100, 105, len(LOG))
    proposal = proposal_for(tmp_path, LOG.assign(x=spent, agent_id=numbers, cost=numbers[::-1]))
    assert proposal.left_out["x"] == "leakage: it gives the time until the next event"
    assert proposal.settings["columns"]["categories"] == ["agent_id"]


def test_of_columns_that_map_one_to_one_only_one_is_proposed(tmp_path):
    rng, cases = np.random.default_rng(0), pd.factorize(LOG["case"])[0]
    authors = pd.Series(rng.integers(100, 105, len(LOG)))
    amounts = {name: rng.uniform(size=len(LOG))[cases] for name in ("price", "weight")}
    proposal = proposal_for(tmp_path, LOG.assign(author_id=authors, author_key=authors.map(chr), **amounts))
    assert proposal.left_out["author_id"] == "it says the same as author_key"
    assert proposal.settings["features"]["event"] == ["author_key"]
    assert {"price", "weight"} <= set(proposal.settings["features"]["case"])


def test_a_decision_after_which_work_goes_on_completes_the_case(tmp_path):
    loans = LOG.copy()
    is_end = loans["activity"] == "Closed"
    loans.loc[is_end, "activity"] = np.where(loans["kind"][is_end] == "hard", "Declined", "Approved")
    calls = loans[is_end].assign(activity="Working", time=loans["time"][is_end] + pd.Timedelta(days=1))
    complete = proposal_for(tmp_path, pd.concat([loans, calls])).settings["complete"]
    assert complete == {"once": ["Declined", "Approved"], "idle": "90d"}


def test_a_time_format_and_a_table_of_cases_and_the_case_that_is_shown(tmp_path, monkeypatch, capsys):
    log, cases, out = tmp_path / "log.csv", tmp_path / "cases.csv", tmp_path / "processes/tickets.yaml"
    LOG.drop(columns="kind").to_csv(log, index=False, date_format="%Hh%M on %Y-%j")
    teams = LOG[["case"]].drop_duplicates()
    teams.assign(site=np.resize(["a", "b"], len(teams)), owner=np.resize(["x", "y", "z"], len(teams))).to_csv(
        cases, index=False
    )
    caseward = CommandLine("tickets", monkeypatch, capsys)
    assert "--time-format" in caseward.type("init", log, "--out", out, status=2).err
    printed = caseward.type(
        "init", log, "--out", out, "--cases", cases, "--time-format", "%Hh%M on %Y-%j"
    ).out
    assert re.search(r"features +site\n.*One case.*New .* [ab]\n.*Working.*Closed", printed, re.DOTALL)
    assert re.search(r"events +360\n", caseward.type("check", out, log).out)
