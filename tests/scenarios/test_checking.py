import pytest

from caseward.scenarios.checking import confusable
from caseward.scenarios.expectations import expectations
from caseward.scenarios.identification import as_scenarios
from tests.scenarios.shop import SCENARIOS, TRAINING, YOUNG, scenario, times


def test_a_relative_prior_is_shown_in_the_features_units():
    (implied,) = expectations(as_scenarios(SCENARIOS)[0], TRAINING, TRAINING)
    young = TRAINING.visits[TRAINING.Age <= 25]
    assert (implied["before"], implied["centre"]) == pytest.approx((young.mean(), young.mean() / 2))


def test_twins_are_confusable():
    described = as_scenarios([*SCENARIOS, scenario("twin", feature="visits", mean=times(1.55))])
    assert confusable(described, TRAINING, 1000) == [("busy", "twin")]


@pytest.mark.parametrize(
    ("where", "rows", "confused"),
    [
        ({"age": {"max": 26}}, 300, True),
        ({"age": {"min": 60}}, 300, False),
        ({}, 300, False),
        ({"age": {"min": 60}}, 5, True),
    ],
)
def test_subgroups_are_confusable_if_they_overlap_or_have_too_few_rows(where, rows, confused):
    pair = [scenario(str(group), feature="visits", where=group, mean=times(0.5)) for group in (YOUNG, where)]
    assert bool(confusable(as_scenarios(pair), TRAINING, rows)) == confused
