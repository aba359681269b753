import gzip
import json

import numpy as np
import pandas as pd
import pytest

from caseward.models.features.bucketings import BUCKETINGS
from caseward.models.features.encodings import ENCODINGS
from caseward.models.fit import Fit, NothingToLearn, UnreadableFit, fit_cases
from caseward.models.learners import LEARNERS
from caseward.models.model import Member, Model, score
from caseward.models.survival.ahead import AHEAD
from tests.builders import events_of, process_with
from tests.models.tickets import QUESTIONS, history_of, ticket_process, tickets

TRAINING, LATER = np.arange(200), np.arange(200, 300)
GOOD = {"binary": ("f1", 0.9), "regression": ("skill", 0.2), "multiclass": ("accuracy", 0.9)}
MEMBERS = [
    *({"model": {"learner": name}} for name in LEARNERS),
    *({"features": {"encoding": name}} for name in ENCODINGS if name != "aggregation"),
    *({"features": {"bucketing": name}} for name in BUCKETINGS if name != "zero"),
]


@pytest.mark.parametrize("task", QUESTIONS)
@pytest.mark.parametrize("settings", MEMBERS, ids=str)
def test_every_member_learns_every_task_and_survives_storage(task, settings):
    process = ticket_process(task, **settings)
    history = history_of(tickets(), process)
    fit = fit_cases(process, history, TRAINING)
    model, loaded = Model((Member(fit),)), Model((Member(Fit.from_bytes(fit.to_bytes())),))
    prefixes = history.at_events(history.first_row[LATER])

    measure, least = GOOD[task]
    assert score(process, model, history, LATER)[measure] > least
    pd.testing.assert_frame_equal(*(each.predict(process, history, prefixes) for each in (model, loaded)))
    assert any(
        "Team began as B" in reasons
        for reasons in loaded.explain(process, history, prefixes)["reasons"].tolist()
    )
    assert sum(loaded.importance().values()) == pytest.approx(1)


def test_the_same_cases_give_the_same_bytes_whatever_else_the_history_holds():
    process, events = ticket_process(features={"load": False}, model={"max_prefixes": 100}), tickets()
    alone = history_of(events[events["case"] >= "T00200"], process)
    first = fit_cases(process, history_of(events, process), LATER[::-1])
    assert first.to_bytes() == fit_cases(process, alone, np.arange(100)).to_bytes()


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("task", QUESTIONS)
def test_two_cases_are_enough_to_fit(task, learner):
    process = ticket_process(task, model={"learner": learner})
    history = history_of(tickets(20), process)
    model = Model((Member(fit_cases(process, history, np.array([0, 5]))),))
    prefixes = history.at_events(history.first_row)
    assert np.isfinite(model.predict(process, history, prefixes)["value"]).all()
    assert len(model.explain(process, history, prefixes)["reasons"].tolist()) == 20


@pytest.mark.parametrize("timed", [True, False])
def test_a_window_of_one_class_predicts_that_class(timed):
    process = ticket_process(model={"time_to_event": timed})
    history = history_of(tickets(slow_team="none"), process)
    model = Model((Member(fit_cases(process, history, TRAINING)),))
    assert model.predict(process, history, history.at_events(history.first_row))["value"].max() < 0.01
    assert timed or model.importance() == {}


def test_a_case_of_thousands_of_events_counts_as_one_case():
    process = process_with(predict={"activity": ["Escalated"]})
    events = events_of(*(("long", "Active", n / 1000) for n in range(3000)), ("long", "Closed", 4))
    assert fit_cases(process, history_of(events, process), np.array([0])).rows < 500


def test_cases_that_are_certain_from_the_start_are_refused():
    process = process_with(predict={"activity": ["New"]})
    with pytest.raises(NothingToLearn, match="certain from the first event"):
        fit_cases(process, history_of(tickets(), process), TRAINING)


@pytest.mark.parametrize(
    "change", [{"format": 99}, {"learned": [["Popen", {}]]}, {"learned": [["Trees", {"text": "x"}]]}, None]
)
def test_a_damaged_or_foreign_fit_is_one_kind_of_error(change):
    process = ticket_process()
    data = fit_cases(process, history_of(tickets(), process), TRAINING).to_bytes()
    data = (
        gzip.compress(json.dumps(json.loads(gzip.decompress(data)) | change).encode())
        if change
        else data[:99]
    )
    with pytest.raises(UnreadableFit, match="retrain or roll back"):
        Fit.from_bytes(data)


def test_a_telling_value_is_kept_among_commoner_ones_that_say_nothing():
    noise = {f"noise{n}": np.random.default_rng(n).choice(["x", "y"], 900, p=[0.9, 0.1]) for n in range(40)}
    process = ticket_process(features={"event": list(noise), "max_features": 20})
    fit = fit_cases(process, history_of(tickets().assign(**noise), process), TRAINING)
    assert len(fit.features) == 20 + len(AHEAD)
    assert "team" in {feature.column for feature in fit.features}


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_cases_that_look_alike_but_end_differently_get_the_base_rate(task, learner):
    predict = {"activity": ["Refused"]} if task == "binary" else QUESTIONS[task]
    process = process_with(
        predict=predict, complete={"activities": ["Closed", "Refused"]}, model={"learner": learner}
    )
    ends = ["Refused", "Refused", "Refused", "Closed"] * 10
    events = events_of(
        *(row for n, end in enumerate(ends) for row in [(f"c{n}", "New", 0), (f"c{n}", end, 1)])
    )
    history = history_of(events, process)
    model, prefixes = (
        Model((Member(fit_cases(process, history, np.arange(40))),)),
        history.at_events(np.array([0])),
    )
    assert model.predict(process, history, prefixes)["value"][0] == pytest.approx(0.75, abs=0.05)
    assert model.explain(process, history, prefixes)["reasons"].tolist() == [[]]
