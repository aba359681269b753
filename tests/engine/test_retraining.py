import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caseward.alerts.outbox import list_alerts
from caseward.db.connection import Store
from caseward.engine.day import retrain
from caseward.engine.decision import request_by_hand
from caseward.errors import UserError
from caseward.events.erasure import forget
from caseward.events.sources import ingest
from caseward.feed.clock import update_cases
from caseward.models import fit
from caseward.models.deployments import promote, roll_back, set_pin
from caseward.models.predictions import list_open_cases
from caseward.models.registry import list_versions
from caseward.models.selection import choose_cases
from caseward.models.strategies import STRATEGIES
from caseward.retraining import stages
from tests.builders import day
from tests.desk import LEARNING, Desk, tickets


@pytest.fixture
def live(desk):
    """Version 1 is live."""
    desk.configure(**LEARNING).deliver("log.csv", tickets(days=70))
    desk.run(30)
    return desk


def by_hand(desk, **changes):
    return request_by_hand(desk.store, desk.process, str(uuid.uuid4()), "tester", **changes)


def test_a_version_records_how_it_came_to_be(live):
    assert [live.run(on).deployed for on in (39, 40)] == [None, 2]
    first, second = live.read(list_versions)
    assert (first["verdict"], first["deployed"]) == ("first", False)
    assert (second["verdict"], second["deployed"], second["parent"], second["members"]) == (
        "passed",
        True,
        1,
        2,
    )
    assert second["reason"].startswith("periodic: 10.0 days")
    assert second["settings"]["update"]["window"] == second["cases"] == 200
    assert "lightgbm" in second["libraries"]
    assert second["scores"]["f1"] > 0.9 and second["live_scores"]["f1"] > 0.9


def test_it_trains_on_whole_cohorts_and_is_judged_on_cases_that_neither_model_saw(live):
    update_cases(live.store, live.process, day(40))
    selection = live.read(choose_cases, live.process)
    [(seen,)] = live.query("SELECT cases FROM fits")
    assert len(selection.held_out) >= 30
    assert not set(selection.held_out) & {*seen, *selection.trial}
    begun_by = live.read(lambda tx: tx.watermark) - (day(5) - day(0))
    cohorts = live.query("SELECT case_id FROM cases WHERE started_at <= %s ORDER BY started_at", begun_by)
    assert selection.chosen == [case for (case,) in cohorts[-200:]]

    live.run(40)
    assert live.query("SELECT cases FROM fits ORDER BY id") == [
        (seen,),
        (selection.chosen + selection.young,),
    ]


@settings(max_examples=6)
@given(
    st.integers(17, 30), st.sampled_from(list(STRATEGIES)), st.sampled_from(["duration", "remaining_time"])
)
def test_later_events_change_no_training_set_label_or_model(desk, on, strategy, kind):
    log, found = tickets(days=40, seed=on), []
    asked = {
        "features": LEARNING["features"],
        "predict": {kind: {"over": "5d"} if kind == "duration" else {}},
        "update": {"window": 50, "strategy": strategy},
    }
    for known in (log[log["time"] <= day(on)], log):
        each = Desk(desk.folder / uuid.uuid4().hex, desk.url)
        with each.store:
            each.configure(name=each.folder.name, **asked).deliver("log.csv", known)
            assert each.run(on).deployed == 1
            fits = """SELECT f.cases, checksum FROM fits f JOIN present_targets t ON t.id = target_id
                WHERE process = %s"""
            found.append((each.contents(), each.query(fits, each.process.name)))
    assert found[0] == found[1]


def test_a_clearly_worse_challenger_is_kept_with_the_reason(live):
    live.configure(**LEARNING, model={"trees": 1, "leaves": 2, "feature_share": 0.01})
    assert live.run(40).deployed is None
    loser = live.read(list_versions)[-1]
    assert (loser["version"], loser["verdict"], live.status["model"]) == (2, "worse", 1)
    assert "clearly worse" in loser["verdict_reason"] and "not live" in live.read(list_alerts)[-1]["title"]
    assert live.run(41).triggers == []


def test_a_due_retraining_says_what_it_waits_for(live):
    live.configure(**LEARNING | {"update": LEARNING["update"] | {"min_new_cases": 500}})
    assert live.run(40).deployed is None
    assert "of the 500 newly labelled cases" in live.status["decision"]


def test_a_failed_deployment_leaves_no_trace_and_the_next_run_finishes_it(live):
    live.query("ALTER TABLE alerts ADD CONSTRAINT full_disk CHECK (key <> 'version 2')")
    with pytest.raises(Exception, match="full_disk"):
        live.run(40)
    assert live.status["model"] == 1
    assert {case["model"] for case in live.read(list_open_cases)} == {1}
    live.query("ALTER TABLE alerts DROP CONSTRAINT full_disk")
    assert live.run(41).deployed == 2


def test_each_stage_can_be_repeated(live):
    number = by_hand(live, strategy="cumulative", window="")
    for stage in (stages.select, stages.train, stages.evaluate, stages.deploy):
        stage(live.store, live.process, number)
        before = live.everything()
        stage(live.store, live.process, number)
        assert live.everything() == before
    assert live.read(list_versions)[-1]["strategy"] == "cumulative"


def test_only_a_version_that_a_trigger_brings_about_is_routine(live):
    live.run(40)
    retrain(live.store, live.process, request_by_hand(live.store, live.process, "check this", "tester"))
    routine = live.query("SELECT key FROM alerts WHERE routine AND starts_with(key, 'version')")
    assert (routine, len(live.read(list_versions))) == ([("version 2",)], 3)


def test_a_bad_request_by_hand_names_the_mistake(live):
    with pytest.raises(UserError, match="window: 'soon' is not a span"):
        by_hand(live, window="soon")


def test_rollback_steps_back_through_what_was_live_and_scores_again(live):
    live.run(40), live.run(50)
    assert [roll_back(live.store, live.process, "tester") for _ in range(2)] == [2, 1]
    assert {case["model"] for case in live.read(list_open_cases)} == {1}
    with pytest.raises(UserError, match="no version was live before"):
        roll_back(live.store, live.process, "tester")
    with pytest.raises(UserError, match="no version 9"):
        roll_back(live.store, live.process, "tester", to=9)
    assert roll_back(live.store, live.process, "tester", to=3) == live.status["model"] == 3


def test_a_pin_holds_against_triggers_and_retrainings(live):
    set_pin(live.store, live.process, "tester", True)
    assert live.run(40).deployed is None
    assert "version 1 is pinned" in live.status["decision"]
    assert (
        retrain(live.store, live.process, by_hand(live)).result
        == "version 2 is not live: version 1 is pinned"
    )
    set_pin(live.store, live.process, "tester", False)
    assert live.run(50).deployed == 3


def test_a_rollback_during_a_retraining_wins(live):
    live.run(40)
    number = by_hand(live)
    for stage in (stages.select, stages.train, stages.evaluate):
        stage(live.store, live.process, number)
    roll_back(live.store, live.process, "tester")
    stages.deploy(live.store, live.process, number)
    assert live.status["model"] == 1


def test_no_transaction_is_open_during_a_fit_and_a_case_forgotten_meanwhile_is_in_none(desk, monkeypatch):
    sql = """SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND state = 'idle in transaction'"""
    learn, still_open = fit._learn, []

    def watched(*arguments):
        still_open.extend(desk.query(sql))
        if still_open == [(0,)]:
            with Store(desk.url) as other:
                forget(other, desk.process, "T100")
        return learn(*arguments)

    monkeypatch.setattr(fit, "_learn", watched)
    desk.configure(**LEARNING).deliver("log.csv", tickets(days=30))
    assert desk.run(30).deployed == 1
    assert set(still_open) == {(0,)}
    [(cases,)] = desk.query("SELECT cases FROM fits")
    assert "T101" in cases and "T100" not in cases


def evaluated(desk, on):
    update_cases(desk.store, desk.process, day(on))
    number = by_hand(desk)
    return [
        step(desk.store, desk.process, number) for step in (stages.select, stages.train, stages.evaluate)
    ][-1]


def test_a_young_case_that_is_forgotten_before_the_final_fit_is_not_in_it(live):
    retraining = evaluated(live, 40)
    forgotten, kept = retraining.selection["young"][:2]
    forget(live.store, live.process, forgotten)
    stages.deploy(live.store, live.process, retraining.id)
    [(cases,)] = live.query("SELECT cases FROM fits ORDER BY id DESC LIMIT 1")
    assert kept in cases and forgotten not in cases


def test_a_version_cannot_be_promoted_before_its_final_fit(live):
    evaluated(live, 40)
    with pytest.raises(UserError, match="version 2 has not had its final fit"):
        promote(live.store, live.process, "tester")


def test_a_model_never_answers_a_question_that_it_was_not_trained_for(live):
    live.configure(**LEARNING, predict={"duration": {"over": "2d"}})
    ingest(live.store, live.process, day(30))
    update_cases(live.store, live.process, day(30))
    assert live.status["model"] is None
    assert {case["model"] for case in live.read(list_open_cases)} == {None}
    assert live.run(30).deployed == 2
    assert live.read(list_versions)[-1]["members"] == 1


@pytest.mark.parametrize(("triggers", "doubled"), [({}, ["warm_up"]), ({"periodic": {}}, [])])
def test_a_small_first_model_is_replaced_unless_only_the_calendar_counts(desk, triggers, doubled):
    desk.configure(update={"window": 200, "triggers": triggers}).deliver("log.csv", tickets(days=60))
    fired = [desk.run(on).triggers for on in (12, 14, 24, 40)]
    assert fired == [["first_model"], [], doubled, []]


def test_the_first_training_names_an_attribute_that_gives_the_outcome_away(live, slack):
    [warning] = live.read(list_versions)[0]["warnings"]
    assert warning.startswith("kind may give the outcome away") and warning in str(slack.messages[0])
    live.run(40)
    assert live.read(list_versions)[1]["warnings"] == []
