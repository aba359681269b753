import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import caseward as api
from tests.builders import day, process_with
from tests.tickets import SETTINGS, simulate

PROCESS = process_with(**SETTINGS)
EXPORT = simulate(30, per_day=12)[["case", "activity", "time", "kind", "amount"]]


@pytest.fixture(scope="module")
def log():
    return api.read_log(EXPORT, PROCESS)


def test_every_name_is_there_and_importing_loads_none_of_them():
    assert all(getattr(api, name).__name__ == name for name in api.__all__)
    code = "import sys, caseward; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_frame_is_read_as_its_file_is(log, tmp_path):
    EXPORT.to_csv(tmp_path / "log.csv", index=False)
    pd.testing.assert_frame_equal(api.read_log(tmp_path / "log.csv", PROCESS), log)


def test_a_frame_from_pm4py_needs_no_process():
    names = {"case": "case:concept:name", "activity": "concept:name", "time": "time:timestamp"}
    frame = EXPORT[:3].rename(columns=names).assign(mixed=[1, "a", None])
    events = api.read_log(frame)
    assert events["case"].tolist() == EXPORT["case"][:3].tolist()
    assert events["mixed"].fillna("-").tolist() == ["1", "a", "-"]


def test_fit_and_predict_give_what_a_run_stores(desk, log):
    desk.configure(**SETTINGS).deliver("log.csv", EXPORT)
    desk.run(25)
    stored = api.connect(api.load_process(desk.file), desk.url)
    ran = stored.predictions()
    assert ran["certain"].any() and ran["prediction"].between(0.01, 0.99).any()
    for model in (api.fit(PROCESS, log, as_of=day(25)), stored.model()):
        made = model.predict(log, as_of=day(25))
        assert made[["case", "reasons"]].to_dict() == ran[["case", "reasons"]].to_dict()
        assert made["prediction"].tolist() == pytest.approx(ran["prediction"].tolist(), abs=1e-12)
    assert model.importance.index[0] in ("kind", "amount") and "<table" in model._repr_html_()
    assert stored.versions()["deployed"].tolist() == [True]
    desk.run(26)
    assert stored.accuracy()["estimated"].between(0.5, 1).tolist() == [True]


def test_the_encoder_follows_the_rows_and_sees_no_later_event(log):
    encoder = clone(api.PrefixEncoder(PROCESS)).set_output(transform="pandas").fit(log)
    shuffled = log.sample(frac=1, random_state=0)
    whole, early = encoder.transform(shuffled), encoder.transform(log[log["time"] < day(10)])
    pd.testing.assert_frame_equal(whole.loc[early.index], early)
    assert np.array_equal(whole["kind[0] is hard"], shuffled["kind"] == "hard")
    labels = api.label_events(PROCESS, shuffled)
    assert labels["certain"][shuffled["activity"] == "Closed"].all()
    assert not labels["certain"][shuffled["activity"] == "Open"].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda log: api.fit(PROCESS, EXPORT.astype(str)), "pass it through caseward.read_log"),
        (lambda log: api.fit(PROCESS, log, as_of="soon"), "'soon' is not a time"),
        (lambda log: api.fit(PROCESS, log, as_of=day(-1)), "no event up to"),
        (lambda log: api.fit(PROCESS, log, as_of=day(6)), "too few labelled cases"),
        (lambda log: api.fit(PROCESS, log, target="eta"), "has no target 'eta'"),
        (
            lambda log: api.read_log(EXPORT.drop(columns="time"), PROCESS),
            "^the frame: it has no column 'time'",
        ),
    ],
)
def test_a_mistake_is_named(log, call, message):
    with pytest.raises(api.UserError, match=message):
        call(log)
