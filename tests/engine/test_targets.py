"""Several things to predict about one process."""

import pytest

from caseward.errors import UserError
from tests.tickets import Feed, simulate

LATE = {"predict": {"duration": {"over": "5d"}}}
TARGETS = {
    "late": LATE,
    "eta": {"predict": {"remaining_time": {}}, "update": {"strategy": "non_cumulative", "window": 300}},
    "quick": {"predict": {"duration": {"over": "3d"}}, "features": {"case": ["amount"]}},
}


def with_targets(caseward, desk, log, targets=TARGETS):
    return Feed(caseward, desk, log, predict=..., targets=targets)


def test_events_are_stored_once_and_each_target_has_its_own_models(caseward, desk):
    feed = with_targets(caseward, desk, log := simulate(60))
    assert {name: day["deployed"] for name, day in feed.run(40)["targets"].items()} == dict.fromkeys(
        TARGETS, 1
    )
    assert desk.query("SELECT count(*) FROM events") == [((log["at"] <= 40).sum(),)]
    assert caseward("retrain", "--target", "quick")["deployed"] == 2
    assert {name: each["model"] for name, each in caseward("status")["targets"].items()} == {
        "late": 1,
        "eta": 1,
        "quick": 2,
    }
    assert caseward("models", "--target", "eta")[0]["strategy"] == "non_cumulative"
    assert "kind" not in str([case["reasons"] for case in caseward("cases", "--target", "quick")])
    assert max(case["prediction"] for case in caseward("cases", "--target", "eta")) > 2
    for view in ("cases", "open_cases", "predictions", "models"):
        assert {name for (name,) in desk.query(f"SELECT DISTINCT target FROM report_{view}")} == set(TARGETS)
    assert "one of: late, eta, quick" in caseward("cases", status=2)
    assert "no target 'lat'" in caseward("models", "--target", "lat", status=2)


def test_a_target_predicts_as_it_would_alone(caseward, desk):
    def predictions(target):
        sql = """SELECT to_jsonb(r) - 'target' FROM report_predictions r
            WHERE target = %s ORDER BY case_id, as_of, model"""
        return desk.query(sql, target)

    for feed in (
        lambda: with_targets(caseward, desk, simulate(60)),
        lambda: Feed(caseward, desk, simulate(60)),
    ):
        feed = feed()
        feed.run(30)
        feed.run_until(50, every=10)
        if len(desk.process.targets) > 1:
            together = predictions("late")
            caseward("remove", "--yes")
            for file in (desk.folder / "inbox").iterdir():
                file.unlink()
    assert predictions("default") == together != []


def test_what_is_about_the_data_is_told_once(caseward, desk, slack):
    log = simulate(62)
    log.loc[log["start"] > 40, "amount"] *= 2
    feed = with_targets(caseward, desk, log[log["at"] < 62])
    feed.run(40)
    assert all(day["triggers"] for day in feed.run(55)["targets"].values())
    feed.run(70)
    assert [(each["kind"], each["target"]) for each in caseward("incidents")] == [
        ("silence", None),
        ("drift", "late"),
    ]
    assert [each["kind"] for each in caseward("alerts")].count("drift") == 1
    assert "drift" in [each["kind"] for each in caseward("incidents", "--target", "eta")]
    assert any("tickets.eta: version 1 is live" in title for title in slack.titles)


def test_predict_becomes_a_target_with_its_models_and_another_joins(caseward, desk):
    feed = Feed(caseward, desk, simulate(60))
    feed.run(40)
    caseward("pin")
    feed.configure(predict=..., targets={"eta": TARGETS["eta"], "late": LATE})
    assert {name: day["deployed"] for name, day in feed.run(41)["targets"].items()} == {
        "eta": 1,
        "late": None,
    }
    late, eta = (caseward("status", "--target", name) for name in ("late", "eta"))
    assert late["pinned"] and (late["events"], late["cases"]) == (eta["events"], eta["cases"])


def test_a_target_that_leaves_the_file_leaves_the_views_and_can_return_or_be_removed(caseward, desk):
    feed = with_targets(caseward, desk, simulate(60))
    feed.run(40)
    feed.configure(predict=..., targets={"eta": TARGETS["eta"]})
    feed.run(50)
    assert desk.query("SELECT DISTINCT target FROM report_open_cases") == [("eta",)]
    assert "only target" in caseward("remove", "--target", "eta", "--yes", status=2)
    caseward("remove", "--target", "quick", "--yes")
    feed.configure(predict=..., targets=TARGETS)
    feed.run(51)
    assert [len(caseward("models", "--target", name)) for name in ("late", "quick")] == [1, 1]
    assert (
        caseward("models", "--target", "late")[0]["as_of"]
        < caseward("models", "--target", "quick")[0]["as_of"]
    )
    assert len({each["open_cases"] for each in caseward("status")["targets"].values()}) == 1


def test_a_process_is_renamed_and_then_removed_with_all_its_data(caseward, desk):
    feed = with_targets(caseward, desk, simulate(60))
    feed.run(40)
    erased = caseward("forget", "T5")
    assert (erased["events"], erased["cases"]) == (3, 3)
    caseward("rename", "incidents")
    feed.configure(name="incidents", predict=..., targets=TARGETS)
    assert feed.run(41)["stored"] < 100 and caseward("status")["model"] == 1

    desk.file.unlink()
    assert "did you mean 'incidents'?" in caseward.type("remove", "incident", "--yes", status=2).err
    caseward.type("remove", "incidents", "--yes")
    assert [name for name, rows in desk.everything().items() if rows] == ["alembic_version"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"targets": {"eta": TARGETS["eta"]}}, "either 'predict' or"),
        ({"predict": ...}, "either 'predict' or"),
        ({"predict": ..., "targets": {"a b": LATE}}, "letters, digits"),
        ({"predict": ..., "targets": {"late": LATE | {"featurs": {}}}}, "did you mean 'features'"),
    ],
)
def test_a_mistake_in_targets_is_named(desk, settings, message):
    with pytest.raises(UserError, match=message):
        desk.configure(**settings)
