import json

import pytest
import yaml
from typer.testing import CliRunner

from caseward.apps.cli.app import app
from caseward.errors import UserError
from tests.builders import settings_with

LOG = """Time;case;activity;Team;cost
2024-01-02T10:00:00+01:00;b;Open;=SUM(A1:A9);-100
2024-01-03;a;Second;;1,5
2024-01-03;a;Closed;;
2024-01-01;a;Open;;
soon;c;Open;;
"""


@pytest.fixture
def check(tmp_path):
    def run(*options, log=LOG, **changes):
        (tmp_path / "log.csv").write_text(log)
        (tmp_path / "tickets.yaml").write_text(yaml.safe_dump(settings_with(**changes)))
        arguments = ["check", tmp_path / "tickets.yaml", tmp_path / "log.csv", *options]
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return run


def test_the_counts_and_the_first_rejected_rows(check):
    facts = json.loads(check("--json").stdout)
    assert (facts["events"], facts["cases"], facts["rejected"], facts["warnings"]) == (4, 2, 1, [])
    assert facts["first_rejected"][0]["row"]["case"] == "c"
    assert "6     'soon' in 'time' is not a time" in check().stdout


def test_the_export_is_in_event_order_and_safe_in_a_spreadsheet(check, tmp_path):
    check("--export", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "case,activity,time,cost,team",
        "a,Open,2024-01-01T00:00:00Z,,",
        "a,Second,2024-01-03T00:00:00Z,1.5,",
        "a,Closed,2024-01-03T00:00:00Z,,",
        "b,Open,2024-01-02T09:00:00Z,-100,'=SUM(A1:A9)",
    ]


def test_the_export_never_replaces_the_log(check, tmp_path):
    with pytest.raises(UserError, match="is the log itself"):
        check("--export", tmp_path / "log.csv")


def test_an_empty_log(check, tmp_path):
    facts = json.loads(check("--json", "--export", tmp_path / "out.csv", log="").stdout)
    assert (facts["events"], facts["cases"], facts["rejected"]) == (0, 0, 0)
    assert (tmp_path / "out.csv").read_text() == "case,activity,time\n"


@pytest.mark.parametrize(
    "change", [{"features": {"event": ["teem"]}}, {"predict": {"attribute": {"name": "teem"}}}]
)
def test_a_column_that_the_log_lacks(check, change):
    with pytest.raises(UserError, match="no column 'teem'; did you mean 'team'"):
        check(**change)


def test_a_number_that_could_mean_two_things(check):
    assert "'1,234' in 'cost' is kept as text" in check(log=LOG.replace("1,5", "1,234")).stderr


def test_an_activity_that_the_log_lacks(check):
    warnings = check(complete={"activities": ["Close"]}, predict={"rule": 'G("OPEN" -> F("Paid"))'}).stderr
    assert "'Close' (complete.activities) does not occur; did you mean 'Closed'?" in warnings
    assert "'paid' (predict.rule)" in warnings and "'open'" not in warnings
