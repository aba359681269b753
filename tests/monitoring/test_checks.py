import json
from datetime import timedelta

import pytest

from caseward.alerts.outbox import list_alerts
from caseward.days import day_of
from caseward.models.deployments import set_pin
from caseward.models.registry import list_versions
from caseward.monitoring.accuracy.store import accuracy_series
from caseward.monitoring.drift.store import periods_since
from caseward.monitoring.store import INCIDENTS, acknowledge_incident, list_incidents, open_incidents
from tests.builders import day
from tests.desk import tickets

WATCHED = {
    "features": {"case": ["kind"]},
    "update": {"window": 200, "triggers": {"accuracy": {}, "drift": {}}},
}


def alarms(desk):
    kinds = ("drift", "accuracy", "volume", "silence")
    return [
        (each["kind"], (each["as_of"] - day(0)).days)
        for each in desk.read(list_alerts)
        if each["kind"] in kinds
    ]


def verdict(desk, name):
    return next(each for each in desk.status["verdicts"] if each["trigger"] == name)


def started(log):
    return log.groupby("case")["time"].transform("min")


def run(desk, log, days, **settings):
    desk.configure(**WATCHED | settings).deliver("log.csv", log)
    return [desk.run(on) for on in days]


def test_odd_but_harmless_data_raises_nothing(desk):
    log = tickets(days=75).assign(constant="x", empty=None, amount=1)
    number, began = log["case"].str[1:].astype(int), started(log)
    log.loc[(began > day(45)) & (number % 25 == 0), "kind"] = "unseen"
    thin = began.between(day(50), day(51))
    weekend = began.between(day(54), day(56))
    log = log[~weekend & ~(thin & (number > number[thin].min() + 2))]
    features = {"case": ["kind", "constant", "empty"], "event": ["amount"]}
    run(desk, log, [30, 44, *range(50, 59), 66, 74], features=features)
    assert alarms(desk) == []
    assert {verdict(desk, name)["state"] for name in ("drift", "accuracy", "volume", "silence")} == {"quiet"}
    assert desk.status["decision"] == "no trigger fired"


def test_weekends_without_any_event_raise_nothing(desk):
    log = tickets(days=70, per_day=20)
    log = log[started(log).dt.day_of_week < 5]
    log.loc[log["time"].dt.day_of_week >= 5, "time"] += timedelta(days=2)
    run(desk, log, [30, 44, *range(53, 60), 63, 69])
    assert alarms(desk) == []


@pytest.mark.parametrize(("role", "value"), [("case", 7.5), ("event", 7.5), ("event", "text")])
def test_a_column_that_the_export_drops_is_a_drift(desk, role, value):
    log = tickets(days=52).assign(extra=value)
    desk.deliver("new.csv", log[log["time"] >= day(45)].drop(columns="extra"))
    features = {"case": ["kind"], "event": []}
    features[role].append("extra")
    run(desk, log[log["time"] < day(45)], [30, 44, 49], features=features)
    assert alarms(desk) == [("drift", 49)]
    assert "'extra' is missing in 100%" in desk.read(open_incidents)["drift"].title


def test_a_feature_that_turns_null_is_one_incident_with_findings_for_a_page(desk):
    log = tickets(days=60)
    log.loc[started(log) >= day(45), "kind"] = None
    run(desk, log, [30, 44, 48, 49, 50])
    assert alarms(desk) == [("drift", 48)]
    [incident] = [each for each in desk.read(list_incidents) if each.kind == "drift"]
    assert (incident.since, incident.opened_at, incident.found_at) == (day(45), day(48), day(50))
    move = incident.findings["moves"][0]
    assert move["words"] == "'kind' is missing in 100% of cases, usually 0%"
    assert move["model_leans_on_it"] and incident.severity == "warning"
    assert move["chart"] == {"labels": ["present", "missing"], "training": [1, 0], "recent": [0, 1]}
    assert "newly labelled cases that it needs from after 2024-02-15" in desk.status["decision"]


@pytest.mark.parametrize("pinned", [False, True])
def test_a_change_during_another_is_an_incident_of_its_own_even_after_an_acknowledgement(desk, pinned):
    log = tickets(days=85, per_day=20).assign(region="north")
    log.loc[started(log) >= day(40), "activity"] = log["activity"].replace("Working", "Triage")
    log.loc[started(log) >= day(40), "region"] = "south"
    log.loc[started(log) >= day(62), "region"] = None
    run(desk, log, [30], features={"case": ["kind", "region"]})
    if pinned:
        set_pin(desk.store, desk.process, "tester", True)
    desk.run(43)
    acknowledge_incident(desk.store, desk.process, desk.read(open_incidents)["drift"].id, "ada", day(43))
    for on in (46, 50, 54, 58, 62, 65, 66, 70, 77, 84):
        desk.run(on)
    assert [on for kind, on in alarms(desk) if kind == "drift"] == [43, 65]
    second, first = (each for each in desk.read(list_incidents) if each.kind == "drift")
    assert second.title.startswith("drift since 2024-03-03: 'region' is missing in 100%")
    assert (first.since, first.acknowledged_by, second.acknowledged_by) == (day(40), "ada", None)
    assert second.findings["topics"][0] == "missing region" and "region" in first.findings["topics"]


def test_more_evidence_of_one_change_is_no_further_change(desk):
    log = tickets(days=90, per_day=20).assign(region="north", team="a", amount=0.0)
    number, after = log["case"].str[1:].astype(int), started(log) >= day(40)
    log.loc[after, "region"] = "south"
    log.loc[after & (number % 8 == 0), "team"] = "b"
    log.loc[after & (log["activity"] == "Closed"), "time"] += timedelta(days=1)
    log["amount"] = number % 10 + (started(log) - day(40)).dt.days.clip(lower=0) / 2
    run(desk, log, [30], features={"case": ["kind", "region", "team", "amount"]})
    set_pin(desk.store, desk.process, "tester", True)
    for on in (42, 44, 47, 51, 56, 62, 70):
        desk.run(on)
    incident = desk.read(open_incidents)["drift"]
    assert len(incident.findings["moves"]) > len(incident.opening_findings["moves"]) + 2
    assert [on for kind, on in alarms(desk) if kind == "drift"] == [42]


def test_a_new_step_is_named_and_scenarios_get_both_tables(desk):
    log = tickets(days=60).assign(region="north")
    log.loc[(started(log) >= day(40)) & (log["activity"] == "Working"), "activity"] = "Triage"
    run(desk, log, [30, 45])
    flow = desk.read(open_incidents)["drift"].findings["control_flow"]
    changes = {(each["activities"][0], each["change"]) for each in flow if each["kind"] == "activity"}
    assert changes == {("Triage", "appeared"), ("Working", "vanished")}

    periods = desk.read(periods_since, desk.process, day_of(day(40)))
    earlier, recent = periods.tables({"kind": True}, ["Triage", "Closed", "Never"])
    assert (earlier["count of Triage"] == 0).all() and recent["count of Triage"].mean() > 0.8
    assert earlier["count of Closed"].mean() == pytest.approx(recent["count of Closed"].mean(), abs=0.15)
    assert recent["wait before Triage"].dropna().to_numpy() == pytest.approx(0.5, abs=1e-3)


def test_an_excused_drift_starts_no_retraining(desk):
    log = tickets(days=70)
    log.loc[started(log) >= day(40), "activity"] = log["activity"].replace("Working", "Triage")
    run(desk, log, [30, 44])
    with desk.store.changing("tickets", "default") as tx:
        tx.update(INCIDENTS, incident := open_incidents(tx)["drift"], excuse="it is the harmless renaming")
    for name, on in (("ada", 44), ("bo", 45)):
        acknowledge_incident(desk.store, desk.process, incident.id, name, day(on))
    assert desk.run(55).deployed is None
    assert desk.status["decision"] == "drift fired, but it is the harmless renaming"
    assert desk.read(open_incidents)["drift"].acknowledged_by == "ada"


@pytest.mark.slow
def test_a_lasting_change_is_retrained_away_under_one_alert_of_each_kind(desk):
    run(desk, tickets(days=170, flipped_from=50), [*range(30, 90, 4), *range(90, 170, 8)])
    assert sorted(kind for kind, _ in alarms(desk)) == ["accuracy", "drift"]
    assert all(incident.closed_at for incident in desk.read(list_incidents))
    times = [version["as_of"] for version in desk.read(list_versions)]
    assert 3 <= len(times) <= 7 and times[-1] < day(120)
    measured = [row["measured"] for row in desk.read(accuracy_series) if row["cases"]]
    assert measured[0] > 0.95 and min(measured) < 0.6 and measured[-1] > 0.95


def test_a_model_that_fails_for_one_segment_is_seen(desk):
    good, bad = tickets(days=70, per_day=30), tickets(days=70, per_day=6, seed=1, flipped_from=45)
    log = [good.assign(tier="basic"), bad.assign(tier="gold", case="G" + bad["case"])]
    desk.configure(**WATCHED, monitoring={"subgroups": ["tier"]})
    for number, part in enumerate(log):
        desk.deliver(f"{number}.csv", part)
    desk.run(30)
    set_pin(desk.store, desk.process, "tester", True)
    for on in range(32, 68, 2):
        desk.run(on)
    falls = desk.read(open_incidents)["accuracy"].findings["falls"]
    assert {fall["subgroup"] for fall in falls} - {""} == {"tier = gold"}
    latest = {row["subgroup"]: row for row in desk.read(accuracy_series) if row["cases"]}
    assert latest["tier = gold"]["high"] < 0.8 < latest["tier = basic"]["low"]
    assert latest["tier = gold"]["estimated"] > 0.9


@pytest.mark.parametrize(
    "predict", [{"activity": ["Working"]}, {"remaining_time": {}}, {"next_activity": {}}]
)
def test_every_kind_of_prediction_is_measured(desk, predict):
    log = tickets(days=65)
    log = log[(log["activity"] != "Working") | (log["kind"] == "hard")]
    run(desk, log, [30, 33, 36, 39, 42, 45, 48, 51, 62], predict=predict)
    assert alarms(desk) == []
    assert [verdict(desk, name)["state"] for name in ("drift", "accuracy")] == ["quiet", "quiet"]
    numbers = verdict(desk, "accuracy")["numbers"]
    assert numbers["low"] <= numbers["measured"] <= numbers["high"]
    assert (numbers["estimate_today"] is None) == ("remaining_time" in predict)
    json.dumps(desk.status["verdicts"], allow_nan=False)


@pytest.mark.parametrize(
    "predict",
    [
        {"duration": {"over": "5d"}},
        {"rule": 'F("Closed") & G(!"Gone")'},
        {"attribute": {"name": "kind", "equals": "hard"}},
        {"remaining_time": {}},
        {"next_activity": {}},
    ],
)
def test_weeks_without_a_case_break_nothing(desk, predict):
    log = tickets(days=90, per_day=4).assign(absent=None)
    log = log[~started(log).between(day(32), day(75)) | (log["case"] == "T230")]
    features = {"case": ["kind", "absent"], "event": ["kind"]}
    run(desk, log, [30, 45, 62, 70], predict=predict, features=features, monitoring={"subgroups": ["kind"]})
    desk.run(77), desk.run(78)
    assert not {"drift", "accuracy"} & {kind for kind, _ in alarms(desk)}


def test_the_end_of_a_log_is_silence_and_no_drift_until_the_data_returns(desk):
    log = tickets(days=70)
    run(desk, log[log["time"] < day(50)], [30, 49, 53, 58, 64])
    assert alarms(desk) == [("silence", 53)]
    desk.deliver("late.csv", log[log["time"] >= day(50)])
    desk.run(65)
    assert alarms(desk) == [("silence", 53)] and not desk.read(open_incidents)


def test_cases_under_way_when_the_log_begins_are_no_drift(desk):
    log = tickets(days=90, per_day=30)
    days = run(desk, log[log["time"] >= day(20)], [28, 31, 38, 45, 52, 59, 66, 73])
    assert [each.triggers for each in days if each.triggers] == [["first_model"], ["warm_up"]]
    assert desk.read(list_versions)[-1]["oldest_case_at"] > day(30)
    assert alarms(desk) == [] and verdict(desk, "drift")["state"] == "quiet"


def test_a_thin_week_is_one_volume_incident_and_no_trigger(desk):
    log = tickets(days=60, per_day=20)
    log = log[(started(log) < day(40)) | (log["case"].str[1:].astype(int) % 5 == 0)]
    days = run(desk, log, [39, 47, 48, 55])
    assert alarms(desk) == [("volume", 47)] and days[-1].triggers == []


def test_with_all_one_trigger_is_not_enough(desk):
    triggers = {"periodic": {"every": "5d"}, "drift": {}, "combine": "all"}
    days = run(desk, tickets(days=50), [30, 45], update={"window": 200, "triggers": triggers})
    assert (days[-1].triggers, days[-1].deployed) == (["periodic"], None)
    assert desk.status["decision"] == "only periodic fired, and all triggers must"
