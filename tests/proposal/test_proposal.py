import csv

import pytest
import yaml

from caseward.errors import UserError
from caseward.log.raw import Hints
from caseward.process import Process
from caseward.proposal.process_file import process_file
from caseward.proposal.proposal import propose
from caseward.proposal.roles import find_roles
from caseward.proposal.sample import Sample, read_sample
from tests.proposal.exports import ticket_export


def proposal_for(folder, export, **saving):
    export.to_csv(folder / "log.csv", index=False, **saving)
    return propose(folder / "log.csv", "tickets", "inbox", {})


@pytest.mark.parametrize("order", ["row", "when"])
def test_columns_are_found_by_their_contents(tmp_path, order):
    proposal = proposal_for(
        tmp_path, ticket_export().sort_values(order), sep=";", date_format="%m/%d/%Y %H:%M"
    )
    roles = {"case": "ref", "activity": "what", "time": "when"}
    assert proposal.settings["columns"] == roles | {"timezone": "UTC", "missing": ["?"], "day_first": False}


@pytest.mark.parametrize(("date", "clock"), [("%d.%m.%Y", "%H:%M"), ("%Y%m%d", "%H%M%S")])
def test_a_time_of_day_in_its_own_column_is_found(tmp_path, date, clock):
    export = ticket_export().drop(columns="opened")
    when = export.pop("when").dt
    export = export.assign(
        **{"time spent": "0:30", "date": when.strftime(date), "UTIME": when.strftime(clock)}
    )
    proposal = proposal_for(tmp_path, export)
    assert [proposal.settings["columns"][key] for key in ("time", "time_of_day")] == ["date", "UTIME"]
    assert "UTIME" in proposal.left_out


def test_the_end_the_question_and_the_features(tmp_path):
    proposal = proposal_for(tmp_path, ticket_export())
    assert proposal.settings["complete"] == {"activities": ["Closed"], "idle": "90d"}
    assert proposal.settings["predict"] == {"duration": {"over": "4d"}}
    assert 0.25 < proposal.question.share < 0.45
    assert proposal.settings["features"] == {"case": ["priority"], "event": ["team", "cost"]}
    assert {name: reason[:20] for name, reason in proposal.left_out.items()} == {
        "row": "it looks like an ide",
        "opened": "it holds times, whic",
        "email": "it looks like an ide",
        "closed_by": "leakage: its name sp",
        "band": "leakage: its value a",
        "system": "it never varies",
    }


def test_decimal_commas_become_a_setting(tmp_path):
    export = ticket_export().replace({"cost": {"25": "2,5"}})
    assert proposal_for(tmp_path, export, sep=";").settings["columns"]["decimal"] == ","


def test_where_all_cases_take_as_long_an_activity_is_predicted(tmp_path):
    export = ticket_export()
    export["when"] = export["opened"]
    assert proposal_for(tmp_path, export.drop(columns="opened")).settings["predict"] == {
        "activity": ["Waiting"]
    }


@pytest.mark.parametrize("name", ["no", "1.10", "a: b, [c] #d", "two\nlines", "é" * 300])
def test_any_name_survives_the_file(tmp_path, name):
    proposal = proposal_for(tmp_path, ticket_export(name).rename(columns={"system": name}))
    written = yaml.safe_load(process_file(proposal, "log\n.csv"))
    assert written == proposal.settings
    assert Process.model_validate(written).complete.activities == (name,)


@pytest.mark.parametrize(
    ("text", "message"), [("a,b,c\n1,x,y\n1,z,y\n", "name it with --time"), ("", "has no events")]
)
def test_a_file_that_is_no_log(tmp_path, text, message):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        propose(tmp_path / "log.csv", "tickets", "inbox", {})


@pytest.mark.slow
def test_the_columns_of_the_public_exports_are_found(public_logs):
    with (public_logs / "formats/expected.csv").open() as file:
        for row in csv.DictReader(file):
            path = public_logs / "formats" / row["file"]
            expected = {role: row[f"{role}_column"] for role in ("case", "activity", "time")}
            assert find_roles(path, Sample(read_sample(path, Hints())), {}) == expected
