from datetime import timedelta

import numpy as np
import pytest

from caseward.engine.schedule import overdue_at
from caseward.monitoring.incidents import follow
from caseward.monitoring.policy import LastRetraining, due, waits_for
from caseward.monitoring.verdict import Finding, Verdict
from caseward.monitoring.volume import check_silence, check_volume
from caseward.process.process import PRESETS
from caseward.process.update import Update
from tests.builders import day, process_with

DRIFT = Verdict("drift", "fired", "", finding=Finding("it moved", day(5), [], {"size": 1}))
PERIODIC, QUIET = Verdict("periodic", "fired", ""), Verdict("drift", "quiet", "")
OFFICE_WEEK = [30, 30, 30, 30, 30, 0, 0]


def wait(asking, on, rejections=0, since_change=500, **settings):
    last = LastRetraining(day(10), 1000, rejections, lambda after: since_change if after else 500)
    return waits_for(Update(**settings), asking, {"drift": day(5)}, last, day(on))


def test_a_cooldown_holds_drift_back_and_doubles_after_a_rejection():
    assert "cooldown of 7d" in wait([DRIFT], 16) and wait([DRIFT], 17) is None
    assert "cooldown of 28d" in wait([DRIFT], 17, rejections=2)
    assert wait([DRIFT, PERIODIC], 11) is None
    assert "cooldown" in wait([DRIFT, PERIODIC], 11, triggers={"combine": "all"})


def test_a_drift_waits_for_labelled_cases_from_after_it():
    assert wait([DRIFT], 30, since_change=12).startswith("12 of the 100 newly labelled cases")


def test_triggers_combine_and_other_checks_ask_for_nothing():
    verdicts = [PERIODIC, QUIET, Verdict("volume", "fired", "")]
    both = Update(triggers={"periodic": {}, "drift": {}, "combine": "all"})
    assert due(Update(), verdicts) == [PERIODIC] and due(both, verdicts) == []
    assert due(both, [PERIODIC, DRIFT]) == [PERIODIC, DRIFT]


def test_an_incident_outlasts_a_quiet_spell_and_closes_after_a_calm_one():
    incident = follow(None, DRIFT, day(10))
    for verdict, on in [(QUIET, 20), (DRIFT, 21), (QUIET, 34), (Verdict("drift", "too_little_data", ""), 50)]:
        incident = follow(incident, verdict, day(on))
    assert (incident.opened_at, incident.found_at, incident.closed_at) == (day(10), day(21), None)
    assert follow(incident, QUIET, day(51)).closed_at == follow(incident, None, day(51)).closed_at == day(51)
    assert follow(None, QUIET, day(1)) is None


@pytest.mark.parametrize(
    ("latest", "now", "earlier", "fired"),
    [
        (4.7, 8, [], False),  # from Friday evening to the night after Monday
        (4.7, 9, [], True),
        (0.7, 3, [], True),
        (0.7, 7, [1, 2, 3, 4, 5, 6, 7] * 2, False),  # a weekly export
    ],
)
def test_silence_allows_for_weekends_and_for_the_rhythm_of_deliveries(latest, now, earlier, fired):
    assert check_silence(process_with(), day(now), day(latest), np.full(56, 30), earlier).fired == fired


def test_a_set_limit_of_silence_holds_on_weekends_too():
    process = process_with(monitoring={"max_silence": "6h"})
    assert check_silence(process, day(5.5), day(5), np.full(56, 30), []).fired


@pytest.mark.parametrize(
    ("last_week", "fired"),
    [(OFFICE_WEEK, False), ([30, 3, 30, 30, 0, 0, 0], False), ([10] * 5 + [0, 0], True), ([90] * 7, True)],
)
def test_volume_is_judged_by_whole_weeks(last_week, fired):
    assert check_volume(process_with(), day(70), np.array(OFFICE_WEEK * 8 + last_week)).fired == fired


def test_a_small_process_may_have_a_thin_week():
    assert not check_volume(process_with(), day(70), np.array([1] * 56 + [1] + [0] * 6)).fired


def test_a_run_is_overdue_by_its_schedule():
    assert overdue_at("@daily", day(0)) == day(1.25)
    assert overdue_at("0 0 * * 1-5", day(4)) == day(7.25)
    assert overdue_at("@hourly", day(0)) == day(0) + timedelta(minutes=90)
    assert [name for name in (None, *PRESETS) if not overdue_at(name, day(0))] == [None, "@once"]
