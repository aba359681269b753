"""`complete.once`: a case is over with its decision, though work goes on."""

import numpy as np

from caseward.cases.history import History
from caseward.process.predict import Complete
from tests.builders import day, events_of

LOANS = events_of(
    *[("a", "Applied", 0), ("a", "Declined", 1), ("a", "Called", 2), ("a", "Called", 9)],
    *[("b", "Applied", 1), ("b", "Called", 2)],
)


def test_work_after_the_decision_does_not_reopen_the_case():
    history = History.of(LOANS, day(5), Complete(once=("declined",)))
    np.testing.assert_equal(history.completed_at, [day(1).timestamp(), np.nan])
    assert history.events["activity"].tolist() == ["Applied", "Declined", "Applied", "Called"]
    assert np.isnan(History.of(LOANS, day(5), Complete(activities=("Declined",))).completed_at).all()


def test_an_id_that_begins_again_much_later_is_another_case():
    again = events_of(("a", "Applied", 0), ("a", "Declined", 1), ("a", "Called", 2), ("a", "Applied", 99))
    history = History.of(again, day(100), Complete(once=("Declined",)))
    assert history.events["case"].tolist() == ["a (earlier 1)", "a (earlier 1)", "a"]


def test_the_store_counts_the_later_events_and_keeps_the_outcome(desk):
    desk.configure(complete={"once": ["Declined"]}).deliver("loans.csv", LOANS)
    for number in (1.5, 10):
        desk.run(number)
    assert (desk.status["events"], desk.status["open_cases"]) == (6, 1)
    assert desk.contents()["cases"][0][2:] == (4, day(1), day(1), False)
