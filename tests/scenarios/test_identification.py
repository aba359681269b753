import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import caseward
from caseward.apps.cli.app import app
from caseward.errors import UserError
from tests.scenarios.shop import BUSY, SCENARIOS, TRAINING, WINDOW, scenario, times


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


def test_a_category_that_never_occurs_gets_a_note():
    typo = scenario("a", feature="channel", share={"value": "referal", "low": 0.5, "high": 0.7})
    assert "is referal is 0 in both" in caseward.identify(TRAINING, WINDOW, [typo]).notes[0]


def test_a_second_event_is_not_hidden_behind_the_first():
    both = BUSY.assign(channel=BUSY.channel.where(BUSY.index % 2 == 0, "referral"))
    assert caseward.identify(TRAINING, both, SCENARIOS).identified is None


def test_a_total_may_move_with_its_part():
    def counted(table, reminders):
        return table.assign(reminders=reminders, events=table.visits + reminders)

    events = [scenario(name, feature=name, mean=times(3)) for name in ("reminders", "events")]
    found = caseward.identify(counted(TRAINING, 1), counted(WINDOW, 3), events)
    assert (found.identified, len(found.moved), found.unexplained) == ("reminders", 2, ())


@pytest.mark.parametrize(("month", "cause"), [(12, "holidays"), (6, "busy"), (None, "busy")])
def test_the_season_decides_between_twins(month, cause):
    understanding = {"likelihood": "low", "seasons": [{"months": [11, 12], "likelihood": "high"}]}
    twins = [SCENARIOS[1], {**SCENARIOS[1], "name": "holidays", "understanding": understanding}]
    time = month and datetime(2026, month, 1, tzinfo=UTC)
    found = caseward.identify(TRAINING, BUSY, twins, time=time, threshold=2)
    assert found.identified == cause
    assert found.ranking[0].posterior / found.ranking[1].posterior == pytest.approx(3)


@pytest.mark.parametrize(
    ("scope", "counts"),
    [
        ({"name": "Churn", "version": "any"}, True),
        ({"version": [2, 3]}, True),
        ({"name": "fraud"}, False),
        ({"name": "churn", "version": 2}, False),
    ],
)
def test_scenarios_about_other_models_are_left_out(scope, counts):
    found = caseward.identify(TRAINING, BUSY, [{**SCENARIOS[1], "model": scope}], model="churn", version=3)
    assert (found.identified == "busy") == bool(found.ranking) == counts
    assert found.notes == (() if counts else ("busy: about another model or version",))


def test_hundreds_of_correlated_columns_do_not_sway_the_answer():
    def widened(table, seed):
        rng = np.random.default_rng(seed)
        common = table.Age.to_numpy()[:, None] / 15
        return table.join(pd.DataFrame(common + rng.normal(size=(len(table), 300))))

    training = widened(TRAINING, 0)
    assert caseward.identify(training, widened(BUSY.head(100), 1), SCENARIOS).identified == "busy"
    assert caseward.identify(training, widened(WINDOW.head(100), 1), SCENARIOS).identified is None


@pytest.mark.parametrize("youngest", [18, 99])
def test_a_move_elsewhere_is_no_evidence_for_a_scenario_that_says_little(youngest):
    training, window = (
        table.join(pd.DataFrame(np.random.default_rng(len(table)).normal(size=(len(table), 300))))
        for table in (TRAINING, WINDOW.head(100).assign(constant=5))
    )
    faint = {"location": 1.01, "spread": 0.01, "relative": True}
    vague = scenario("vague", feature="visits", where={"age": {"min": youngest}}, mean=faint)
    found = caseward.identify(training, window, [vague])
    assert (found.identified, found.moved[0].feature) == (None, "constant")


def test_the_catch_all_holds_with_many_scenarios():
    rng = np.random.default_rng(0)
    training, window = (pd.DataFrame(rng.lognormal(0, 0.5, (rows, 90))) for rows in (500, 200))
    many = [
        scenario(f"event {n}", *({"feature": str(3 * n + step), "mean": times(1.5)} for step in range(3)))
        for n in range(30)
    ]
    window[[30, 31]] *= 1.5
    assert caseward.identify(training, window, many).identified is None
    window[32] *= 1.5
    assert caseward.identify(training, window, many).identified == "event 10"


def test_ids_and_times_are_no_moves():
    def stamped(table, first):
        serial = np.arange(first, first + len(table))
        return table.assign(
            row=serial // 3,
            shuffled=np.random.default_rng(0).permutation(serial),
            key=[f"C-{number}" for number in serial],
            seen=pd.to_datetime(serial, unit="h"),
        )

    assert caseward.identify(stamped(TRAINING, 0), stamped(WINDOW, 3000), SCENARIOS).moved == ()


def test_a_window_without_a_rare_count_is_no_move():
    training = TRAINING.assign(retries=1 + (TRAINING.index % 200 == 0))
    assert caseward.identify(training, WINDOW.head(100).assign(retries=1), []).moved == ()


@pytest.mark.parametrize("change", [lambda waits: waits * 3, lambda waits: waits + 2 * np.exp(1.125)])
def test_heavy_tails_are_judged_whether_they_are_scaled_or_delayed(change):
    rng = np.random.default_rng(0)
    training = pd.DataFrame({"wait": rng.lognormal(0, 1.5, 5000)})
    slow = [scenario("slow", feature="wait", mean=times(3))]
    windows = [pd.DataFrame({"wait": rng.lognormal(0, 1.5, 60)}) for _ in range(30)]
    assert sum(bool(caseward.identify(training, change(each), slow).identified) for each in windows) >= 24
    assert not any(caseward.identify(training, each, slow).identified for each in windows)


@given(st.permutations(SCENARIOS), st.permutations(list(BUSY)), st.floats(1e-6, 1e9))
def test_order_and_units_do_not_matter(scenarios, columns, unit):
    def odds(training, window, scenarios):
        return {each.name: each.log_odds for each in caseward.identify(training, window, scenarios).ranking}

    tables = TRAINING.head(300), BUSY.head(60)
    changed = (table.assign(spend=table.spend * unit)[columns][::-1] for table in tables)
    assert odds(*changed, scenarios) == pytest.approx(odds(*tables, SCENARIOS), abs=1e-3)


CELLS = st.lists(st.sampled_from([0, 1, 2.5, -3, 1e-9, 1e12, np.nan, np.inf]), min_size=1, max_size=4)


@pytest.mark.filterwarnings("error")
@given(CELLS, CELLS, st.sampled_from([0, 0.5, 1, 1e6]), st.booleans())
def test_odd_columns_give_finite_answers(old, new, location, relative):
    prior = {"location": location, "spread": 0.1, "relative": relative}
    training, window = (pd.DataFrame({"x": cells * 6}) for cells in (old, new))
    found = caseward.identify(training, window, [scenario("a", feature="x", mean=prior, std=prior)])
    json.dumps(found.as_json(), allow_nan=False)
    assert found.ranking[0].posterior + found.posterior_other + found.posterior_unchanged == pytest.approx(1)


def test_rank_reads_semicolons_decimal_commas_and_parquet(tmp_path):
    TRAINING.to_parquet(tmp_path / "t")
    BUSY.rename(columns=str.upper).to_csv(tmp_path / "w", sep=";", decimal=",", index=False)
    (tmp_path / "s").write_text(yaml.safe_dump(SCENARIOS))
    arguments = ["scenarios", "rank", f"{tmp_path}/s", f"--training={tmp_path}/t", f"--window={tmp_path}/w"]
    assert "Identified: busy" in CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["identified"] == "busy"
