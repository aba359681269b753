from datetime import date

import numpy as np
import pandas as pd
import pytest

from caseward.targets.aggregate import PeriodFigure, absolute_error, aggregate, mean_and_spread
from tests.builders import day

NAN = np.nan


def figures(days, known, predicted, **options):
    started_at = np.array([day(number).timestamp() for number in days])
    return aggregate(started_at, np.array(known, float), np.array(predicted, float), **options)


def test_known_outcomes_take_the_place_of_predictions():
    january, february = figures([40, 0, 1, 41], [1, 1, 0, NAN], [0.1, NAN, 0.9, 0.5])
    assert january == PeriodFigure(date(2024, 1, 1), cases=2, decided=2, expected=0.5, low=0.5, high=0.5)
    assert february == PeriodFigure(date(2024, 2, 1), cases=2, decided=1, expected=0.75, low=0.5, high=1)


@pytest.mark.parametrize(
    ("options", "start"),
    [
        ({"per": "week"}, date(2024, 1, 29)),
        ({"per": "quarter"}, date(2024, 1, 1)),
        ({"per": "month", "timezone": "Asia/Tokyo"}, date(2024, 2, 1)),
    ],
)
def test_periods_are_local(options, start):
    assert figures([30.9], [1], [NAN], **options)[0].start == start


def test_a_case_without_a_prediction_could_go_either_way():
    [january] = figures([0, 1, 40], [1, NAN, NAN], [NAN] * 3)
    assert (january.expected, january.low, january.high) == (1, 0.5, 1)
    assert figures([], [], []) == []


def test_durations_are_averaged():
    [january] = figures([0, 1], [4, NAN], [NAN, 10], spread=np.array([NAN, 2]))
    assert (january.expected, january.low, january.high) == pytest.approx((7, 7 - 1.645, 7 + 1.645))


def test_the_interval_covers_nine_in_ten_when_the_model_is_off_for_a_whole_period():
    random = np.random.default_rng(0)
    days, unknown = np.repeat(np.arange(400) * 7.0, 100), np.full(40_000, NAN)
    predicted = random.uniform(0.3, 0.7, 40_000)
    outcomes = random.random(40_000) < predicted + np.repeat(random.normal(0, 0.11, 400), 100)
    forecasts, final = (
        figures(days, unknown, predicted, per="week"),
        figures(days, outcomes, unknown, per="week"),
    )
    covered = [one.low <= true.expected <= one.high for one, true in zip(forecasts, final, strict=True)]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)


def test_the_error_counts_only_forecasts_of_periods_that_are_now_decided():
    forecasts = figures([0, 31, 32, 70], [1, 1, NAN, NAN], [NAN, NAN, 0.4, 0.5])
    final = figures([0, 31, 32, 70], [1, 1, 0, NAN], [NAN, NAN, NAN, 0.9])
    assert [absolute_error(each, final) for each in forecasts] == [None, pytest.approx(0.2), None]


def test_the_mean_of_a_skewed_duration_follows_from_its_median_and_interval():
    days = np.random.default_rng(0).lognormal(1, 0.8, 200_000)
    made = pd.DataFrame({"value": [np.median(days), 3, NAN], "high": [np.quantile(days, 0.9), NAN, NAN]})
    mean, spread = mean_and_spread(made, 0.8)
    assert mean == pytest.approx([days.mean(), 3, NAN], rel=0.02, nan_ok=True)
    assert spread[:2] == pytest.approx([days.std(), 0], rel=0.03)
