"""A backtest of production's days gives what a replay gives, though neither sees the other's models."""

from itertools import chain

import pandas as pd
import pytest
import rustxes
import yaml

from caseward.alerts.outbox import ALERTS
from caseward.backtest.days import Days
from caseward.models.registry import VERSIONS
from caseward.models.strategies import STRATEGIES
from tests.tickets import SETTINGS, simulate

XES = {"case:concept:name": "case", "concept:name": "activity", "time:timestamp": "time"}
SEPSIS = {
    "complete": {"activities": [f"Release {kind}" for kind in "ABCDE"], "idle": "90d"},
    "predict": {"duration": {"over": "7d"}},
    "features": {"case": ["Age", "Diagnose"], "event": ["CRP", "org:group"]},
}
VERSION_FIELDS = ("version", "as_of", "strategy", "reason", "cases", "verdict", "verdict_reason", "scores")


def assert_same(caseward, desk, log, every, monkeypatch):
    """Returns the versions and the alerts."""
    backtests, run = [], Days.run
    monkeypatch.setattr(Days, "run", lambda self, times: (backtests.append(self), run(self, times)))
    strategy, file = desk.process.update.strategy, desk.folder / "predictions.parquet"
    found = caseward("backtest", log, "--every", every, "--strategy", strategy, "--predictions", file)
    assert caseward("replay", log, "--every", every)["runs"] == found["runs"]

    stored = desk.query(
        """SELECT DISTINCT ON (case_id, as_of) case_id, as_of, model, prediction FROM report_predictions
        ORDER BY case_id, as_of, model DESC"""
    )
    made = pd.read_parquet(file).sort_values(["case", "as_of"])
    value = "predicted" if desk.process.predict.remaining_time else "probability"
    assert list(made[["case", "as_of", "model", value]].itertuples(index=False)) == stored != []

    def kept(tx):
        versions = [[getattr(each, name) for name in VERSION_FIELDS] for each in tx.find(VERSIONS)]
        return versions, sorted(
            (each.as_of, each.kind, each.severity, each.title) for each in tx.find(ALERTS)
        )

    assert kept(backtests[0].view(strategy)) == desk.read(kept)
    return desk.read(kept)


@pytest.fixture(scope="module")
def sepsis(public_logs, tmp_path_factory):
    """The log's first seven months."""
    events = rustxes.import_xes(str(public_logs / "real/Sepsis.xes.gz"))[0].to_pandas().rename(columns=XES)
    path, kept = (
        tmp_path_factory.mktemp("sepsis") / "log.csv",
        chain(XES.values(), *SEPSIS["features"].values()),
    )
    events.loc[events["time"] < "2014-06-01", list(kept)].to_csv(path, index=False)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_on_a_real_log(caseward, desk, sepsis, monkeypatch, strategy):
    desk.configure(**SEPSIS, update={"strategy": strategy, "window": 120})
    versions, _ = assert_same(caseward, desk, sepsis, "42d", monkeypatch)
    assert len(versions) > 3 or strategy == "baseline"


@pytest.mark.parametrize(
    "predict",
    [{"duration": {"over": "5d"}}, {"remaining_time": {}}, {"next_activity": {}}],
)
def test_drift_and_a_break_are_met_alike(caseward, desk, monkeypatch, predict):
    log = simulate(80)
    log.loc[log["start"] > 35, "amount"] *= 2
    log.loc[log["at"].between(55, 65) & (log["activity"] == "Closed"), "activity"] = "Done"
    log[log["at"] < 80][["case", "activity", "time", "kind", "amount"]].to_csv(
        desk.folder / "log.csv", index=False
    )
    desk.configure(**SETTINGS, predict=predict)
    _, alerts = assert_same(caseward, desk, desk.folder / "log.csv", "6d", monkeypatch)
    assert {"drift", "expectation", "deployment"} <= {kind for _, kind, *_ in alerts}


def test_with_no_numbers_it_compares_strategies_windows_and_triggers(caseward, desk):
    log = simulate(100, per_day=8)
    log[["case", "activity", "time", "kind", "amount"]].to_csv(desk.folder / "log.csv", index=False)
    desk.configure(features=SETTINGS["features"])
    found = caseward("backtest", desk.folder / "log.csv", "--every", "13d")
    assert list(found["strategies"]) == [
        "baseline",
        "cumulative",
        "non_cumulative",
        "ensemble",
        "sampling",
        "drift",
    ]
    assert found["strategies"]["ensemble"]["skill"] > 0.2 and found["strategies"]["ensemble"]["auc"] > 0.8
    # Its first window never fills, so the age baseline answers for it.
    assert found["strategies"]["baseline"]["skill"] == 0
    assert list(found["windows"]) == ["300"] and len(found["policies"]) == 2
    advised = yaml.safe_load(found["recommended"]["settings"])
    assert desk.configure(**advised).process.update.strategy == found["recommended"]["strategy"] != "baseline"
