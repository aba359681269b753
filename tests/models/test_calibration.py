import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from caseward.models.calibration import Calibration, calibrate
from caseward.models.metrics import metrics
from caseward.process.model import ModelSettings

RNG = np.random.default_rng(0)
RISK = RNG.beta(1, 6, 20_000)
TRUTH = (RNG.random(len(RISK)) < RISK).astype(float)
TOO_SURE = pd.DataFrame({"value": RISK**2 / (RISK**2 + (1 - RISK) ** 2)})


def calibrated(**settings):
    return calibrate("binary", TOO_SURE, TRUTH, np.arange(len(RISK)), ModelSettings(**settings))


def test_calibration_recovers_the_true_risk():
    assert np.abs(calibrated().apply("binary", TOO_SURE)["value"] - RISK).mean() < 0.01


def test_the_threshold_gives_about_the_best_f1_for_a_rare_outcome():
    best = max(f1_score(TRUTH, cut < RISK) for cut in np.arange(0.05, 0.6, 0.05))
    assert f1_score(TRUTH, calibrated().apply("binary", TOO_SURE)["predicted"]) > best - 0.01


def test_costs_set_the_threshold():
    assert calibrated(costs={"miss": 9, "false_alarm": 1}).threshold == pytest.approx(0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("task", "truth", "defined"),
    [
        ("binary", [0, 0], {"accuracy", "brier"}),
        ("binary", [1, 1], {"f1", "recall", "accuracy", "brier"}),
        ("regression", [3, 3], {"mae", "rmse"}),
        ("regression", [3], {"mae", "rmse"}),
    ],
)
def test_an_undefined_measure_is_left_out(task, truth, defined):
    predictions = Calibration().apply(task, pd.DataFrame({"value": [0.1] * len(truth)}))
    assert set(metrics(task, np.array(truth, float), predictions)) == defined


def test_a_model_that_is_sure_and_wrong_keeps_its_ranking_and_loses_its_confidence():
    wrong = pd.DataFrame({"value": 1 - TRUTH})
    found = calibrate("binary", wrong, TRUTH, np.arange(len(TRUTH)), ModelSettings())
    assert found.slope > 0 and np.ptp(found.apply("binary", wrong)["value"]) < 0.1
