import base64
import os
import sys
from dataclasses import replace

import numpy as np
import pytest
import skops.io
from sklearn.preprocessing import FunctionTransformer

import caseward as api
from caseward.models.fit import Fit, UnreadableFit
from tests.builders import day, process_with
from tests.desk import tickets

FEATURES = {"case": ["kind"]}
OWN = """
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

seen = []

def is_hard(events, now):
    seen.append((events.copy(), now))
    events["kind"] = "spoilt"
    return seen[-1][0]["kind"][0] == "hard"

def broken(events, now):
    return 1 / 0

class Halve(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self
    def transform(self, X):
        return X / 2

pipeline = make_pipeline(Halve(), DecisionTreeClassifier())
with_lambda = make_pipeline(FunctionTransformer(lambda X: X), DecisionTreeClassifier())
"""


@pytest.fixture(scope="module")
def log():
    return api.read_log(tickets(25), process_with())


@pytest.mark.parametrize(
    ("predict", "estimator", "parameters"),
    [
        ({"duration": {"over": "5d"}}, "sklearn.ensemble:ExtraTreesClassifier", {"n_estimators": 10}),
        ({"duration": {"over": "5d"}}, "sklearn.linear_model:RidgeClassifier", {}),
        ({"remaining_time": {}}, "sklearn.ensemble:HistGradientBoostingRegressor", {"max_iter": 20}),
        ({"next_activity": {}}, "lightgbm:LGBMClassifier", {"n_estimators": 10, "verbose": -1, "n_jobs": 1}),
    ],
)
def test_any_estimator_passes_the_gate_and_gives_reasons(log, predict, estimator, parameters):
    model = {"estimator": estimator, "parameters": parameters}
    fitted = api.fit(process_with(predict=predict, features=FEATURES, model=model), log, day(24))
    assert fitted._version.verdict == "first" and fitted._model.fits[0].learned[0].path == estimator
    made = fitted.predict(log, day(24))
    reason = "2 events so far" if "next_activity" in predict else "kind began as hard"
    assert reason in " ".join(made["reasons"][~made["certain"]].iloc[0])


def test_a_stored_model_loads_no_untrusted_type(log):
    process = process_with(model={"estimator": "sklearn.tree:DecisionTreeClassifier"}, features=FEATURES)
    [fit] = api.fit(process, log, day(24))._model.fits
    content = base64.b64encode(skops.io.dumps(FunctionTransformer(os.getcwd))).decode()
    with pytest.raises(UnreadableFit, match="it holds posix:getcwd"):
        Fit.from_bytes(replace(fit, learned=(replace(fit.learned[0], content=content),)).to_bytes())


def test_a_function_sees_only_the_past_and_a_fault_leaves_the_model_serving(caseward, desk, own_code):
    def configure(*functions, estimator="mine:pipeline"):
        desk.configure(features=FEATURES | {"functions": list(functions)}, model={"estimator": estimator})

    own_code(desk.folder, "mine", OWN)
    configure("mine:is_hard")
    desk.deliver("log.csv", tickets(30).assign(unlisted="x"))
    assert desk.run(22).deployed == 1
    seen = sys.modules["mine"].seen
    assert len(seen) > 200 and {tuple(events) for events, _ in seen} == {("case", "activity", "time", "kind")}
    assert all(events["time"].max() <= now and events["activity"][0] == "New" for events, now in seen)
    assert not any(
        "Closed" in events["activity"].values or "spoilt" in events["kind"].values for events, _ in seen
    )

    for on, (functions, estimator, message) in enumerate(
        [
            (
                ["mine:broken"],
                "mine:pipeline",
                f"mine:broken failed with ZeroDivisionError in {desk.folder}/mine.py, line 15",
            ),
            ([], "mine:with_lambda", "mine:with_lambda cannot be stored"),
            ([], "sklearn.linear_model:Ridge", "needs a classifier"),
            ([], "mien:pipeline", "mien:pipeline failed with ModuleNotFoundError"),
        ],
        start=23,
    ):
        configure("mine:is_hard", *functions, estimator=estimator)
        assert message in caseward("run", "--as-of", day(on).isoformat(), status=2)
        assert desk.query("SELECT model, max(as_of) FROM report_predictions GROUP BY 1") == [(1, day(on))]

    own_code(desk.folder, "mine", OWN + "is_hard = broken")
    configure("mine:is_hard")
    caseward("run", "--as-of", day(27).isoformat(), status=2)
    assert "mine:is_hard failed, and cases were scored without it" in [
        each["title"] for each in caseward("alerts")
    ]
    assert all(np.isfinite(each["prediction"]) and each["model"] == 1 for each in caseward("cases"))
