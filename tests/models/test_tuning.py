import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from caseward.models.calibration import calibrate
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


def test_metrics_agree_with_scikit_learn():
    predictions = pd.DataFrame({"value": RISK.round(1), "predicted": RISK > 0.2})
    found = metrics("binary", TRUTH, predictions)
    assert found["f1"] == pytest.approx(f1_score(TRUTH, RISK > 0.2))
    assert found["auc"] == pytest.approx(roc_auc_score(TRUTH, RISK.round(1)))
