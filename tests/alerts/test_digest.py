import re
from datetime import timedelta

from caseward.alerts.sending import send_alerts
from caseward.events.erasure import forget
from caseward.models.predictions import list_open_cases
from tests.builders import day
from tests.desk import LEARNING, tickets
from tests.slack_stand_in import texts

AT_RISK = "SELECT case_id FROM report_open_cases WHERE predicted = 'true' AND NOT certain"


def begin(desk, digest, **changes):
    desk.configure(**LEARNING, alerts={"digest": digest}, **changes).deliver("log.csv", tickets(45))


def digests(slack):
    return ["\n".join(texts(each["blocks"])) for each in slack.messages if "became at risk" in each["text"]]


def named(text):
    return re.findall(r"^(T\d+) ·", text, re.MULTILINE)


def test_hourly_runs_name_each_case_once_when_it_becomes_at_risk(desk, slack):
    begin(desk, {"cases": 20})
    desk.run(40)
    seen = {case for (case,) in desk.query(AT_RISK)}
    at_first = len(seen)
    for hour in (0, 1, 2, 2, 3, 12, 24):
        slack.messages.clear()
        desk.run(40 + hour / 24)
        new = {case for (case,) in desk.query(AT_RISK)} - seen
        assert [sorted(named(text)) for text in digests(slack)] == ([sorted(new)] if new else [])
        seen |= new
    assert 0 < at_first < len(seen)


def test_a_long_list_is_sent_whole_and_a_forgotten_case_leaves_a_waiting_digest(desk, slack):
    begin(desk, {"cases": 3})
    slack.refusals = [404]
    desk.run(40)
    first, *rest = [case for (case,) in desk.query(f"{AT_RISK} ORDER BY prediction DESC, case_id")]
    assert forget(desk.store, desk.process, first)["digest_cases"] == 1
    assert not re.search(rf"\b{first}\b", str(desk.everything()))
    send_alerts(desk.store, desk.process, slack.url)
    pages = digests(slack)
    assert named("\n".join(pages)) == rest and max(len(named(text)) for text in pages) == 3
    assert "• kind began as hard" in pages[0] and f"(1 of {len(pages)})" in pages[0]


def test_remaining_time_is_at_risk_above_a_number_of_days(desk, slack):
    begin(desk, {"above": 5}, predict={"remaining_time": {}})
    desk.run(40)
    text = "\n".join(digests(slack))
    late = {case for (case,) in desk.query("SELECT case_id FROM report_open_cases WHERE prediction > 5")}
    assert f": {len(late)} cases became at risk" in text and "days to go" in text
    assert len(late) > 10 and sorted(named(text)) == sorted(late)


def test_each_team_hears_of_its_own_cases_with_their_details(desk, slack, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_BOT", slack.bot)
    teams = {"NET": {"channel": "#net", "mention": "here"}}
    details = {
        "team": "Group",
        "owner": "agent",
        "priority": "prio",
        "link": "https://desk.example.com/{case}?by={agent}",
    }
    digest = {"connection": "bot", "channel": "#desk", "teams": teams}
    desk.configure(**LEARNING, alerts={"digest": digest}, case_details=details)
    log = tickets(45).assign(
        group=lambda rows: rows["case"].str[-1].map({"1": "net", "2": "net"}).fillna("apps")
    )
    desk.deliver("log.csv", log.assign(agent=log["activity"].map({"New": "<@U1> & co"})))
    desk.run(40)

    assert "no open case has a value in 'prio'" in str(slack.titles)

    def heard_in(channel):
        sent = [each for each in slack.messages if each.get("channel") == channel]
        return sorted(named("\n".join(text for each in sent for text in texts(each["blocks"]))))

    at_risk = [row for row in desk.read(list_open_cases) if row["predicted"] and not row["certain"]]
    for channel, team in (("#net", "net"), ("#desk", "apps")):
        assert heard_in(channel) == sorted(row["case"] for row in at_risk if row["team"] == team) != []
    row = next(row for row in at_risk if row["team"] == "apps" and row["last_activity"] == "New")
    assert row["link"] == f"https://desk.example.com/{row['case']}?by=%3C%40U1%3E%20%26%20co"
    assert row["link"] in str(slack.messages)
    due = row["started_at"] + timedelta(days=5)
    assert f"• owner <@U1> & co · due {due:%Y-%m-%d %H:%M} UTC" in "".join(digests(slack))

    slack.messages.clear()
    desk.deliver("moved.csv", f"case,activity,time,group\n{row['case']},Working,{day(40)},net\n")
    desk.run(40)
    assert (heard_in("#net"), heard_in("#desk")) == ([row["case"]], [])
