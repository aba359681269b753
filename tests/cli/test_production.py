import subprocess
import sys

import pytest

from tests.desk import tickets


def test_a_history_is_replayed_then_run_viewed_and_rolled_back(caseward, desk):
    log = tickets(days=50)
    log.to_csv(path := desk.folder / "log.csv", index=False)
    assert caseward("replay", path, "--every", "10d", "--until", "2024-01-31")["runs"] == 3
    before = caseward("status")

    desk.deliver("all.csv", log.to_csv(index=False) + "T0,New,never,easy\n")
    run = caseward("run", "--as-of", "2024-02-10T01:00+01:00")
    after = caseward("status")
    assert (run["rejected"], run["triggers"], run["deployed"]) == (1, ["periodic"], before["model"] + 1)
    assert after["events"] == before["events"] + run["ingested"] == (log["time"] <= "2024-02-10").sum()
    assert after["open_cases"] == run["scored"] == len(caseward("cases"))
    assert after["quarantined"] == len(caseward("quarantine")) == 1

    assert caseward("rollback") == {"model": before["model"]}
    assert [model["version"] for model in caseward("models") if model["deployed"]] == [before["model"]]
    assert {alert["kind"] for alert in caseward("alerts")} == {"deployment", "summary"}
    assert caseward("pin", "--to", 1) == caseward("unpin") == {"model": 1}
    assert caseward("retrain", "--strategy", "cumulative")["deployed"] == run["deployed"] + 1
    for command, word in [
        ("status", "periodic"),
        ("cases", "kind"),
        ("models", "cumulative"),
        ("batches", "all.csv"),
    ]:
        assert word in caseward(command, status=0)


def test_a_process_that_never_ran_is_shown_empty(caseward):
    assert [caseward("status")[key] for key in ("events", "model")] == [0, None]
    assert caseward("cases") == caseward("models") == caseward("alerts") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--as-of", "yesterday"], "--as-of: 'yesterday' is not a time"),
        (["replay", "missing.csv", "--every", "1d"], "missing.csv"),
        (["replay", "missing.csv", "--every", "daily"], "--every: 'daily' is not a span"),
        (["rollback"], "no live model"),
        (["retrain"], "no events yet"),
        (["run", "--as-of", "0001-01-01T00:00+05:00"], "is not a time"),
    ],
)
def test_a_mistake_gives_status_2_and_a_message(caseward, arguments, message):
    assert message in caseward(*arguments, status=2)


def test_outside_monitoring_can_tell_that_the_runs_have_stopped(caseward, desk):
    assert "no run has yet" in caseward("status", "--check", status=1)
    desk.deliver("log.csv", tickets(days=2))
    caseward("run", "--as-of", "2024-01-03")
    assert "the last run was as of 2024-01-03" in caseward("status", "--check", status=1)
    caseward("run")
    checked = caseward("status", "--check")
    assert (checked["model"], checked["stopped"]) == (None, [])
    assert [incident["kind"] for incident in caseward("incidents")] == ["silence"]
    assert "no event has arrived" in caseward("incidents", status=0)


def test_accuracy_is_listed_with_its_estimate(caseward, desk):
    tickets(days=45).to_csv(path := desk.folder / "log.csv", index=False)
    caseward("replay", path, "--every", "4d", "--until", "2024-02-14")
    measured = [row for row in caseward("accuracy") if row["cases"]]
    assert measured[-1]["low"] <= measured[-1]["measured"] <= measured[-1]["high"]
    assert "ESTIMATED" in caseward("accuracy", status=0)


def test_listing_accuracy_loads_no_heavy_library():
    code = "import sys, caseward.apps.cli.app, caseward.monitoring.accuracy.store"
    code += "; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
