"""What the feed's history leads one to expect, with no settings."""

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.builders import PROCESS_FILES
from tests.tickets import Feed, simulate


def renamed_feed(caseward, desk, share=1.0):
    log = simulate(100)
    some = np.random.default_rng(0).random(len(log)) < share
    log.loc[some & (log["activity"] == "Closed") & log["at"].between(40, 70), "activity"] = "Done"
    feed = Feed(caseward, desk, log)
    feed.run(40)
    return feed


@pytest.mark.parametrize(("share", "words"), [(1, "has stopped"), (0.5, "is rarer")])
def test_a_renamed_end_is_named_and_its_cases_are_never_learned_from(caseward, desk, share, words):
    feed = renamed_feed(caseward, desk, share)
    feed.run_until(100, every=4)
    [alert] = feed.alerts("warning", "critical")
    assert alert["severity"] == "critical"
    assert f"Closed {words}, and Done has appeared in its place" in alert["title"]
    assert "renamed: {activities: {'Done': 'Closed'}}" in alert["details"][-1]
    assert feed.wrong_outcomes() == []
    assert not feed.learned_from().between(36, 70).any() and feed.learned_from().max() > 80
    [incident] = caseward("incidents")
    assert incident["kind"] == "expectation" and incident["closed_at"]


def test_mapping_the_new_name_mends_the_stored_cases(caseward, desk):
    feed = renamed_feed(caseward, desk)
    feed.run_until(60, every=10)
    assert caseward("status")["open_cases"] > 400
    feed.configure(renamed={"activities": {"done": "Closed"}})
    assert feed.run(61)["deployed"] == 2
    assert caseward("status")["open_cases"] < 150
    assert feed.wrong_outcomes() == caseward("breaks") == []
    assert feed.learned_from().max() > 50


def test_a_change_that_is_accepted_is_learned_from_and_expected(caseward, desk):
    log = simulate(80)
    log.loc[log["start"] > 40, "amount"] *= 100
    feed = Feed(caseward, desk, log)
    feed.run(40)
    feed.run_until(60, every=10)
    assert feed.learned_from().max() < 40
    assert "amount is about 100 times larger" in caseward("accept")["title"]
    feed.run_until(80, every=10)
    assert feed.learned_from().max() > 60
    assert [each["accepted_by"] is not None for each in caseward("breaks")] == [True]
    assert "has no break" in caseward("accept", status=2)


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("kind", lambda values: None, "kind has turned empty"),
        ("kind", lambda values: "N/A", "kind has turned empty"),
        ("kind", lambda values: values.where(np.arange(len(values)) % 5 < 2), "kind is often empty"),
        ("kind", lambda values: values.map({"easy": "1", "hard": "2"}), "kind holds numbers"),
        ("amount", lambda values: values.map("about {}".format), "amount holds text"),
        ("amount", lambda values: values / 1000, "amount is about 1,000 times smaller"),
        ("amount", lambda values: 0, "amount has turned to zeros"),
    ],
)
def test_a_broken_column_is_named_and_stays_out_of_training(caseward, desk, column, change, words):
    log = simulate(90).astype({column: object})
    broken = log["start"].between(40, 60)
    log.loc[broken, column] = change(log[column][broken])
    feed = Feed(caseward, desk, log)
    feed.run(40)
    feed.run_until(90, every=10)
    [alert] = feed.alerts("critical")
    assert words in alert["title"]
    assert not feed.learned_from().between(40, 60).any() and feed.learned_from().max() > 70


def test_a_renamed_column_is_named_and_can_be_mapped(caseward, desk):
    log = simulate(70)
    feed = Feed(caseward, desk, log)
    feed.run(40)
    feed.log = log.rename(columns={"kind": "Category"})
    feed.run(50)
    assert "kind has turned empty, and category has appeared" in feed.alerts("critical")[0]["title"]
    feed.configure(renamed={"columns": {"Category": "kind"}})
    assert feed.run(60)["deployed"]
    assert caseward("breaks") == [] and feed.brier(since=60) < 0.15


def test_a_column_that_the_model_hardly_uses_holds_nothing(caseward, desk):
    log = simulate(70).assign(site="north")
    log.loc[log["start"] > 40, "site"] = None
    feed = Feed(caseward, desk, log, features={"case": ["kind", "site"]})
    feed.run(40)
    feed.run_until(70, every=10)
    assert feed.alerts("critical") == [] and feed.learned_from().max() > 50
    assert "site has turned empty" in feed.alerts("warning")[0]["title"]


@pytest.mark.slow
def test_the_ordinary_changes_of_the_permit_log_hold_nothing(caseward, desk, public_logs):
    desk.file.write_text((PROCESS_FILES / "permits.yaml").read_text().replace(": permits", ": tickets"))
    # One model is enough to say which columns matter.
    settings = yaml.safe_load(desk.file.read_text())
    desk.file.write_text(
        yaml.safe_dump(settings | {"update": {"triggers": {"periodic": {"every": "3650d"}}}})
    )
    log = public_logs / "real/BPIC15_1.xes.gz"
    caseward("replay", log, "--every", "180d", "--until", "2015-03-01")
    assert [each["title"] for each in caseward("breaks") if not each["accepted_by"]] == []
    assert [
        each["title"]
        for each in caseward("alerts")
        if each["severity"] == "critical" and each["kind"] == "expectation"
    ] == []


PAID = {"attribute": {"name": "paid", "equals": "no"}}


def with_payments(log):
    return log.assign(paid=log["late"].map({True: "no", False: "yes"}).where(log["activity"] == "Closed"))


@pytest.mark.parametrize(
    ("change", "cure"),
    [
        (lambda log: log.replace({"activity": {"Closed": "Done"}}), {"activities": {"Done": "Closed"}}),
        (
            lambda log: log.replace({"paid": {"no": "Unpaid", "yes": "Paid"}}),
            {"values": {"paid": {"Unpaid": "no"}}},
        ),
    ],
)
def test_an_export_that_rewrites_its_old_rows_too_is_held_until_that_is_mapped(caseward, desk, change, cure):
    feed = Feed(caseward, desk, log := with_payments(simulate(60)), predict=PAID)
    feed.run(40)
    feed.log, feed.today = change(log), -1
    assert feed.run(41)["held"] == ["0041.csv"]
    assert [each["kind"] for each in feed.alerts("critical")] == ["held_batch"]
    feed.configure(predict=PAID, renamed=cure)
    assert feed.run(42)["held"] == []
    assert feed.wrong_outcomes() == [] and caseward("status")["events"] == (log["at"] <= 42).sum()


def test_an_outcome_that_is_spelt_anew_is_named_and_can_be_mapped(caseward, desk):
    log = with_payments(simulate(70))
    log.loc[log["at"] > 40, "paid"] = log["paid"].replace({"no": "Unpaid", "yes": "Paid"})
    feed = Feed(caseward, desk, log, predict=PAID)
    feed.run(40)
    feed.run_until(60, every=5)
    assert "paid is no longer ever no" in feed.alerts("critical")[0]["title"]
    assert feed.wrong_outcomes() == [] and feed.learned_from().max() < 40
    feed.configure(predict=PAID, renamed={"values": {"paid": {"Unpaid": "no"}}})
    assert feed.run(65)["deployed"] and feed.wrong_outcomes() == caseward("breaks") == []


def test_ends_that_are_lost_in_part_are_found_and_what_learned_from_them_is_withdrawn(caseward, desk):
    log = simulate(90)
    log.loc[(log["activity"] == "Closed") & (log["at"] > 40) & (log["case"].str[-1] < "6"), "sent"] = np.inf
    feed = Feed(caseward, desk, log)
    feed.run(40)
    feed.run_until(88, every=4)
    assert "Closed is rarer" in feed.alerts("critical")[0]["title"]
    assert caseward("status")["model"] == 1 and len(feed.wrong_outcomes()) < 10


def test_each_answer_to_a_rename_either_works_or_is_refused(caseward, desk):
    feed = renamed_feed(caseward, desk)
    feed.run(50)
    assert "renamed: {activities" in caseward("accept", status=2)
    feed.configure(complete={"activities": ["Done"]})
    assert "ended with 'Closed', and would be open again" in feed.run(51, status=2)
    feed.configure(complete={"activities": ["Closed", "Done"]})
    assert feed.run(60)["deployed"] == 2 and feed.wrong_outcomes() == caseward("breaks") == []


def test_files_that_are_mended_after_a_rename_correct_their_events(caseward, desk):
    feed = renamed_feed(caseward, desk)
    feed.run_until(50)
    for file in (desk.folder / "inbox").iterdir():
        file.write_text(file.read_text().replace("Done", "Closed"))
    feed.log = feed.log.replace({"activity": {"Done": "Closed"}})
    feed.run(51)
    assert caseward("status")["events"] == (feed.log["at"] <= 51).sum()
    assert feed.wrong_outcomes() == caseward("breaks") == []


def test_a_rename_early_in_the_first_load_is_dated_and_named(caseward, desk):
    log = simulate(60)
    log.loc[(log["activity"] == "Closed") & (log["at"] > 12), "activity"] = "Done"
    feed = Feed(caseward, desk, log)
    feed.run(50)
    assert [(each["since"], each["replacement"]) for each in caseward("breaks")] == [("2024-01-13", "Done")]
    assert feed.wrong_outcomes() == []


def test_many_rows_of_a_new_kind_break_nothing(caseward, desk):
    log = simulate(60)
    comments = log[(log["activity"] == "Work") & (log["at"] > 40)].assign(activity="Comment")
    feed = Feed(caseward, desk, pd.concat([log, *[comments] * 15]))
    feed.run(40)
    feed.run_until(60, every=5)
    assert caseward("breaks") == []
