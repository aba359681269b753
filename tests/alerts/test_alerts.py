import hmac
import json
from base64 import b64encode

import pytest

from caseward.alerts.alert import Alert, Section
from caseward.alerts.outbox import list_alerts, raise_alert
from caseward.alerts.sending import failed_task, raise_and_send, send_alerts
from caseward.alerts.webhooks import endpoint_in
from caseward.monitoring.store import acknowledge_incident
from tests.builders import day
from tests.slack_stand_in import SlackStandIn, texts


def raise_one(desk, key, severity="info", **more):
    with desk.store.changing("tickets") as tx:
        raise_alert(tx, Alert(key, day(0), "deployment", severity, key, **more))


def send(desk):
    return send_alerts(desk.store, desk.process, desk.webhook_url)


def deliveries(desk):
    return [alert["delivery"] for alert in desk.read(list_alerts)]


def test_an_alert_goes_with_the_transaction_that_caused_it(desk):
    with pytest.raises(ZeroDivisionError), desk.store.changing("tickets") as tx:
        raise_alert(tx, Alert("a", day(0), "deployment", "info", "a"))
        raise ZeroDivisionError
    assert desk.read(list_alerts) == []


def test_every_part_of_an_alert_reaches_slack(desk, slack, monkeypatch):
    monkeypatch.setenv("CASEWARD_BASE_URL", "https://example.com")
    raise_one(desk, "a", details=["100%\0"], sections=[Section("b", ["c"])], action="d", path="/e")
    send(desk)
    link = "<https://example.com/e|Open in Airflow>"
    assert texts(slack.messages[0]["blocks"])[1:-1] == ["100%\ufffd", "b", "\n• c", "d", link]


@pytest.mark.parametrize(("refusals", "problem"), [([503] * 3, "unavailable"), ([410], "revoked")])
def test_alerts_wait_in_order_for_a_mended_webhook(desk, slack, caplog, refusals, problem):
    raise_one(desk, "a"), raise_one(desk, "b"), raise_one(desk, "a")
    slack.refusals = list(refusals)
    assert (send(desk), slack.requests) == (0, len(refusals))
    send_alerts(desk.store, desk.process, None)
    assert desk.status["unsent_alerts"] == 2 and problem in desk.status["webhook_problem"]
    assert [send(desk), send(desk)] == [2, 0]
    assert slack.titles == ["tickets: a", "tickets: b"] and desk.status["webhook_problem"] is None
    assert "secret-token" not in f"{caplog.text} {desk.everything()}"


def test_a_refused_message_goes_as_one_line_or_else_steps_aside(desk, slack):
    raise_one(desk, "a"), raise_one(desk, "b"), raise_one(desk, "c")
    slack.refusals = [400] * 3
    assert (send(desk), deliveries(desk)) == (2, ["refused", "sent", "sent"])
    assert ["blocks" in message for message in slack.messages] == [False, True]


def test_severity_chooses_the_channel_and_one_channel_does_not_hold_up_another(desk, slack, monkeypatch):
    desk.configure(
        alerts={"critical": {"connection": "on_call", "mention": "@here"}, "warning": {"variable": "W"}}
    )
    for severity in ("critical", "warning", "info"):
        raise_one(desk, severity, severity)
    assert send(desk) == 1 and "connection on_call is not set" in desk.status["webhook_problem"]
    with SlackStandIn() as on_call, SlackStandIn() as team:
        monkeypatch.setenv("AIRFLOW_CONN_ON_CALL", json.dumps({"password": on_call.url}))
        monkeypatch.setenv("W", f"{team.url}\n")
        send(desk)
    assert on_call.titles == ["tickets: critical <!here>"]
    assert (team.titles, slack.titles) == (["tickets: warning"], ["tickets: info"])


def open_incident(desk):
    [(incident,)] = desk.query(
        """INSERT INTO incidents
            (process_id, kind, severity, title, since, opened_at, found_at, opening_findings, findings)
        SELECT id, 'drift', 'warning', '', now(), now(), now(), '[]', '[]' FROM processes RETURNING id"""
    )
    return incident


def test_a_bot_keeps_one_thread_for_an_incidents_life(desk, slack):
    def send():
        send_alerts(desk.store, desk.process, endpoint_in(slack.bot))

    desk.configure(alerts={"channel": "#news", "warning": {"channel": "#ml"}, "critical": {"channel": "#on"}})
    raise_one(desk, "other")
    incident = open_incident(desk)
    raise_one(desk, "opened", "warning", incident_id=incident)
    raise_one(desk, "responded", path=f"/caseward/tickets/incidents/{incident}")
    raise_one(desk, "graver", "critical", incident_id=incident)
    send()
    acknowledge_incident(desk.store, desk.process, incident, "someone", day(1))
    send()
    desk.query("UPDATE incidents SET closed_at = now()")
    send(), send()
    assert [(each["text"], each["channel"], each.get("thread_ts")) for each in slack.messages] == [
        ("tickets: other", "#news", None),
        ("tickets: opened", "#ml", None),
        ("tickets: responded", "Cml", "2.01"),
        ("tickets: graver", "#on", None),
        ("tickets: acknowledged by someone", "Cml", "2.01"),
        ("tickets: the incident is over", "Cml", "2.01"),
    ]


def test_a_channel_that_refuses_the_bot_holds_up_only_its_own_alerts(desk, slack, caplog):
    desk.configure(alerts={"channel": "#news", "warning": {"channel": "#private"}})
    raise_one(desk, "a", "warning"), raise_one(desk, "b")
    assert send_alerts(desk.store, desk.process, endpoint_in(slack.bot)) == 1
    assert "#private was refused (200 not_in_channel)" in desk.status["webhook_problem"]
    assert "secret-token" not in f"{caplog.text} {desk.everything()}"


def test_a_workflow_gets_the_evidence_as_flat_text(desk, slack):
    raise_one(desk, "a", details=["<!here>"], sections=[Section("b", ["c"])], action="d")
    assert send_alerts(desk.store, desk.process, f"{slack.address}/triggers/T0/1/secret") == 1
    assert slack.titles == ["🔵 tickets: a\n<\u2060!here>\nb\n• c\nd"]
    assert all(isinstance(value, str) for value in slack.messages[0].values())


def test_the_signed_webhook_gets_each_new_alert_whatever_slack_does(desk, slack, monkeypatch):
    raise_one(desk, "old"), send(desk), raise_one(desk, "a", details=["é"]), raise_one(desk, "b")
    desk.configure(alerts={"webhook": True})
    with SlackStandIn() as other:
        monkeypatch.setenv("CASEWARD_WEBHOOK_URL", f"{other.address}/hook")
        monkeypatch.setenv("CASEWARD_WEBHOOK_SECRET", f"whsec_{b64encode(b'the key').decode()}")
        other.refusals = [401]
        assert send(desk) == 2 and desk.status["webhook_problem"] == "The signed webhook answered 401."
        send(desk), send(desk)
    assert [each["data"]["title"] for each in other.messages] == ["a", "b"] and not desk.status[
        "unsent_alerts"
    ]
    assert [headers["webhook-id"] for _, headers, _ in other.received] == ["tickets_2"] * 2 + ["tickets_3"]
    _, headers, body = other.received[1]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert (
        headers["webhook-signature"] == f"v1,{b64encode(hmac.digest(b'the key', signed, 'sha256')).decode()}"
    )


def test_an_alert_that_the_signed_webhook_refuses_stays_unsent_and_holds_up_no_other(desk, monkeypatch):
    desk.configure(alerts={"webhook": True})
    with SlackStandIn() as other:
        monkeypatch.setenv("CASEWARD_WEBHOOK_URL", f"{other.address}/hook")
        monkeypatch.setenv("CASEWARD_WEBHOOK_SECRET", "the key")
        raise_one(desk, "refused")
        for title in ("b", "c"):
            other.refusals = [422]
            raise_one(desk, title), send(desk)
        problem = "The signed webhook refused an alert (422)."
        assert (desk.status["unsent_alerts"], desk.status["webhook_problem"]) == (1, problem)
        assert [each["forwarding_error"] for each in desk.read(list_alerts)] == [problem, None, None]
        send(desk)
    assert [each["data"]["title"] for each in other.messages] == ["b", "c", "refused"]


def test_a_webhook_that_refuses_everything_gets_a_bounded_number_of_old_alerts(desk, monkeypatch):
    desk.configure(alerts={"webhook": True})
    monkeypatch.setattr("caseward.alerts.forwarding.MOST_REFUSALS", 2)
    with SlackStandIn() as other:
        monkeypatch.setenv("CASEWARD_WEBHOOK_URL", f"{other.address}/hook")
        monkeypatch.setenv("CASEWARD_WEBHOOK_SECRET", "the key")
        other.refusals = [403] * 20
        [raise_one(desk, title) for title in "abcde"], send(desk)
        raise_one(desk, "f"), send(desk)
        assert 20 - len(other.refusals) == 5 + 2 + 1
        other.refusals = []
        send(desk)
    assert [each["data"]["title"] for each in other.messages] == list("abcdef")


def test_an_acknowledged_incident_stays_quiet(desk, slack):
    raise_one(desk, "other")
    incident = open_incident(desk)
    raise_one(desk, "waiting", incident_id=incident)
    slack.refusals = [404]
    send(desk)
    acknowledge_incident(desk.store, desk.process, incident, "someone", day(1))
    raise_one(desk, "later", incident_id=incident)
    send(desk)
    assert (slack.titles, deliveries(desk)) == (["tickets: other"], ["sent", "acknowledged", "acknowledged"])


def test_a_webhook_added_later_gets_no_old_alerts(desk):
    raise_one(desk, "a")
    send_alerts(desk.store, desk.process, None)
    assert (send(desk), deliveries(desk)) == (0, ["no_webhook"])


def test_a_command_without_the_webhook_leaves_its_alert_for_airflow(desk, slack):
    raise_one(desk, "a"), send(desk), raise_one(desk, "b")
    send_alerts(desk.store, desk.process, None)
    assert (send(desk), deliveries(desk)) == (1, ["sent", "sent"])


def test_a_failure_links_to_its_task_and_hides_the_webhook(desk, slack):
    alert = failed_task("dag", "score", "manual__00:00+00", 1, f"no answer from {slack.url}", day(0))
    raise_and_send(desk.url, desk.process, alert, slack.url, base_url="https://example.com")
    assert "example.com/dags/dag/runs/manual__00%3A00%2B00/tasks/score|" in str(slack.messages)
    assert "secret-token" not in f"{slack.messages} {desk.everything()}"


def test_a_failure_reaches_slack_when_the_database_is_down(desk, tmp_path, slack):
    alert = failed_task("dag", "score", "run", 1, "no database", day(0))
    raise_and_send(f"postgresql:///nothing?host={tmp_path}", desk.process, alert, slack.url)
    assert slack.titles == ["tickets: the task score failed"]
