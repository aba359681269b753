import pytest
import yaml

import caseward
from caseward.process.scenarios import load_scenarios
from caseward.scenarios.drafting import draft, revise
from caseward.scenarios.identification import as_scenarios
from tests.scenarios.shop import BUSY, SCENARIOS, TRAINING, WINDOW, YOUNG, scenario, times


def saved(text, folder):
    (folder / "s.yaml").write_text(text, encoding="utf-8")
    (loaded,) = load_scenarios(folder / "s.yaml")
    return loaded


@pytest.mark.parametrize(
    "window",
    [
        BUSY,
        WINDOW.assign(channel="no"),
        WINDOW.assign(spend=WINDOW.spend.where(WINDOW.index % 2 == 0)),
        WINDOW.assign(Age=WINDOW.Age * 2 - 43.5),
        WINDOW.assign(visits=0),
        WINDOW.assign(constant=2),
    ],
)
def test_a_draft_loads_and_identifies_its_own_event(window, tmp_path):
    name = "no: #1 'odd'"
    drafted = saved(draft(name, TRAINING, window), tmp_path)
    assert caseward.identify(TRAINING, window, [drafted]).identified == name


def test_no_move_gives_no_draft():
    assert draft("calm", TRAINING, WINDOW) is None


def test_a_draft_keeps_the_digits_that_matter():
    before, after = TRAINING[["Age"]] + 1e6, WINDOW[["Age"]] + 1e6 + 20
    (estimate,) = yaml.safe_load(draft("a", before, after))[0]["estimates"]
    assert estimate["mean"]["location"] == pytest.approx(after.Age.mean(), abs=1)


def test_an_occurrence_pulls_the_estimate_halfway(tmp_path):
    revision = revise(as_scenarios(SCENARIOS)[1], TRAINING, WINDOW.assign(visits=WINDOW.visits * 1.9))
    assert saved(revision.as_yaml, tmp_path).estimates[0].mean.location == pytest.approx(1.7, abs=0.04)


def test_a_revision_loads_back_whole(tmp_path):
    written = scenario(
        "full",
        {
            "feature": "visits",
            "where": YOUNG | {"channel": "web"},
            "mean": times(2),
            "std": {"low": 1, "high": 3},
        },
        {"feature": "spend", "share": {"value": None, "location": 0.3, "spread": 0.1}},
    ) | {
        "model": {"name": "churn", "version": "any"},
        "understanding": {"duration": "30d", "seasons": [{"months": [1], "likelihood": "high"}]},
        "response": {"action": "fallback", "duration": "36h", "timeout": "90m"},
    }
    revision = revise(as_scenarios([written])[0], TRAINING, BUSY)
    assert len(revision.changes) == 3
    assert saved(revision.as_yaml, tmp_path) == revision.scenario
