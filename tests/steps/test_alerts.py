import pytest

from caseward.alerts.alert import Alert
from caseward.steps.alerts import failed_task, raise_and_send, send_alerts
from caseward.store.outbox import list_alerts, raise_alert
from tests.builders import day


def raise_one(desk, key):
    with desk.store.changing("tickets") as tx:
        raise_alert(tx, Alert(key, day(0), "deployment", "info", key))


def test_an_alert_goes_with_the_transaction_that_caused_it(desk):
    with pytest.raises(ZeroDivisionError), desk.store.changing("tickets") as tx:
        raise_alert(tx, Alert("a", day(0), "deployment", "info", "a"))
        raise ZeroDivisionError
    assert desk.read(list_alerts) == []


def test_an_outage_loses_no_alert_and_keeps_their_order(desk, slack, caplog):
    raise_one(desk, "a"), raise_one(desk, "b"), raise_one(desk, "a")
    slack.refusals = [404]
    assert send_alerts(desk.store, "tickets", slack.url) == 0
    assert desk.status["unsent_alerts"] == 2
    assert [send_alerts(desk.store, "tickets", slack.url) for _ in range(2)] == [2, 0]
    assert slack.titles == ["tickets: a", "tickets: b"]
    assert "secret-token" not in caplog.text


def test_a_webhook_added_later_gets_no_old_alerts(desk, slack):
    raise_one(desk, "a")
    send_alerts(desk.store, "tickets", None)
    assert send_alerts(desk.store, "tickets", slack.url) == 0
    assert [alert["delivery"] for alert in desk.read(list_alerts)] == ["no_webhook"]


def test_a_failure_reaches_slack_when_the_database_is_down(tmp_path, slack):
    alert = failed_task("dag", "score", "run", 1, "no database", day(0))
    raise_and_send(f"postgresql:///nothing?host={tmp_path}", slack.url, "tickets", alert)
    assert slack.titles == ["tickets: the task score failed"]
