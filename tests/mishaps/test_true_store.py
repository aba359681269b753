"""The clock, reused ids, and values as they were known."""

import pandas as pd
import pytest

from caseward.engine.day import run_day
from tests.builders import day
from tests.tickets import Feed, simulate


def test_a_time_in_the_future_is_refused(caseward, desk):
    feed = Feed(caseward, desk, simulate(5))
    feed.run(5)
    assert "in the future" in caseward("run", "--as-of", "2202-01-01", status=2)
    log = desk.folder / "inbox/0005.csv"
    assert "in the future" in caseward("replay", log, "--every", "1d", "--until", "2202-01-01", status=2)
    assert caseward("status")["as_of"] == day(5).isoformat()


@pytest.mark.parametrize(("days_ahead", "options"), [(65_000, []), (400, ["--to", "2024-02-20"])])
def test_a_store_whose_clock_ran_ahead_is_rewound(caseward, desk, days_ahead, options):
    feed = Feed(caseward, desk, simulate(70))
    feed.run(30)
    feed.run(40)
    desk.deliver("ahead.csv", feed.log[feed.log["at"] > 40][["case", "activity", "time", "kind", "amount"]])
    caseward("run", "--as-of", day(40).isoformat())
    before = desk.contents(), caseward("alerts")
    assert run_day(desk.store, desk.process, day(days_ahead)).deployed == 2
    if not options:
        assert "caseward rewind tickets" in feed.run(40, status=2)

    assert caseward("rewind", *options) == {"as_of": day(40).isoformat()}
    after = desk.contents()
    assert {name: set(map(str, rows)) for name, rows in after.items()} == {
        name: set(map(str, rows)) for name, rows in before[0].items()
    }
    assert caseward("alerts") == before[1]
    assert feed.run(50)["deployed"] == 2 and feed.wrong_outcomes() == []


def test_an_id_that_is_used_again_is_a_new_case_and_a_reopened_one_is_not(caseward, desk):
    log = simulate(80)
    again = log[log["case"] == "T1500"].assign(case="T1")
    reopened = again[again["activity"] == "Work"].assign(case="T2")
    feed = Feed(caseward, desk, pd.concat([log[log["case"] != "T1500"], again, reopened]))
    feed.run(40)
    feed.run(int(reopened["at"].iloc[0]) + 1)
    cases = {case["case"]: case for case in caseward("cases")}
    assert not cases["T1"]["certain"] and cases["T1"]["started_at"] > day(70).isoformat()
    assert cases["T2"]["certain"] and cases["T2"]["started_at"] < day(1).isoformat()
    rows = desk.query("SELECT case_id, events FROM report_cases WHERE case_id ~ '^T1( |$)' ORDER BY 1")
    assert rows == [("T1", 2), ("T1 (earlier 1)", 3)]
    assert caseward("status")["events"] == desk.query("SELECT count(*) FROM report_events")[0][0]
    assert caseward("forget", "T1")["events"] == 5 and "T1 (" not in str(desk.everything())


@pytest.mark.parametrize(("first_day", "at_first"), [(2, None), (30, "pending")])
def test_a_column_that_is_filled_in_later_is_learned_as_it_was_known(caseward, desk, first_day, at_first):
    log = simulate(70)
    log["id"], closed_at = range(len(log)), log.groupby("case")["at"].transform("max")
    final = log.assign(verdict=log["late"].map({True: "breached", False: "met"}), sent=closed_at)
    # A source holds each row once, as it stands.
    early = log.assign(verdict=at_first)[(log["at"] // 2 < closed_at // 2) & (closed_at > first_day)]
    feed = Feed(
        caseward,
        desk,
        pd.concat([early, final]),
        columns={"case": "case", "activity": "activity", "time": "time", "id": "id"},
        features={"case": ["kind", "amount", "verdict"]},
        update={"strategy": "non_cumulative", "window": 800, "triggers": {"periodic": {"every": "10d"}}},
    )
    feed.run(first_day)
    feed.run_until(66, every=2)
    assert feed.brier(since=54) < 0.17
    assert caseward("models")[-1]["scores"]["auc"] < 0.995
    assert [each for each in caseward("breaks") if not each["accepted_by"]] == []


def test_a_column_that_only_closed_cases_have_does_not_leak_into_the_first_model(caseward, desk):
    log = simulate(45)
    is_over = log.groupby("case")["at"].transform("max") <= 40
    feed = Feed(
        caseward,
        desk,
        log.assign(code=log["late"].where(is_over)),
        features={"case": ["kind", "amount", "code"]},
    )
    feed.run(40)
    assert feed.brier(since=40) < 0.2 and caseward("breaks") == []
