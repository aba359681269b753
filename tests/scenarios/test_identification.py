import json

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import caseward
from caseward.cli.scenarios import app
from caseward.errors import UserError
from caseward.process import load_process
from caseward.scenarios import marginals
from caseward.scenarios.drafting import draft, revise
from caseward.scenarios.identification import as_scenarios
from caseward.scenarios.reviewing import confusable, implications


def customers(seed, rows=3000):
    rng = np.random.default_rng(seed)
    visits = rng.poisson(rng.gamma(4, 2, rows)).astype(float)
    return pd.DataFrame(
        {
            "Age": rng.integers(18, 70, rows),
            "visits": visits,
            "spend": np.where(rng.random(rows) < 0.1, np.nan, (visits + 1) * rng.lognormal(0, 0.4, rows)),
            "channel": rng.choice(["web", "referral"], rows, p=[0.8, 0.2]),
            "constant": 1,
        }
    )


def scenario(name, **estimate):
    return {"name": name, "description": "An example.", "estimates": [estimate]}


def times(factor):
    return {"location": factor, "spread": 0.1, "relative": True}


TRAINING, WINDOW = customers(0), customers(1)
BUSY = WINDOW.assign(visits=WINDOW.visits * 1.5, spend=WINDOW.spend * 1.45)
SCENARIOS = [
    scenario("rival", feature="visits", where={"age": {"max": 25}}, mean=times(0.5)),
    scenario("busy", feature="VISITS", mean=times(1.5)),
    scenario("referrals", feature="channel", share={"value": "Referral", "low": 0.5, "high": 0.7}),
]


@pytest.mark.parametrize(
    ("window", "cause"),
    [
        (WINDOW, None),
        (WINDOW.head(3), None),
        (BUSY, "busy"),
        (BUSY.astype(str), "busy"),
        (BUSY.assign(constant=2), "busy"),
        (WINDOW.assign(visits=WINDOW.visits * np.where(WINDOW.Age <= 25, 0.5, 1)), "rival"),
        (WINDOW.assign(visits=WINDOW.visits * 0.5), None),
        (WINDOW.assign(visits=WINDOW.visits * 5), None),
        (WINDOW.assign(channel=WINDOW.channel.where(WINDOW.index % 2 == 0, "referral")), "referrals"),
    ],
)
def test_names_the_cause_or_none(window, cause):
    found = caseward.identify(TRAINING, window, SCENARIOS)
    assert found.identified == cause
    json.dumps(found.as_json(), allow_nan=False)


def test_tells_what_moved_when_nothing_fits():
    found = caseward.identify(TRAINING, WINDOW.assign(Age=WINDOW.Age + 15), SCENARIOS[1:])
    assert (found.identified, [move.feature for move in found.unexplained]) == (None, ["Age"])


def test_an_absent_feature_is_an_error():
    with pytest.raises(UserError, match="did you mean 'visits'"):
        caseward.identify(TRAINING, WINDOW, [scenario("a", feature="visit", mean=times(2))])


@given(st.floats(-2, 2), st.floats(1e-3, 10))
def test_quadrature_agrees_with_the_closed_form(distance, error):
    move = distance * np.hypot(1, error)
    summed = marginals.quadrature(move, error**2, marginals.STEPS, marginals.NORMAL_MASSES)
    assert summed == pytest.approx(marginals.conjugate(move, error**2, 0, 1), abs=0.16)


def test_a_draft_identifies_its_own_event():
    name = "no: #1 'odd'"
    assert caseward.identify(TRAINING, BUSY, yaml.safe_load(draft(name, TRAINING, BUSY))).identified == name
    assert draft(name, TRAINING, WINDOW) is None


def test_an_occurrence_pulls_the_estimate_halfway():
    revision = revise(as_scenarios(SCENARIOS)[1], TRAINING, WINDOW.assign(visits=WINDOW.visits * 1.9))
    (saved,) = as_scenarios(yaml.safe_load(revision.as_yaml))
    assert saved.estimates[0].mean.location == pytest.approx(1.7, abs=0.04)


def test_reviewing_shows_implications_and_twins():
    described = as_scenarios([*SCENARIOS, scenario("twin", feature="visits", mean=times(1.55))])
    assert implications(described[1], TRAINING)[0].centre == pytest.approx(TRAINING.visits.mean() * 1.5)
    assert confusable(described, TRAINING, 1000) == [("busy", "twin")]


def test_rank_reads_semicolons_decimal_commas_and_parquet(tmp_path):
    TRAINING.to_parquet(tmp_path / "t")
    BUSY.rename(columns=str.upper).to_csv(tmp_path / "w", sep=";", decimal=",", index=False)
    (tmp_path / "s").write_text(yaml.safe_dump(SCENARIOS))
    arguments = [f"{tmp_path}/s", f"--training={tmp_path}/t", f"--window={tmp_path}/w"]
    assert "Identified: busy" in CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["identified"] == "busy"


def test_a_process_loads_the_scenarios_beside_it(tmp_path):
    path = tmp_path / "p.yaml"
    path.write_text("name: p\ncolumns: {case: c, activity: a, time: t}\npredict: {duration: {over: 5d}}")
    (tmp_path / "p.scenarios.yaml").write_text(yaml.safe_dump(SCENARIOS))
    assert len(load_process(path).described) == 3
    (tmp_path / "p.scenarios.yaml").write_text("- name: a")
    with pytest.raises(UserError, match=r"p\.scenarios\.yaml, line 1"):
        load_process(path)
