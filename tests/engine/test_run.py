from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise

import psycopg2
import pytest

from caseward.db.connection import Store
from caseward.engine.day import run_day
from caseward.engine.replay import prepare_replay
from caseward.models.predictions import list_open_cases
from tests.builders import day
from tests.desk import LEARNING, Desk, tickets


@pytest.fixture
def busy(desk):
    desk.configure(**LEARNING).deliver("log.csv", tickets(days=60))
    return desk


def test_the_first_model_waits_for_cohorts_and_says_so(busy):
    assert busy.run(7).deployed is None
    assert "too few labelled cases" in busy.status["verdicts"][0]["summary"]
    first = busy.run(20)
    assert (first.deployed, first.triggers, first.scored) == (1, ["first_model"], busy.status["open_cases"])


def test_open_cases_are_ranked_and_certain_ones_are_marked(busy):
    busy.run(30)
    kind_of = dict(busy.query("SELECT DISTINCT case_id, attributes ->> 'kind' FROM events"))
    cases = busy.read(list_open_cases)
    assert [case["prediction"] for case in cases] == sorted(
        (case["prediction"] for case in cases), reverse=True
    )
    assert {case["certain"] for case in cases} == {True, False}
    for case in cases:
        assert case["certain"] == (case["started_at"] < day(25)) and case["model"] == 1
        assert case["predicted"] == (kind_of[case["case"]] == "hard")


def test_running_again_changes_nothing(busy, slack):
    for on in (20, 25, 30):
        busy.run(on)
        before, sent = busy.everything(), len(slack.messages)
        again = busy.run(on)
        assert (again.ingested, again.scored, again.triggers, again.deployed) == (0, 0, [], None)
        assert (busy.everything(), len(slack.messages)) == (before, sent)


def test_runs_at_once_do_the_work_of_one(busy, slack):
    def run(_):
        with Store(busy.url) as store:
            return busy.run(20, store)

    with ThreadPoolExecutor(3) as pool:
        days = list(pool.map(run, range(3)))
    assert sum(each.ingested for each in days) == busy.status["events"]
    assert busy.query("SELECT (SELECT count(*) FROM versions), (SELECT count(*) FROM scorings)") == [(1, 1)]
    assert slack.titles == ["tickets: version 1 is live"]


def test_a_missed_week_is_made_up_by_the_next_run(busy):
    other = Desk(busy.folder / "other", busy.url).configure(name="other", **LEARNING)
    with other.store:
        other.deliver("log.csv", tickets(days=60))
        for on in range(22, 31):
            other.run(on) if on > 22 else other.run(20)
        busy.run(20)
        assert busy.run(30).deployed == 2
        for part in ("events", "cases", "models"):
            assert busy.contents()[part] == other.contents()[part]


def test_a_replay_gives_the_store_of_deliveries_and_can_be_taken_up_again(desk):
    log, every = tickets(days=30), timedelta(days=10)
    desk.configure(**LEARNING)
    for after, on in pairwise((0, 10, 20, 30, (log["time"].max() - day(0)).days + 1)):
        desk.deliver(f"{on}.csv", log[log["time"].between(day(after), day(on), "right")])
        desk.run(on)
    delivered = desk.contents()

    log.to_csv(path := desk.folder / "log.csv", index=False)
    desk.configure(name="replayed", **LEARNING)
    for until, runs in ((day(20), 2), (None, 2), (None, 0)):
        times = prepare_replay(desk.store, desk.process, path, every, until, now=day(1000))
        assert len(times) == runs
        for time in times:
            run_day(desk.store, desk.process, time)
    assert desk.contents() == delivered


def test_a_replay_ends_with_the_last_day_of_its_log(desk):
    log = tickets(20)
    log[log["time"] < day(15)].to_csv(path := desk.folder / "log.csv", index=False)
    times = prepare_replay(desk.store, desk.process, path, timedelta(days=14), None, now=day(1000))
    assert times == [day(14), day(15)]


def test_predictions_cannot_be_changed(busy):
    busy.run(20)
    with pytest.raises(psycopg2.Error, match="append-only"):
        busy.query("UPDATE predictions SET value = 0")


@pytest.mark.parametrize(
    "predict", [{"rule": 'F("Closed") & G(!"Gone")'}, {"remaining_time": {}}, {"next_activity": {}}]
)
def test_other_indicators_run_in_production(busy, predict):
    busy.configure(**LEARNING, predict=predict)
    assert [busy.run(on).deployed for on in (30, 40)] == [1, 2]
    assert all(case["prediction"] is not None for case in busy.read(list_open_cases))
    assert bool(busy.status["forecast"]) == ("next_activity" not in predict)


def test_the_month_is_forecast_from_outcomes_and_predictions(busy):
    busy.run(28)
    [january] = busy.status["forecast"]
    busy.run(60)
    [(final,)] = busy.query("SELECT avg(outcome::int)::float FROM cases WHERE started_at <= %s", day(28))
    assert january["decided"] < january["cases"]
    assert january["low"] <= final <= january["high"]
