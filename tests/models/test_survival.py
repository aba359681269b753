import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.special import expit

from caseward.cases.history import History, Prefixes, seconds
from caseward.days import DAY
from caseward.models.features.encoder import Encoder
from caseward.models.features.feature import Feature
from caseward.models.features.load import load_features, queueings
from caseward.models.fit import fit_cases
from caseward.models.model import Member, Model
from caseward.models.recalibration import Claims, Recalibration
from caseward.models.survival.calendar import WORKING_DAYS, holidays_of, local_days
from caseward.models.survival.curves import DATES
from caseward.models.training_table import NothingToLearn, training_table
from tests.builders import day, events_of, process_with
from tests.tickets import simulate

FEATURES = {"case": ["kind"], "event": ["team"], "holidays": "ES"}
QUESTIONS = [{"duration": {"over": "5d"}}, {"remaining_time": {"until": ["Closed"]}}]
ROWS = st.lists(
    st.tuples(
        st.sampled_from("pqrs"),
        st.sampled_from(["a", "b", "Closed"]),
        st.integers(0, 40).map(lambda halves: halves / 2),
        st.fixed_dictionaries({"kind": st.sampled_from([None, "x"]), "team": st.sampled_from("AB")}),
    ),
    min_size=5,
    max_size=20,
)


def simulated(days, per_day=20):
    log = simulate(days, per_day)[["case", "activity", "time", "kind"]]
    return log.astype({"time": "datetime64[us, UTC]"})


def fitted(process, history):
    return Model((Member(fit_cases(process, history, np.arange(len(history.case_ids)))),))


def open_cases(history):
    return history.at_present(np.flatnonzero(np.isnan(history.completed_at)))


@settings(max_examples=25)
@given(ROWS, st.integers(8, 80).map(lambda quarters: quarters / 4))
def test_later_events_of_any_case_change_no_feature(rows, cut):
    process, events = process_with(features=FEATURES), events_of(*rows)
    features = [feature for each in queueings(process) for feature in load_features(each)]
    features += [Feature("lately", value="4"), Feature("since", "activity", "a")]
    then, later = (History.of(events, day(each), process.complete) for each in (cut, 30))
    asked = then.at_present(np.arange(len(then.case_ids)))
    same = later.first_row[later.case_ids.get_indexer(then.case_ids)] + then.lengths - 1
    np.testing.assert_array_equal(
        Encoder(process, then, asked).matrix(features),
        Encoder(process, later, Prefixes(same, asked.at)).matrix(features),
    )


@pytest.mark.parametrize("predict", QUESTIONS)
@settings(max_examples=8)
@given(ROWS, st.integers(8, 20))
def test_later_events_change_no_training_table(predict, rows, cut):
    process = process_with(predict=predict, features=FEATURES, model={"max_prefixes": 100})

    def table(events):
        history = History.of(events, day(cut), process.complete)
        try:
            found = training_table(process, history, np.arange(len(history.case_ids)), None)
        except NothingToLearn:
            return None
        return found.features, found.matrix, found.target.values, found.target.weights, found.baseline

    events = events_of(*rows)
    np.testing.assert_equal(table(events), table(events[events["time"] <= day(cut)]))


def test_a_queue_shows_its_length_and_that_it_has_stalled():
    rows = [(f"c{n}", "a", n + 0.5) for n in range(300)] + [(f"c{n}", "Closed", n + 1.5) for n in range(280)]
    process = process_with()
    history = History.of(events_of(*rows), day(300), process.complete)
    asked = history.at_events(history.first_row[history.case_ids.get_indexer(["c279", "c299"])])
    features = [Feature("load", "activity", name) for name in ("waiting", "ended 2")]
    flowing, stalled = Encoder(process, history, asked).matrix(features)
    assert flowing == pytest.approx([1, 0.9], abs=0.1)
    assert stalled[0] > 12 and stalled[1] < 0.02
    # What else is asked decides how many days are read, and nothing more.
    np.testing.assert_array_equal(Encoder(process, history, asked[1:]).matrix(features)[0], stalled)


def test_a_backlog_is_named_as_the_reason():
    """Every third fortnight brings a flood of cases, and those all take long."""
    begun = [(on + n / 40, on % 42 < 14) for on in range(210) for n in range(12 if on % 42 < 14 else 3)]
    rows = [(f"c{n}", "a", at) for n, (at, _) in enumerate(begun)]
    rows += [(f"c{n}", "Closed", at + (8 if flood else 3)) for n, (at, flood) in enumerate(begun)]
    process = process_with()
    history = History.of(events_of(*rows), day(175.5), process.complete)
    reasons = fitted(process, history).explain(process, history, open_cases(history))["reasons"].iloc[-1]
    assert any(re.fullmatch(r"the queue.* is [1-9]\.\d times its usual length", each) for each in reasons)


def test_working_days_leave_out_weekends_and_a_countrys_holidays():
    def working(**features):
        process = process_with(features=features)
        easter = local_days(np.array([day(84.5).timestamp(), day(92).timestamp()]), process)
        return np.diff(WORKING_DAYS.elapsed(easter, holidays_of(process))).item()

    assert (working(), working(holidays="ES"), working(holidays="GB-ENG")) == pytest.approx((5.5, 4.5, 3.5))
    with pytest.raises(ValidationError, match="write an ISO code"):
        working(holidays="Narnia")


def test_the_cases_that_are_still_open_keep_the_prediction_from_being_hopeful():
    random = np.random.default_rng(0)
    start, took = random.uniform(0, 20, 800), random.exponential(10, 800)
    rows = [(f"c{n}", "a", start[n]) for n in range(800)]
    events = events_of(*rows, *((f"c{n}", "Closed", start[n] + took[n]) for n in range(800)))

    def median(timed):
        process = process_with(predict={"remaining_time": {}}, model={"time_to_event": timed})
        history = History.of(events, day(20), process.complete)
        return fitted(process, history).predict(process, history, open_cases(history))["value"].median()

    assert median(timed=True) == pytest.approx(10 * np.log(2), rel=0.25)
    assert median(timed=False) < 4


def test_the_baseline_keeps_to_the_wall_clock_where_a_timer_ends_the_cases():
    process, starts = process_with(), [n / 50 for n in range(500) if n // 50 % 7 < 5]
    rows = [
        (f"c{n}", name, start + age)
        for n, start in enumerate(starts)
        for name, age in (("a", 0), ("Closed", 4.9))
    ]
    history = History.of(events_of(*rows), day(11), process.complete)
    assert fitted(process, history).predict(process, history, open_cases(history))["baseline"].max() < 0.02


def test_the_risk_and_the_dates_of_a_case_agree():
    process, events = process_with(features={"case": ["kind"]}), simulated(40)
    history = History.of(events, day(35), process.complete)
    made = fitted(process, history).explain(process, history, asked := open_cases(history))
    ids = history.case_ids[history.case_of_row[asked.rows]]
    earliest, expected, latest = dates = [seconds(made[name]) for name in DATES]
    assert (asked.at <= earliest).all() and (earliest <= expected).all() and (expected <= latest).all()
    assert seconds(made["deadline"]) == pytest.approx(
        seconds(events.groupby("case")["time"].min()[ids]) + 5 * DAY
    )
    for date, risk in zip(dates, (0.9, 0.5, 0.1), strict=True):
        assert ((date > seconds(made["deadline"])) == (made["value"] > risk)).all()
    assert made["certain"].any() and made["value"].min() < 0.1

    ended = seconds(events.groupby("case")["time"].max()[ids])
    assert 0.7 < np.mean((earliest <= ended) & (ended <= latest)) < 0.95


def test_a_deadline_in_business_hours_is_known_far_ahead():
    process = process_with(predict={"duration": {"over": "80h", "calendar": {"hours": "09:00-17:00"}}})
    rows = [(f"c{n}", name, n + age) for n in range(60) for name, age in (("a", 0), ("Closed", 10 + n % 9))]
    history = History.of(events_of(*rows, ("new", "a", 70)), day(70), process.complete)
    made = fitted(process, history).predict(process, history, history.at_present(np.array([60])))
    assert made["deadline"].item() == pd.Timestamp("2024-03-25 09:00", tz="UTC")


def test_recalibration_follows_a_change_of_level_and_then_forgets_it():
    random, found, shifts = np.random.default_rng(0), Recalibration(until=1), []
    for until, shift in enumerate([1.5] * 12 + [0] * 16, 2):
        odds = random.normal(size=500)
        found = found.updated(Claims(odds, 0 * odds, random.random(500) < expit(odds + shift), 500), until, 1)
        shifts.append(found.apply(np.zeros(1), np.zeros(1)).item())
    assert 0.5 < shifts[0] < shifts[11] < 1.5 and shifts[11] > 1.1 and abs(shifts[-1]) < 0.1
