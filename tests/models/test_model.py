import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from caseward.cases.history import Prefixes
from caseward.models.calibration import Calibration
from caseward.models.cohort import Cohort
from caseward.models.fit import fit_cases
from caseward.models.gate import is_age, judge
from caseward.models.model import Member, Model, next_model, score
from tests.builders import day, events_of
from tests.models.tickets import QUESTIONS, history_of, ticket_process, tickets

DAY = 86_400
BEFORE, AFTER, LATEST, NONE = np.arange(200), np.arange(200, 400), np.arange(400, 500), np.arange(0)


def swapped(process):
    """The teams swap speeds after 200 tickets, and only the team tells."""
    events = pd.concat([tickets(200), tickets(300, seed=1, slow_team="A", first_day=200)])
    history = history_of(events[~events["activity"].isin(["Active", "Escalated"])], process)
    return history, fit_cases(process, history, BEFORE), fit_cases(process, history, AFTER)


def alone(fit):
    return Model((Member(fit),))


def test_the_ensemble_drops_a_last_member_that_failed_unless_it_is_the_only_one():
    process = ticket_process()
    history, stale, fresh = swapped(process)

    def following(*fits):
        live = Model(tuple(Member(fit, age) for age, fit in enumerate(fits))[::-1])
        return [(each.fit, each.age) for each in next_model(process, live, fresh, history, LATEST).members]

    assert following(stale, fresh) == [(fresh, 2), (fresh, 0)]
    assert following(fresh, stale) == [(stale, 2), (fresh, 1), (fresh, 0)]
    assert following(stale) == [(stale, 1), (fresh, 0)]


@pytest.mark.parametrize(("strategy", "members"), [("ensemble", 9), ("cumulative", 1)])
def test_members_fade_and_their_number_is_bounded(strategy, members):
    process = ticket_process(update={"strategy": strategy})
    history, fit, _ = swapped(process)
    model = None
    for _ in range(20):
        model = next_model(process, model, fit, history, NONE)
    assert [each.weight for each in model.members] == pytest.approx(np.exp(-np.arange(members)[::-1] / 3))


def test_risk_moves_with_the_clock_until_it_is_certain():
    process = ticket_process(features={"case": []})
    _, fit, _ = swapped(process)
    waiting = history_of(events_of(("new", "New", 0)), process, day(6))
    prefixes = Prefixes(np.zeros(3, int), waiting.times[0] + np.array([0, 4.5, 6]) * DAY)
    predictions = alone(fit).predict(process, waiting, prefixes)
    assert predictions["value"][0] < 0.8 < predictions["value"][1] < predictions["value"][2] == 1
    assert predictions["certain"].tolist() == [False, False, True]
    assert [bool(reasons) for reasons in alone(fit).explain(process, waiting, prefixes)["reasons"].tolist()][
        1:
    ] == [True, False]


@pytest.mark.parametrize(
    ("task", "timed"), [*((task, False) for task in QUESTIONS), ("binary", True), ("regression", True)]
)
def test_every_task_is_tuned_stored_and_asked_about_nothing(task, timed):
    process = ticket_process(task, model={"time_to_event": timed})
    history = history_of(tickets(500, noise=0.2), process)
    model = alone(fit_cases(process, history, BEFORE)).calibrated(process, history, AFTER)
    assert Calibration.from_json(json.loads(json.dumps(asdict(model.calibration)))) == model.calibration
    assert (model.calibration == Calibration()) == (timed and task == "regression")
    assert (
        model.with_newest(model.fits[0]).calibration
        == model.calibrated(process, history, NONE).calibration
        == model.calibration
    )
    assert model.predict(process, history, history.at_events(NONE)).empty
    assert model.explain(process, history, history.at_events(NONE)).empty
    assert score(process, model, history, NONE) == {"cases": 0, "prefixes": 0}
    assert judge(model, model, Cohort(process, history, NONE), "it").outcome == "candidate"
    json.dumps(score(process, model, history, LATEST[:1]), allow_nan=False)
    assert model.predict(process, history, history.at_events(history.last_row))["certain"].all()


def test_a_numbers_interval_holds_what_it_promises():
    process = ticket_process("regression")
    history = history_of(tickets(500), process)
    model = alone(fit_cases(process, history, BEFORE)).calibrated(process, history, AFTER)
    assert score(process, model, history, LATEST)["coverage"] == pytest.approx(0.8, abs=0.07)


def test_certain_prefixes_do_not_flatter_the_score():
    process = ticket_process()
    history, stale, _ = swapped(process)
    assert score(process, alone(stale), history, LATEST)["accuracy"] < 0.3


def test_the_gate():
    process = ticket_process()
    history, stale, fresh = swapped(process)

    def outcome(challenger, rival, cases=LATEST, name="the live model"):
        return judge(alone(challenger), alone(rival), Cohort(process, history, cases), name).outcome

    assert outcome(fresh, stale, name=None) == "first"
    assert outcome(fresh, stale) == outcome(fresh, fresh) == "passed"
    assert outcome(stale, fresh) == outcome(stale, fresh, name=None) == "worse"
    assert outcome(stale, fresh, LATEST[:10]) == "candidate"


def test_the_gate_does_not_forgive_the_live_model_a_wrong_level():
    process = ticket_process(model={"time_to_event": False})
    history = history_of(tickets(500, noise=0.1), process)
    blind = alone(fit_cases(process, history, BEFORE, is_age))
    sharp = alone(fit_cases(process, history, BEFORE))
    cohort = Cohort(process, history, np.append(AFTER, LATEST))
    assert judge(blind, sharp, cohort, "it").outcome == "worse"
    assert judge(blind, Model(sharp.members, Calibration(shift=-8)), cohort, "it").outcome == "passed"
