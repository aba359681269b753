import json

import pytest
from typer.testing import CliRunner

from caseward.apps.cli.app import app
from caseward.errors import UserError
from caseward.process import load_process
from tests.proposal.exports import ticket_export


def caseward(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def log(tmp_path):
    ticket_export().to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"


def test_the_file_goes_to_check_and_backtest_unchanged(log, tmp_path):
    out = tmp_path / "processes/my tickets.yaml"
    assert "caseward backtest" in caseward("init", log, "--out", out).stdout
    assert (load_process(out).name, load_process(out).source.files) == ("my_tickets", "inbox/*")
    assert "#   closed_by: leakage" in out.read_text()
    facts = json.loads(caseward("check", out, log, "--json").stdout)
    assert (facts["cases"], facts["rejected"], facts["warnings"]) == (200, 0, [])
    report = caseward("backtest", out, log, "--train", 80, "--step", 40, "--strategy", "baseline", "--json")
    assert json.loads(report.stdout)["strategies"]["baseline"]["auc"] > 0.6


def test_a_file_is_replaced_only_on_request(log, tmp_path):
    out = tmp_path / "tickets.yaml"
    out.write_text("mine")
    with pytest.raises(UserError, match="--force"):
        caseward("init", log, "--out", out)
    assert out.read_text() == "mine"
    with pytest.raises(UserError, match="is the log itself"):
        caseward("init", log, "--out", log, "--force")
    caseward("init", log, "--out", out, "--force", "--activity", "team")
    assert load_process(out).columns.activity == "team"


def test_a_second_process_gets_an_inbox_of_its_own(log, tmp_path):
    for name in ("first", "second"):
        caseward("init", log, "--out", tmp_path / f"{name}.yaml")
    assert load_process(tmp_path / "second.yaml").source.files == "inbox/second/*"


def test_messages_name_options_while_there_is_no_process_file(tmp_path):
    log, out = tmp_path / "log.csv", tmp_path / "p.yaml"
    log.write_bytes("case,activity,time\n1,Café,01/02/2024\n1,Paid,02/02/2024\n".encode("cp1252"))
    with pytest.raises(UserError, match="set --encoding"):
        caseward("init", log, "--out", out)
    with pytest.raises(UserError, match="add --day-first or --month-first"):
        caseward("init", log, "--out", out, "--encoding", "cp1252")
    with pytest.raises(UserError, match="--timezone: 'Mars' is not a time zone"):
        caseward("init", log, "--out", out, "--timezone", "Mars")
    caseward("init", log, "--out", out, "--encoding", "cp1252", "--month-first")
    assert (load_process(out).columns.encoding, load_process(out).columns.day_first) == ("cp1252", False)
