from datetime import timedelta

import pytest

from caseward.errors import UserError
from caseward.process import load_process
from caseward.process.estimates import Range
from caseward.process.scenarios import load_scenarios

PROCESS = "name: p\ncolumns: {case: c, activity: a, time: t}\npredict: {duration: {over: 5d}}\n"
EXAMPLE = """\
- name: competitor_campaign
  model: {name: churn, version: any}
  description: A competitor courts our young customers, and they stop visiting.
  estimates:
    - feature: page_visits
      where: {age: {max: 25}}                             # a subgroup
      mean: {location: 0.5, spread: 0.1, relative: true}  # times the training value
      std: {low: 1, high: 3}                              # uniform
    - feature: channel
      share: {value: referral, location: 0.05, spread: 0.02}
  understanding: {severity: high, transition: sudden, duration: 30d, recurring: true, likelihood: low}
  response: {action: retrain, mode: ask}
  # action: none | retrain | reactivate | fallback      mode: notify | ask | auto
"""


def loaded(folder, text):
    (folder / "s.yaml").write_text(text)
    return load_scenarios(folder / "s.yaml")


def test_the_example_means_what_it_says(tmp_path):
    (scenario,) = loaded(tmp_path, EXAMPLE)
    visits, channel = scenario.estimates
    assert visits.subgroup == {("age", Range(max=25))}
    assert (visits.mean.centre, visits.mean.relative, visits.std.uniform) == (0.5, True, True)
    assert channel.share.value == "referral"
    assert scenario.model.covers("churn", 7)
    assert scenario.fallback_duration == timedelta(days=30)
    assert (scenario.response.action, scenario.response.mode, scenario.harmless) == ("retrain", "ask", False)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("action: retrain", "action: restart", "line 12.*retrain"),
        ("mode: ask}", "mode: always}", "line 12.*auto"),
        ("mode: ask}", "version: 3}", "'version' belongs to the action 'reactivate'"),
        ("mode: ask}", "duration: 3d}", "'duration' belongs to the action 'fallback'"),
        ("action: retrain, ", "", "action"),
        ("low: 1, high: 3", "low: 3, high: 1", "low must be less than high"),
        ("low: 1, high: 3", "low: 1, spread: 3", "location and spread"),
        ("location: 0.05", "location: 5", "write 5% as 0.05"),
        ("likelihood: low", "seasons: [{months: [13], likelihood: high}]", "line 11.*12"),
        ("version: any", "version: 0", "line 2"),
    ],
)
def test_a_mistake_is_named(tmp_path, right, wrong, message):
    with pytest.raises(UserError, match=message):
        loaded(tmp_path, EXAMPLE.replace(right, wrong, 1))


def test_names_must_differ(tmp_path):
    with pytest.raises(UserError, match="2 scenarios are called"):
        loaded(tmp_path, EXAMPLE * 2)


def test_a_process_loads_the_scenarios_beside_it(tmp_path):
    (tmp_path / "p.yaml").write_text(PROCESS)
    (tmp_path / "p.scenarios.yaml").write_text(EXAMPLE)
    assert len(load_process(tmp_path / "p.yaml").described) == 1
    (tmp_path / "p.scenarios.yaml").write_text("- name: a")
    with pytest.raises(UserError, match=r"p\.scenarios\.yaml, line 1"):
        load_process(tmp_path / "p.yaml")


def test_the_scenarios_key_wins_and_must_name_a_file(tmp_path):
    (tmp_path / "p.yaml").write_text(PROCESS + "scenarios: common/events.yaml")
    (tmp_path / "p.scenarios.yaml").write_text(EXAMPLE)
    with pytest.raises(UserError, match=r"events\.yaml"):
        load_process(tmp_path / "p.yaml")
    (tmp_path / "common").mkdir()
    (tmp_path / "common/events.yaml").write_text(EXAMPLE.replace("competitor_campaign", "common"))
    assert [each.name for each in load_process(tmp_path / "p.yaml").described] == ["common"]
