import csv
import html
import io
import json
import re
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from caseward.alerts import outbox
from caseward.alerts.sending import failed_task
from caseward.apps.cli.app import app
from caseward.apps.pages.charts import label
from caseward.models.predictions import list_open_cases
from caseward.scenarios.responses.store import latest_ranking
from tests.builders import day
from tests.desk import LEARNING, tickets
from tests.pages.conftest import FORMULA, MARKUP, RUSH, SETTINGS
from tests.tickets import Feed, simulate

PAGES = ["", "tickets", "tickets/cases", "tickets/models", "tickets/quality"]


def charts_in(answer):
    return [json.loads(text) for text in re.findall(r"data-chart='([^']*)'", answer.text)]


def listed(visitor, query=""):
    found = re.findall(r'/case\?id=[^"]*">([^<]*)</a></td>', visitor.get(f"tickets/cases?{query}").text)
    return [html.unescape(case) for case in found]


def test_before_any_run_each_page_says_what_it_waits_for(desk, visitor):
    operator = visitor(desk)
    hints = ["Deliver a log", "Deliver a log", "after the first run", "No model is live", "Nothing has been"]
    for path, hint in zip(PAGES, hints, strict=True):
        assert hint in operator.text(path)
    desk.configure(schedule=None).deliver("log.csv", tickets(2))
    desk.run(2)
    assert "No model yet" in operator.text("")
    assert all("first model waits" in operator.text(path) for path in ("tickets", "tickets/models"))
    assert "none yet" in operator.text("tickets/cases")
    assert "No run with a live model" in operator.text("tickets/case?id=T1")


@pytest.mark.parametrize(
    ("predict", "shown"),
    [({"remaining_time": {}}, r"\d\.\d days"), ({"next_activity": {}}, r"Closed \S+ likely")],
)
def test_every_page_suits_the_other_kinds_of_prediction(desk, visitor, predict, shown):
    desk.configure(**LEARNING, predict=predict).deliver("log.csv", tickets(42))
    for on in (38, 39):
        desk.run(on)
    operator = visitor(desk)
    assert all("Caseward" in operator.text(path) for path in PAGES)
    assert re.search(shown, operator.text("tickets/cases"))
    assert re.search(shown, operator.text(f"tickets/case?id={listed(operator)[0]}"))


def test_the_overview_names_whatever_needs_attention(busy_desk, visitor):
    (busy_desk.folder / "payroll.yaml").write_text("name: payroll")
    busy_desk.configure(**SETTINGS | {"schedule": "@daily"})
    with busy_desk.store.beside("tickets") as tx:
        outbox.raise_alert(tx, failed_task("dag", "ingest", "run", 1, "The disk is full.", datetime.now(UTC)))
    text = visitor(busy_desk).text("")
    for words in (
        "2 of 2 processes need attention",
        "payroll.yaml",
        "The task ingest failed: The disk is full.",
        "the next should have ended",
        "Drift since",
        "A delivery was held",
        f"Version {busy_desk.status['model']}",
        f"of {busy_desk.status['open_cases']} open",
    ):
        assert words in text


def test_a_revoked_webhook_shows_on_the_overview_without_its_address(busy_desk, visitor, slack):
    operator = visitor(busy_desk)
    slack.refusals = [410]
    operator.submit("tickets/rollback", version=1)
    assert "Alerts are not reaching" in operator.text("")
    assert slack.url not in operator.get("").text


def test_the_process_page_charts_the_stored_accuracy_and_explains_the_decision(busy_desk, visitor):
    operator = visitor(busy_desk)
    accuracy, forecast = charts_in(operator.get("tickets"))
    lines = {trace.get("name"): trace["y"] for trace in accuracy["data"]}
    for name in ("measured", "estimated"):
        stored = busy_desk.query(f"SELECT {name} FROM report_accuracy WHERE {name} IS NOT NULL ORDER BY day")
        assert lines[name.capitalize()] == [value for (value,) in stored] != []
    assert {"v2", label(RUSH)} <= {mark["text"] for mark in accuracy["layout"]["annotations"]}
    assert forecast["data"][0]["y"][-1] == busy_desk.status["forecast"][-1]["expected"]
    text = html.unescape(operator.text("tickets"))
    assert all(verdict["summary"] in text for verdict in busy_desk.status["verdicts"])


def test_an_incident_shows_what_moved_and_is_acknowledged_by_name(busy_desk, visitor):
    operator = visitor(busy_desk)
    text = html.unescape(operator.text("tickets/incidents/1"))
    assert f"Review {MARKUP} appeared" in text
    assert "Working vanished" in text and "New → Working vanished" in text and "Something else" in text
    assert operator.get("tickets/incidents/1").text.count('class="process-map"') == 2
    assert [bars["name"] for bars in charts_in(operator.get("tickets/incidents/1"))[-1]["data"]] == [
        "Training",
        "Recent",
    ]
    assert "acknowledged by operator" in operator.submit("tickets/incidents/1/acknowledge").text
    assert busy_desk.query("SELECT acknowledged_by FROM incidents WHERE id = 1") == [("operator",)]


def test_the_command_acknowledges_as_the_page_does(busy_desk, visitor):
    variables = {"CASEWARD_DATABASE_URL": busy_desk.url, "LOGNAME": "night_shift"}
    assert CliRunner().invoke(app, ["acknowledge", str(busy_desk.file), "1"], env=variables).exit_code == 0
    assert "Acknowledged by night_shift" in visitor(busy_desk).text("")


def test_each_scenario_is_drawn_over_what_was_seen(busy_desk, visitor):
    operator, ranking = visitor(busy_desk), busy_desk.read(latest_ranking, 1)
    assert f"identified as {RUSH}" in html.unescape(operator.text("tickets/incidents/1"))
    [expected] = ranking.entry(RUSH)["expectations"]
    chart = charts_in(operator.get("tickets/incidents/1"))[0]
    drawn = [trace["x"][0] for trace in chart["data"]]
    assert drawn == [expected["before"], expected["after"], pytest.approx(0.9), pytest.approx(0.2)]


def test_a_response_is_undone_and_a_scenario_confirmed_or_rejected_by_name(busy_desk, visitor):
    operator = visitor(busy_desk)
    assert "Undo the response" in operator.text("tickets/incidents/1")
    assert "Undo the response" not in operator.submit("tickets/responses/1/undo").raise_for_status().text
    assert busy_desk.query("SELECT state, undone_by FROM responses") == [("undone", "operator")]
    for verb, confirmed in (("confirm", True), ("reject", False)):
        operator.submit(f"tickets/incidents/1/{verb}", scenario=RUSH).raise_for_status()
        assert busy_desk.query("SELECT confirmed, actor FROM occurrences") == [(confirmed, "operator")]
        for path in ("", "tickets", "tickets/incidents/1"):
            assert ("identified as rush" in operator.get(path).text.split("Latest alerts")[0]) == confirmed


def test_a_silence_says_what_to_check(busy_desk, visitor):
    busy_desk.run(100)
    [(number,)] = busy_desk.query("SELECT id FROM incidents WHERE kind = 'silence'")
    assert "Check the export" in visitor(busy_desk).text(f"tickets/incidents/{number}")


def test_rolling_back_twice_is_one_change_on_record(busy_desk, visitor, slack):
    operator, live = visitor(busy_desk), busy_desk.status["model"]
    assert f"Roll back to version {live - 1}" in operator.text("tickets/models")
    for _ in range(2):
        assert f"Version {live - 1} is live<" in operator.submit("tickets/rollback", version=live - 1).text
    assert busy_desk.query("SELECT version FROM deployments WHERE actor = 'operator'") == [(live - 1,)]
    assert slack.titles[-1].endswith("by operator")

    operator.submit("tickets/pin", version=1)
    assert (busy_desk.status["model"], busy_desk.status["pinned"]) == (1, True)
    operator.submit("tickets/unpin")
    assert not busy_desk.status["pinned"]
    refusal = operator.submit("tickets/rollback", version=99)
    assert (refusal.status_code, "has no version 99" in refusal.text) == (409, True)


def test_a_held_batch_shows_its_bad_rows_and_is_released(busy_desk, visitor):
    operator = visitor(busy_desk)
    [(batch,)] = busy_desk.query("SELECT id FROM batches WHERE status = 'held'")
    text = operator.text(f"tickets/quality?batch={batch}")
    assert all(words in text for words in ("1 delivery is held", "line 3", "B2", "2 rows of batch"))
    assert "released by operator" in operator.submit(f"tickets/batches/{batch}/release").text
    assert busy_desk.query("SELECT count(*) FROM events WHERE case_id = 'late'") == [(1,)]


def test_cases_are_sorted_searched_and_paged(busy_desk, visitor, monkeypatch):
    operator, known = visitor(busy_desk), busy_desk.read(list_open_cases)
    assert len(known) > 50
    assert listed(operator, "group=all") + listed(operator, "group=all&page=2") == [
        row["case"] for row in known
    ]
    risky = [row["case"] for row in known if row["predicted"] and not row["certain"]]
    assert listed(operator, "group=at_risk") == risky[:50] != []
    assert (
        listed(operator, "group=all&order=oldest")[0] == min(known, key=lambda row: row["started_at"])["case"]
    )
    assert listed(operator, "text=sum(a1") == [FORMULA]
    assert listed(operator, "text=T%25") == listed(operator, "text=T_") == []
    assert listed(operator, "text=began as HARD")[0] == risky[0]


def test_a_case_has_its_history_of_predictions(busy_desk, visitor):
    busy_desk.run(71)
    case, operator = f"a/b?{MARKUP}", visitor(busy_desk)
    [link] = re.findall(r'href="/caseward/(tickets/case\?id=a[^"]*)"', operator.get("tickets/cases").text)
    [chart] = charts_in(operator.get(link))
    stored = busy_desk.query("SELECT prediction FROM report_predictions WHERE case_id = %s", case)
    assert sorted(chart["data"][-1]["y"]) == sorted(value for (value,) in stored)
    assert chart["data"][-1]["x"][0] == day(71).isoformat()


def test_the_download_has_every_case_and_no_formula(busy_desk, visitor):
    content = visitor(busy_desk).get("tickets/cases.csv?group=all").content
    cases = [row["case"] for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig")))]
    assert len(cases) == busy_desk.status["open_cases"]
    assert f"'{FORMULA}" in cases


def test_text_from_the_log_stays_text(busy_desk, visitor):
    operator, labels = visitor(busy_desk), []
    for path in [
        *PAGES,
        "tickets/incidents/1",
        f"tickets/cases?text={MARKUP}",
        f"tickets/case?id=a/b?{MARKUP}",
    ]:
        answer = operator.get(path).raise_for_status()
        assert "<img" not in answer.text
        labels += [
            text for chart in charts_in(answer) for text in chart["layout"]["yaxis"].get("ticktext", [])
        ]
    assert any("&lt;img" in text for text in labels)
    assert not any("<" in text.replace("<br>", "") for text in labels)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("tickets/cases?order=drop", 400),
        ("tickets/cases?page=0", 400),
        ("tickets/cases?text=%00", 400),
        ("tickets/case?id=nobody", 404),
        ("tickets/models?version=99", 404),
        (f"tickets/incidents/{10**30}", 404),
    ],
)
def test_a_mistyped_address_is_explained(busy_desk, visitor, path, status):
    assert "Back to the overview" in visitor(busy_desk).text(path, status)


def test_a_database_that_is_down_is_named(desk, visitor):
    desk.url = f"postgresql:///none?host={desk.folder}"
    assert "The database does not answer" in visitor(desk).text("", 503)


def test_a_break_is_accepted_and_a_candidate_promoted(caseward, desk, visitor):
    log = simulate(60)
    log.loc[log["start"] > 40, "kind"] = None
    feed = Feed(caseward, desk, log)
    feed.run(40)
    feed.run(50)
    operator = visitor(desk)
    assert "kind has turned empty" in operator.text("tickets/quality")
    [incident] = [each["id"] for each in caseward("incidents") if each["kind"] == "expectation"]
    assert "Kind has turned empty" in operator.text(f"tickets/incidents/{incident}")
    assert "Accepted by operator" in operator.submit("tickets/breaks/1/accept").text

    caseward("retrain", "--strategy", "non_cumulative", "--window", 2)
    desk.query("UPDATE versions SET verdict = 'candidate' WHERE version = 2")
    assert "Promote version 2" in operator.text("tickets/models?version=2")
    assert "Version 2 is live" in operator.submit("tickets/promote", version=2).text
