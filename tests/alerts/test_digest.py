import re

from caseward.alerts.sending import send_alerts
from caseward.events.erasure import forget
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


def test_a_long_list_is_cut_and_a_forgotten_case_leaves_a_waiting_digest(desk, slack):
    begin(desk, {"cases": 3})
    slack.refusals = [404]
    desk.run(40)
    first, *rest = [case for (case,) in desk.query(f"{AT_RISK} ORDER BY prediction DESC, case_id")]
    assert forget(desk.store, desk.process, first)["digest_cases"] == 1
    assert not re.search(rf"\b{first}\b", str(desk.everything()))
    send_alerts(desk.store, desk.process, slack.url)
    [text] = digests(slack)
    assert named(text) == rest[:3] and "• kind began as hard" in text and f"And {len(rest) - 3} more" in text


def test_remaining_time_is_at_risk_above_a_number_of_days(desk, slack):
    begin(desk, {"above": 5}, predict={"remaining_time": {}})
    desk.run(40)
    [text] = digests(slack)
    late = {case for (case,) in desk.query("SELECT case_id FROM report_open_cases WHERE prediction > 5")}
    assert f": {len(late)} cases became at risk" in text and "days to go" in text
    assert len(named(text)) == 10 and set(named(text)) <= late
