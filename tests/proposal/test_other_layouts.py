"""The kinds of export under names that `init` does not know, so that their contents have to tell."""

import json

import numpy as np
import pandas as pd
import pytest

from caseward.errors import UserError
from caseward.proposal.proposal import propose
from tests.proposal.test_proposal import proposal_for

STEPS = ["New", "Working", "Closed"]
RANDOM = np.random.default_rng(0)
OPENED = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(80) * 6, "h")
WAITS = pd.to_timedelta(RANDOM.integers(60, 900, 80), "min")
TIMES = pd.DataFrame({"New": OPENED, "Working": OPENED + WAITS, "Closed": OPENED + 3 * WAITS})
TIMES.loc[74:, "Closed"] = pd.NaT
TIMES.index = "T" + TIMES.index.astype(str)
LOG = TIMES.stack().dropna().rename_axis(["zaak", "stap"]).rename("op").reset_index()
LIST = TIMES.assign(soort=RANDOM.choice(["a", "b"], 80)).rename_axis("zaak").reset_index()


def test_a_lists_due_date_last_update_state_and_time_taken(tmp_path):
    rows = LIST.assign(
        streefdatum=OPENED + pd.Timedelta(days=1),
        wijziging=TIMES.max(axis=1).array + pd.Timedelta(minutes=1),
        stand=np.where(LIST["Closed"].isna(), "bezig", RANDOM.choice(["klaar", "afgewezen"], 80)),
        uren=(WAITS / pd.Timedelta(hours=1)).round(),
        oordeel=pd.Series(np.arange(80) % 15).where(LIST["Closed"].notna()),
    )
    settings = proposal_for(tmp_path, rows).settings
    assert settings["columns"]["shape"]["times"] == STEPS
    assert settings["features"] == {"case": ["soort"], "event": []}


def test_an_end_that_all_cases_have_is_kept_beside_an_optional_step(tmp_path):
    rows = LIST[:74].assign(Working=LIST["Working"][::3])
    assert proposal_for(tmp_path, rows).settings["columns"]["shape"]["times"] == STEPS


@pytest.mark.parametrize("mark", ["0000-00-00 00:00:00", "9999-12-31", "NULL"])
def test_a_placeholder_is_a_step_that_is_still_to_come(tmp_path, mark):
    rows = LIST.assign(Closed=LIST["Closed"][:50].astype(str)).fillna(mark)
    proposal = proposal_for(tmp_path, rows)
    assert (proposal.settings["columns"]["missing"], proposal.events) == ([mark], 80 + 80 + 50)


@pytest.mark.parametrize(("date", "clock"), [("%Y-%m-%d", "%H:%M"), ("%Y%m%d", "%H%M%S")])
def test_a_list_with_the_time_of_day_beside_each_date(tmp_path, date, clock):
    parts = {"": date, " time": clock}
    cells = {step + part: LIST[step].dt.strftime(parts[part]) for step in STEPS for part in parts}
    example = proposal_for(tmp_path, LIST[["zaak"]].assign(**cells)).example
    assert example["time"].dt.tz_localize(None).tolist() == TIMES.loc[example["case"].iloc[0]].tolist()
    assert list(example) == ["case", "activity", "time"]


def test_several_snapshots_in_one_file(tmp_path):
    earlier = LIST[:60].assign(Closed=LIST["Closed"][:55], snapshot_date="2024-01-16")
    proposal = proposal_for(tmp_path, pd.concat([earlier, LIST.assign(snapshot_date="2024-01-22")]))
    assert (proposal.settings["columns"]["shape"]["times"], proposal.events) == (STEPS, len(LOG))


def test_a_list_whose_rows_repeat_for_each_label(tmp_path):
    proposal = proposal_for(tmp_path, pd.concat([LIST.assign(label="x"), LIST[::3].assign(label="y")]))
    assert (proposal.settings["columns"]["shape"]["times"], proposal.events) == (STEPS, len(LOG))


@pytest.mark.parametrize(("rows", "category"), [(80, "issue_category"), (20, "soort")])
def test_a_category_is_never_the_case(tmp_path, rows, category):
    states = {
        "number": LIST["zaak"],
        "opened": OPENED,
        "state": np.resize(STEPS, 80),
        category: LIST["soort"],
    }
    with pytest.raises(UserError, match="no column looks like the case"):
        proposal_for(tmp_path, pd.DataFrame(states)[:rows])


def test_the_next_activity_is_no_feature(tmp_path):
    log = LOG.drop(LOG.index[1::6])
    proposal = proposal_for(tmp_path, log.assign(volgende=log.groupby("zaak")["stap"].shift(-1)))
    assert proposal.left_out == {"volgende": "leakage: it names the next activity"}


def test_transitions_from_one_state_to_the_next(tmp_path):
    rows = LOG.assign(van=LOG.groupby("zaak")["stap"].shift()).dropna()[["zaak", "van", "stap", "op"]]
    proposal = proposal_for(tmp_path, rows)
    assert proposal.settings["columns"]["shape"] == {"audit": {"old": "van"}}
    assert proposal.example["activity"].tolist() == STEPS


def test_tasks_with_an_end_and_a_duration(tmp_path):
    took = pd.Series(RANDOM.integers(1, 700, len(LOG)))
    ends = (LOG["op"] + pd.to_timedelta(took, "s")).drop(LOG.index[-1:-7:-2])
    columns = proposal_for(tmp_path, LOG.assign(tot=ends, duur=took)).settings["columns"]
    assert (columns["case"], columns["time"], columns["shape"]) == ("zaak", "op", {"drop": ["tot", "duur"]})


def test_as_many_gateways_as_tasks(tmp_path):
    rows = pd.concat([LOG.assign(type="USER_TASK"), LOG.assign(type="EXCLUSIVE_GATEWAY", stap=None)])
    proposal = proposal_for(tmp_path, rows.sort_values("op"))
    assert (proposal.settings["columns"]["activity"], proposal.events) == ("stap", len(LOG))


def test_a_nested_history_beside_a_time_of_creation(tmp_path):
    lines = (
        {"zaak": case, "aangemaakt": own["op"].iloc[0], "verloop": own[["stap", "op"]].to_dict("records")}
        for case, own in LOG.groupby("zaak")
    )
    (path := tmp_path / "log").write_text("\n".join(json.dumps(line, default=str) for line in lines))
    assert propose(path, "tickets", "inbox", {}).example["activity"].tolist() == STEPS


def test_ties_by_a_number_and_after_a_sort_by_falling_date(tmp_path):
    days = LOG.assign(op=LOG["op"].dt.date)
    numbered = days.assign(regel=days.groupby("zaak").cumcount()).sort_values(["op", "stap"])
    assert proposal_for(tmp_path, numbered).settings["columns"]["shape"] == {"order": "regel"}
    falling = days.sort_values("op", ascending=False, kind="stable")
    assert "shape" not in proposal_for(tmp_path, falling).settings["columns"]
    assert proposal_for(tmp_path, days[::-1]).settings["columns"]["shape"] == {"newest_first": True}
