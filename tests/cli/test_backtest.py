import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from sklearn.metrics import f1_score
from typer.testing import CliRunner

from caseward.apps.cli.app import app
from caseward.errors import UserError
from caseward.process import Process
from tests.builders import PROCESS_FILES, settings_with
from tests.models.tickets import QUESTIONS, tickets

MARKUP = "<img src=x onerror=alert(1)>"


def arguments(folder, task="binary", **settings):
    tickets(400, noise=0.05).rename(columns={"team": MARKUP}).to_csv(folder / "log.csv", index=False)
    written = settings_with(predict=QUESTIONS[task], features={"case": [MARKUP]}, **settings)
    (folder / "tickets.yaml").write_text(yaml.safe_dump(written))
    return ["backtest", f"{folder}/tickets.yaml", f"{folder}/log.csv", "--train", "100", "--step", "100"]


def invoke(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def test_the_score_is_the_mean_f1_of_the_written_predictions(tmp_path):
    found = json.loads(invoke(*arguments(tmp_path), "--json", "--predictions", tmp_path / "out.parquet"))
    written = pd.read_parquet(tmp_path / "out.parquet")
    assert len(found["strategies"]) == 6
    assert not written.duplicated(["strategy", "case", "position"]).any()
    assert written["probability"].between(0, 1).all()
    for name, rows in written.groupby("strategy"):
        scores = [f1_score(each["truth"], each["predicted"]) for _, each in rows.groupby("interval")]
        assert found["strategies"][name]["f1"] == pytest.approx(sum(scores) / len(scores))
    advice = yaml.safe_load(found["recommended"]["settings"])
    assert Process.model_validate(settings_with(**advice)).update.window == 100


@pytest.mark.parametrize("task", QUESTIONS)
def test_the_report_stands_alone_and_keeps_users_text_as_text(tmp_path, task):
    outputs = "--report", tmp_path / "report.html", "--predictions", tmp_path / "out.parquet"
    printed = invoke(*arguments(tmp_path, task), "--strategy", "ensemble", "--strategy", "baseline", *outputs)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "ensemble" in printed
    assert len(re.findall('class="plotly-graph-div"', page)) == 5
    assert not re.search(r"<(script|link)[^>]*(src|href)=", re.sub(r"(?s)<script>.*?</script>", "", page))
    assert MARKUP not in page
    assert task != "binary" or "alert(1)&gt; may give the outcome away" in page


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--strategy", "ensembel", "did you mean 'ensemble'"),
        ("--report", "{}/absent/report.html", "cannot be written"),
        ("--predictions", "{}/log.csv", "is the log itself"),
        ("--report", "{}/tickets.yaml", "is the process file"),
    ],
)
def test_mistakes_are_named_before_any_work(tmp_path, option, value, message):
    with pytest.raises(UserError, match=message):
        invoke(*arguments(tmp_path), option, value.format(tmp_path))


def test_the_report_does_not_replace_the_predictions(tmp_path):
    with pytest.raises(UserError, match="is the file of --predictions"):
        invoke(*arguments(tmp_path), "--predictions", tmp_path / "out", "--report", tmp_path / "out")


@pytest.mark.parametrize(
    ("predict", "warning"),
    [
        ({"activity": ["Escalatd"]}, "did you mean 'Escalated'"),
        ({"attribute": {"name": "amount", "equals": "high"}}, "holds for no case"),
        ({"activity": ["Escalated"]}, None),
    ],
)
def test_a_misspelt_question_is_pointed_out(tmp_path, predict, warning):
    words = [*arguments(tmp_path), "--strategy", "baseline"]
    (tmp_path / "tickets.yaml").write_text(yaml.safe_dump(settings_with(predict=predict)))
    noted = CliRunner().invoke(app, words, catch_exceptions=False).stderr
    assert warning in noted if warning else not noted


def command(*words):
    program = Path(sys.executable).with_name("caseward")
    return json.loads(subprocess.run([program, *words, "--json"], check=True, capture_output=True).stdout)


def test_the_installed_command_backtests_naive_bayes(tmp_path):
    words = arguments(tmp_path, model={"learner": "naive_bayes"})
    assert command(*words, "--strategy", "baseline")["strategies"]["baseline"]["f1"] > 0.8


@pytest.mark.slow
def test_a_permit_log_beats_the_papers_best(public_logs):
    files = PROCESS_FILES / "permits.yaml", public_logs / "real" / "BPIC15_2.xes.gz"
    found = command("backtest", *files, "--train", "300", "--step", "150", "--strategy", "ensemble")
    assert found["intervals"] == 3
    assert found["strategies"]["ensemble"]["f1"] > 0.907
