import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pydantic import ValidationError

from caseward.cases.history import History
from caseward.targets import indicator_for
from caseward.targets.suffix import END_OF_CASE
from tests.builders import day, events_of, process_with

TWO_CASES = [("x", "New", 0), ("x", "Hold", 1), ("x", "Closed", 4), ("y", "New", 0), ("y", "Call", 2)]


def labels_of(predict, rows):
    process = process_with(predict=predict)
    history = History.of(events_of(*rows), day(10), process.complete)
    return indicator_for(process).labels(history, history.at_events(np.arange(len(rows))))


def test_an_activity_is_certain_once_it_occurs():
    labels = labels_of({"activity": ["hold ", "Other"]}, TWO_CASES)
    assert_array_equal(labels.value, [1, 1, 1, np.nan, np.nan])
    assert_array_equal(labels.certain, [0, 1, 1, 0, 0])


def test_remaining_time_is_in_days():
    assert_array_equal(labels_of({"remaining_time": {}}, TWO_CASES).value, [4, 3, 0, np.nan, np.nan])


def test_the_next_activity_is_known_in_open_cases_too():
    assert labels_of({"next_activity": {}}, TWO_CASES).value.tolist() == [
        "Hold",
        "Closed",
        END_OF_CASE,
        "Call",
        None,
    ]


def test_an_attribute_is_known_only_at_completion_by_its_last_value():
    rows = [("x", "New", 0, {"paid": "false"}), ("x", "Pay", 1, {"paid": "true"}), ("x", "Closed", 2)]
    predict = {"attribute": {"name": "Paid", "equals": True}}
    labels = labels_of(predict, [*rows, ("y", "New", 0, {"paid": "true"})])
    assert_array_equal(labels.value, [1, 1, 1, np.nan])
    assert_array_equal(labels.certain, [0, 0, 1, 0])
    assert indicator_for(process_with(predict=predict)).hidden == {"paid"}


@pytest.mark.parametrize(
    ("equals", "matching", "others"),
    [
        (True, ["true", "True", "TRUE", "yes", "1.0"], ["false", "0", None]),
        (False, ["False", "no", "0"], ["true", None]),
        (1, ["1", "1.0"], ["1.5", "true", "sNaN"]),
        ("Paid", ["PAID", " paid"], ["unpaid"]),
        (9_007_199_254_740_993, ["9007199254740993"], ["9007199254740992"]),
    ],
)
def test_an_attribute_matches_in_any_spelling(equals, matching, others):
    rows = [(f"c{n}", "Closed", 0, {"v": text}) for n, text in enumerate(matching + others)]
    labels = labels_of({"attribute": {"name": "v", "equals": equals}}, rows)
    assert labels.value.tolist() == [1] * len(matching) + [0] * len(others)


def test_a_reopened_case_is_undecided_again():
    labels = labels_of({"activity": ["Hold"]}, [("x", "New", 0), ("x", "Closed", 1), ("x", "Call", 2)])
    assert_array_equal(labels.value, [np.nan, 0, np.nan])


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        ({}, "give one of: duration, rule"),
        ({"rule": "true", "activity": ["a"]}, "rule and activity are given"),
        ({"next_activity": {}, "aggregate": {"per": "week"}}, "has no aggregate"),
    ],
)
def test_exactly_one_thing_is_asked(predict, message):
    with pytest.raises(ValidationError, match=message):
        process_with(predict=predict)


def test_the_aggregate_is_no_part_of_the_question():
    weekly = process_with(predict={"activity": ["a"], "aggregate": {"per": "week"}})
    assert weekly.labelling == process_with(predict={"activity": ["a"]}).labelling
    assert weekly.labelling != process_with(predict={"activity": ["b"]}).labelling
