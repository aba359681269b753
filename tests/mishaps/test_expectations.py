"""The expectations that a user writes in the process file."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date

import pytest
import yaml

from caseward.log import raw
from caseward.process.expectation_types import ARGUMENTS
from tests.builders import day
from tests.desk import tickets
from tests.pages.conftest import visitor  # noqa: F401

LOG = """case,activity,time,Team,Cost,Due,Paid
A,New,2024-01-01 09:00,red,9,13/01/2024,yes
A,Closed,2024-01-02 09:00,red,10.50,02/02/2024,no
B,New,2024-01-03 09:00,blue,100,01/03/2024,yes
B,Closed,2024-01-04 09:00,Jane Roe,,,maybe
"""


def expect(what, column="TEAM", on_failure="quarantine", **arguments):
    named = {"column": column} if column else {}
    return {"type": f"expect_{what}", **named, **arguments, "on_failure": on_failure}


def teams(on_failure, **more):
    return expect("column_values_to_be_in_set", value_set=["red", "blue"], on_failure=on_failure, **more)


def run(caseward, on=10):
    return caseward("run", "--as-of", day(on).isoformat())


@pytest.fixture
def check(caseward, desk):
    def check(*expectations, log=LOG, **options):
        desk.configure(expectations=list(expectations))
        (path := desk.folder / "log.csv").write_text(log)
        return caseward("check", path, **options)

    return check


PAIR = {"column": None, "column_A": "due", "column_B": "time"}
# With the lines that fail, or whether the whole delivery passes.
EXAMPLES = [
    (teams("quarantine"), [5]),
    (teams("quarantine", mostly=0.7), []),
    (teams("quarantine", row_condition='col("activity")=="New"'), []),
    (
        expect("column_values_to_not_be_null", "cost", row_condition='team != "red" and time > "2024-01-02"'),
        [5],
    ),
    (expect("column_values_to_be_in_set", value_set=["red"], row_condition='col("cost")>20'), [4]),
    (expect("column_values_to_be_between", "cost", min_value=9.5, max_value=20), [2, 4]),
    (expect("column_values_to_be_between", min_value=0), [2, 3, 4, 5]),
    (expect("column_values_to_be_between", min_value=0, row_condition='case == "B"'), [4, 5]),
    (expect("column_values_to_be_between", "due", max_value=date(2024, 2, 2)), [4]),
    (expect("column_values_to_be_between", "Time", min_value="2024-01-02", max_value="2024-01-03"), [2, 5]),
    (expect("column_values_to_be_between", "time", max_value="2024-01-03T09:30+01:00"), [4, 5]),
    (expect("column_values_to_be_in_set", "cost", value_set=[9.0, 10.5]), [4]),
    (expect("column_values_to_be_in_set", "due", value_set=[date(2024, 1, 13)]), [3, 4]),
    (expect("column_values_to_be_in_set", "paid", value_set=[True, False]), [5]),
    (expect("column_values_to_not_be_in_set", "activity", value_set=["Closed"]), [3, 5]),
    (expect("column_values_to_be_null", "due"), [2, 3, 4]),
    (expect("column_values_to_be_unique"), [2, 3]),
    (expect("column_values_to_match_regex", "time", regex="-0[123] 09:00$"), [5]),
    (expect("column_values_to_match_regex_list", regex_list=["^r", "^b"]), [5]),
    (expect("column_values_to_match_strftime_format", "due", strftime_format="%m/%d/%Y"), [2]),
    (expect("column_value_lengths_to_be_between", max_value=4), [5]),
    (expect("column_values_to_be_of_type", "cost", type_="int64"), [3]),
    (expect("column_values_to_be_of_type", type_="str"), []),
    (expect("column_values_to_be_of_type", "time", type_="datetime64"), []),
    (expect("column_values_to_be_in_type_list", "cost", type_list=["int", "float"]), []),
    (expect("column_values_to_be_increasing", "cost"), []),
    (expect("column_values_to_be_decreasing", "time"), [3, 4, 5]),
    (
        expect("column_pair_values_a_to_be_greater_than_b", **PAIR, ignore_row_if="either_value_is_missing"),
        [],
    ),
    (expect("compound_columns_to_be_unique", None, column_list=["case", "team"]), [2, 3]),
    (expect("column_mean_to_be_between", "cost", min_value=39, max_value=40), True),
    (expect("column_max_to_be_between", "cost", max_value=99), False),
    (expect("column_min_to_be_between", "time", min_value=date(2024, 1, 1)), True),
    (expect("column_distinct_values_to_contain_set", "cost", value_set=[100, 10.5]), True),
    (expect("column_unique_value_count_to_be_between", max_value=2), False),
    (expect("column_proportion_of_non_null_values_to_be_between", "cost", min_value=0.75), True),
    (expect("column_proportion_of_unique_values_to_be_between", min_value=0.75), True),
    (expect("table_row_count_to_equal", None, value=4), True),
    (expect("table_column_count_to_equal", None, value=7), True),
    (expect("table_columns_to_match_set", None, column_set=["CASE", "team"], exact_match=False), True),
    (expect("column_to_exist"), True),
    (expect("column_to_exist", "owner"), False),
]


@pytest.mark.parametrize("rows_at_once", [100, 2], ids=["one chunk", "several"])
def test_values_are_compared_as_what_they_are(check, monkeypatch, rows_at_once):
    monkeypatch.setattr(raw, "BATCH_ROWS", rows_at_once)
    results = check(*(expectation for expectation, _ in EXAMPLES))["expectations"]
    for (expectation, wanted), result in zip(EXAMPLES, results, strict=True):
        failing = [] if result["success"] else result["lines"]
        assert (result["success"] if isinstance(wanted, bool) else failing) == wanted, (expectation, result)
        assert isinstance(wanted, bool) or result["success"] == (not wanted), (expectation, result)


@pytest.mark.parametrize(
    ("expectation", "counts", "warning"),
    [
        (teams("quarantine"), (3, 1, False), None),
        (teams("warn"), (4, 0, False), "1 row is unexpected, such as line 5"),
        (teams("hold"), (4, 0, True), "would hold it"),
        (teams("quarantine", column="owner"), (4, 0, True), "there is no column 'owner'"),
        (expect("column_mean_to_be_between", "cost", max_value=5), (4, 0, True), "it observed 39.8"),
    ],
)
def test_check_says_what_a_run_does(check, caseward, desk, expectation, counts, warning):
    found = check(expectation)
    assert (found["events"], found["rejected"], found["held"]) == counts
    assert warning in found["warnings"][0] if warning else not found["warnings"]
    desk.deliver("1.csv", LOG)
    result = run(caseward)
    assert (result["ingested"], result["rejected"]) == (0 if found["held"] else counts[0], counts[1])
    assert caseward("batches")[0]["expectations"] == found["expectations"]


def test_a_quarantined_row_is_as_written_and_only_where_forget_reaches_it(caseward, desk, slack):
    values = expect("column_distinct_values_to_be_in_set", value_set=["red"], on_failure="warn")
    desk.configure(expectations=[teams("quarantine"), teams("warn"), values]).deliver("1.csv", LOG)
    run(caseward)
    [row] = caseward("quarantine")
    assert (row["line"], row["content"]["Team"]) == (5, "Jane Roe")
    assert row["reason"] == "it fails expect_column_values_to_be_in_set on 'TEAM'"
    caseward("forget", "B")
    assert (
        sum("fails" in title for title in slack.titles) == 2
        and "Jane" not in f"{desk.everything()} {slack.messages}"
    )


def test_a_released_row_does_not_hold_the_exports_that_repeat_it(caseward, desk):
    desk.configure(expectations=[teams("hold")]).deliver("1.csv", LOG)
    assert run(caseward)["held"] == ["1.csv"]
    assert caseward("release", caseward("batches")[0]["batch"])["stored"] == 4
    desk.deliver("2.csv", LOG + "C,New,2024-01-05,red,1,,no\n")
    desk.deliver("3.csv", LOG + "D,New,2024-01-05,green,1,,no\n")
    result = run(caseward)
    assert (result["ingested"], result["held"]) == (5, ["3.csv"])
    desk.configure(expectations=[teams("hold") | {"value_set": ["red", "blue", "green"]}])
    assert (run(caseward)["ingested"], caseward("status")["held_batches"]) == (1, 0)


def test_a_warning_is_the_default_and_alerts_once_per_cause(caseward, desk):
    unsaid = {"type": "ExpectColumnValuesToBeInSet", "column": "team", "value_set": ["red"]}
    desk.configure(expectations=[unsaid])
    for on, team, alerts in [
        (1, "green", 1),
        (2, "green", 1),
        (3, "red", 1),
        (4, "green", 1),
        (50, "green", 2),
    ]:
        desk.deliver(f"{on:02}.csv", f"case,activity,time,team\nT{on},New,{day(on)},{team}\n")
        assert run(caseward, on)["ingested"] == 1
        assert sum(alert["kind"] == "expectation" for alert in caseward("alerts")) == alerts


def test_an_empty_file_fails_only_a_count_of_rows(check):
    count = expect("table_row_count_to_be_between", None, "hold", min_value=1)
    header = LOG.splitlines()[0]
    assert [check(each, log=header)["held"] for each in (teams("hold"), count)] == [False, True]


def test_a_sql_source_goes_on_after_a_release(caseward, desk):
    with closing(sqlite3.connect(desk.folder / "pais.db", isolation_level=None)) as pais:
        pais.execute("CREATE TABLE log ('case', activity, time, team)")
        pais.execute("INSERT INTO log VALUES ('A', 'New', '2024-01-01', 'green')")
        source = {"sql": {"url": "sqlite:///pais.db", "table": "log"}}
        desk.configure(source=source, expectations=[teams("hold")])
        assert [run(caseward, on)["held"] for on in (1, 2)] == [["log"]] * 2
        [batch] = caseward("batches")
        caseward("release", batch["batch"])
        pais.execute("INSERT INTO log VALUES ('B', 'New', '2024-01-02', 'red')")
        assert run(caseward, 3)["ingested"] == 2


def test_deliver_replay_and_backtest_apply_them(caseward, desk):
    log = tickets(20)
    odd = log.assign(kind=log["kind"].mask(log.index % 50 == 0, "odd"))
    odd.to_csv(path := desk.folder / "odd.csv", index=False)
    odd[odd["kind"] != "odd"].to_csv(clean := desk.folder / "clean.csv", index=False)
    kinds = expect("column_values_to_be_in_set", "kind", value_set=["easy", "hard"])
    desk.configure(expectations=[kinds])
    assert caseward("deliver", path)["rejected"] == 12
    options = ("--train", 80, "--step", 60, "--strategy", "baseline")
    found = [caseward("backtest", each, *options)["strategies"]["baseline"] for each in (path, clean)]
    assert found[0]["training_rows"] == found[1]["training_rows"] and found[0]["auc"] == found[1]["auc"]

    desk.configure(name="held", expectations=[kinds | {"on_failure": "hold"}])
    for _ in range(2):
        assert "caseward release held" in caseward("replay", path, "--every", "30d", status=2)
    caseward("release", caseward("batches")[0]["batch"])
    assert caseward("replay", path, "--every", "30d")["ingested"] == len(log)


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        (expect("column_values_to_be_in_sett"), "did you mean 'expect_column_values_to_be_in_set'"),
        (teams("warn", mostyl=0.5), "unknown key 'mostyl'; did you mean 'mostly'"),
        (expect("column_values_to_be_in_set"), "needs 'value_set'"),
        (expect("column_values_to_be_between"), "give 'min_value'"),
        (expect("column_values_to_match_regex", regex="("), "regular expression"),
        (teams("warn", mostly=90), "less than or equal to 1"),
        (teams("drop"), "'drop' is not known"),
    ],
)
def test_a_mistake_names_its_place_and_cure(caseward, desk, expectation, message):
    desk.file.write_text(desk.file.read_text() + yaml.safe_dump({"expectations": [expectation]}))
    printed = caseward("run", status=2)
    assert all(words in printed for words in ("tickets.yaml, line ", "expectations.0", message)), printed


def test_an_argument_that_the_library_refuses_holds_no_file(caseward, desk):
    desk.configure(expectations=[expect("column_value_lengths_to_equal", value="many")]).deliver("1.csv", LOG)
    assert "expectations.0" in caseward("run", status=2)
    assert caseward("batches") == []


def test_the_table_of_types_is_the_librarys():
    from great_expectations.expectations.registry import get_expectation_impl

    for name, arguments in ARGUMENTS.items():
        fields = get_expectation_impl(name).__fields__
        assert {key for key in fields if fields[key].required} <= arguments.keys() <= fields.keys(), name


@pytest.mark.parametrize("judging", [False, True], ids=["none to judge", "only loaded"])
def test_the_library_is_imported_only_to_judge(caseward, desk, judging):
    desk.configure(expectations=[teams("warn")] * judging).deliver("1.csv", LOG)
    code = f"""if True:
        import sys
        from caseward.apps.cli.app import app
        app([{"batches" if judging else "run"!r}, "tickets"], standalone_mode=False)
        assert "great_expectations" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_init_proposes_some_that_pass_and_lose_no_rows(caseward, desk):
    log = tickets(20).assign(cost=lambda log: log.index % 17)
    log.to_csv(path := desk.folder / "log.csv", index=False)
    caseward.type("init", path, "--out", desk.file, "--force")
    found = caseward("check", path)
    assert len(found["expectations"]) >= 2 and all(each["success"] for each in found["expectations"])
    desk.deliver("1.csv", log.assign(kind="new", cost=-1).replace({"Working": "Triage"}))
    assert run(caseward, 40)["ingested"] == len(log)


def test_the_page_shows_results_and_offers_only_a_release_that_works(caseward, desk, visitor):  # noqa: F811
    desk.configure(expectations=[teams("hold")]).deliver("1.csv", LOG)
    run(caseward)
    text = visitor(desk).text("tickets/quality")
    assert "on &#39;TEAM&#39; failed hold 1 row is unexpected, such as line 5" in text
    assert "Release the good rows" in text

    caseward("release", caseward("batches")[0]["batch"])
    columns = {"case": "case", "activity": "activity", "time": "time", "timezone": "Asia/Tokyo"}
    desk.configure(columns=columns).deliver("2.csv", LOG + "\n")
    assert run(caseward)["held"] == ["2.csv"]
    assert "Release the good rows" not in visitor(desk).text("tickets/quality")
