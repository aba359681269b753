import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from caseward.backtest.protocol import Backtest
from caseward.backtest.results import recommend, summary
from caseward.cases.history import History, timestamps
from caseward.errors import UserError
from caseward.models.calibration import Calibration
from caseward.models.fit import Fit
from caseward.models.model import Member, Model
from caseward.models.strategies import STRATEGIES
from tests.builders import process_with
from tests.models.tickets import QUESTIONS, history_of, ticket_process, tickets

EVENTS = tickets(400, noise=0.2)


def run(process, events=EVENTS, strategies=STRATEGIES, **how):
    backtest = Backtest(process, history_of(events, process), 100, 100, strategies)
    return backtest, list(backtest.rounds(**how))


def test_every_event_between_two_updates_is_predicted_once():
    backtest, rounds = run(ticket_process(), strategies=["baseline"])
    ends = np.sort(backtest.history.completed_at)
    times = backtest.history.times
    assert [len(each.interval.ended) for each in rounds] == [100, 200, 300]
    for each, start, stop in zip(rounds, ends[99::100], ends[199::100], strict=False):
        assert each.interval.rows.tolist() == np.flatnonzero((times > start) & (times <= stop)).tolist()
        assert len(each.predictions["baseline"]) == len(each.interval.rows)


@pytest.mark.parametrize("task", QUESTIONS)
def test_every_strategy_runs_every_task_and_shares_its_fits(task):
    backtest, rounds = run(ticket_process(task))
    found = summary(backtest, rounds)
    assert {name: each["trainings"] for name, each in found.items()} == dict.fromkeys(STRATEGIES, 3) | {
        "baseline": 1
    }
    assert all(each["undecided"] for each in found.values())
    assert backtest.tracks["ensemble"].fits == backtest.tracks["non_cumulative"].fits
    assert len({track.fits[0] for track in backtest.tracks.values()}) == 1


@pytest.mark.parametrize("task", QUESTIONS)
def test_production_gives_the_backtests_prediction_for_the_same_model_and_prefix(task):
    process = ticket_process(task)
    backtest, rounds = run(process, strategies=["ensemble"])
    history, last = backtest.history, rounds[-1]
    model = last.models["ensemble"]
    members = tuple(
        Member(Fit.from_bytes(each.fit.to_bytes()), each.age, each.weight) for each in model.members
    )
    stored = Model(members, Calibration.from_json(json.loads(json.dumps(asdict(model.calibration)))))
    for index in range(0, len(last.interval.rows), 25):
        row = last.interval.rows[index]
        live = History.of(history.events, timestamps(history.times[[row]])[0], process.complete)
        present = live.at_present(live.case_ids.get_indexer([history.events["case"][row]]))
        then = last.predictions["ensemble"][index : index + 1].reset_index(drop=True)
        pd.testing.assert_frame_equal(stored.predict(process, live, present)[then.columns], then)


def test_a_model_knows_nothing_of_what_came_after_its_update():
    process = ticket_process()
    _, rounds = run(process)
    update = timestamps(np.array([rounds[1].interval.start]))[0]
    later = EVENTS["time"] > update
    other = EVENTS.assign(
        team=EVENTS["team"].mask(later, "C"),
        amount=EVENTS["amount"].mask(later, "no number"),
        activity=EVENTS["activity"].mask(later & (EVENTS["activity"] != "Closed"), "Other"),
        time=EVENTS["time"].mask(later, EVENTS["time"] + pd.Timedelta(days=9)),
    )
    for name, model in run(process, other)[1][1].models.items():
        assert model.calibration == rounds[1].models[name].calibration
        assert [fit.to_bytes() for fit in model.fits] == [
            fit.to_bytes() for fit in rounds[1].models[name].fits
        ]


def test_an_outcome_that_is_pure_chance_cannot_be_predicted():
    events = tickets(2000)
    coin = np.random.default_rng(1).random(2000) < 0.5
    events["won"] = np.tile(coin, 3).astype(str)
    process = process_with(
        predict={"attribute": {"name": "won"}}, features={"case": ["won", "team"], "event": ["Won", "amount"]}
    )
    backtest = Backtest(process, history_of(events, process), 400, 400, ["ensemble"])
    found = summary(backtest, list(backtest.rounds()))["ensemble"]
    assert found["undecided"]["auc"] == pytest.approx(0.5, abs=0.05)


def test_models_are_calibrated_at_events_since_only_events_are_predicted():
    backtest, rounds = run(ticket_process(), strategies=["baseline"])
    prefixes = backtest.fit_cache.cohort(rounds[0].interval.ended).prefixes
    assert len(prefixes) == 200
    assert (prefixes.at == backtest.history.times[prefixes.rows]).all()


def test_the_cheapest_is_recommended_unless_updating_pays():
    process = ticket_process()
    steady = recommend(*run(process, tickets(400)))
    assert (steady.strategy, steady.within_noise) == ("baseline", list(STRATEGIES))

    changed = pd.concat([tickets(100), tickets(500, slow_team="A", first_day=100)])
    advice = recommend(*run(process, changed, ["baseline", "non_cumulative"]))
    assert advice.strategy == "non_cumulative"
    assert "periodic: {every: 100d}" in advice.settings


def test_the_drift_strategy_forgets_the_cases_before_a_drift():
    process = ticket_process()
    after = tickets(400, first_day=400).replace({"activity": {"Active": "Triage"}})
    history = history_of(pd.concat([tickets(400), after]), process)
    backtest = Backtest(process, history, 300, 250, ["drift", "non_cumulative"])
    models = list(backtest.rounds())[-1].models
    known = {name: {feature.value for feature in model.fits[0].features} for name, model in models.items()}
    assert "Active" in known["non_cumulative"] - known["drift"]


def test_a_short_log_is_refused():
    with pytest.raises(UserError, match=r"150 of 150 cases are complete.*lower --train"):
        run(ticket_process(), tickets(150))
