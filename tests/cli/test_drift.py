import json

import pytest
import yaml
from typer.testing import CliRunner

from caseward.apps.cli.app import app
from caseward.errors import UserError
from tests.builders import events_of, settings_with


def drift(*arguments):
    return CliRunner().invoke(app, ["drift", *map(str, arguments)], catch_exceptions=False).stdout


def files_for(folder, cases):
    last = ["Mail"] * 500 + ["Phone"] * 500
    rows = [
        (f"c{n}", activity, n + step) for n in range(cases) for step, activity in enumerate(["New", last[n]])
    ]
    events_of(*rows).to_csv(folder / "log.csv", index=False)
    (folder / "p.yaml").write_text(yaml.safe_dump(settings_with()))
    return folder / "log.csv", "--process", folder / "p.yaml"


def test_it_says_when_and_what(tmp_path):
    files = files_for(tmp_path, 1_000)
    [point] = json.loads(drift(*files, "--json"))["change_points"]
    assert (point["time"], point["case_index"]) == ("2025-05-15T00:00:00+00:00", 500)
    assert (
        point["differences"][0].items()
        >= {"kind": "activity", "activities": ["Mail"], "change": "vanished"}.items()
    )
    assert "after 500 cases\n  'Mail' vanished" in drift(*files)


def test_pm4py_adds_nothing_to_the_json(tmp_path):
    assert json.loads(drift(*files_for(tmp_path, 1_000), "--detector", "bose", "--json"))["cases"] == 1_000


def test_too_little_data_is_not_called_no_change(tmp_path):
    assert drift(*files_for(tmp_path, 20)).startswith("Too little data")


def test_a_csv_file_needs_a_process(tmp_path):
    with pytest.raises(UserError, match="needs --process"):
        drift(files_for(tmp_path, 20)[0])


def test_xes_needs_none_and_its_traces_may_share_an_id(public_logs):
    found = json.loads(drift(public_logs / "drift" / "bose_log.xes.gz", "--json"))
    assert found["cases"] == 6_000
    for change in (1_199, 2_399, 3_599, 4_799):
        assert any(abs(point["case_index"] - change) <= 200 for point in found["change_points"])
