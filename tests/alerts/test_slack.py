import json
import logging

import pytest

from caseward.alerts import slack as client
from caseward.alerts.webhooks import Endpoint, endpoint_in
from tests.slack_stand_in import SlackStandIn

HELLO = {"text": "hello"}


def post(url, message):
    return client.post(Endpoint(url), message)


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr("caseward.alerts.slack.sleep", waits.append)
    return waits


@pytest.mark.parametrize("status", [429, 500, 501, 502, 503, 504, 599])
def test_a_rate_limit_and_every_server_error_are_retried(slack, waits, status):
    slack.refusals, slack.retry_after = [status, status], "7"
    assert post(slack.url, HELLO) == client.Posted()
    assert (slack.titles, waits) == (["hello"], [7, 7])


@pytest.mark.parametrize("header", [None, "", "soon", "-5", "nan", "²", "Fri, 01 Jan 2027 00:00:00 GMT"])
def test_a_malformed_retry_after_gives_a_short_wait(slack, waits, header):
    slack.refusals, slack.retry_after = [429] * 9, header
    assert post(slack.url, HELLO).fault == "outage"
    assert waits == [1, 2]


def test_a_long_wait_is_left_to_the_next_run(slack, waits):
    slack.refusals, slack.retry_after = [429], "3600"
    assert (post(slack.url, HELLO).fault, waits) == ("outage", [])


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        *((status, "webhook") for status in (403, 404, 410)),
        ((400, "invalid_token"), "webhook"),
        *(((200, body), "webhook") for body in ("<!DOCTYPE html>", "", "[]", '{"ok": false}', "no_service")),
        ((200, '{"ok": false, "error": "invalid_blocks"}'), "message"),
        (400, "message"),
    ],
)
def test_a_refusal_is_not_retried(slack, answer, fault):
    slack.refusals = [answer]
    assert (post(slack.url, HELLO).fault, slack.requests) == (fault, 1)


def test_a_connections_proxy_is_used(slack, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with SlackStandIn() as proxy:
        connection = {"password": slack.url, "extra": json.dumps({"proxy": proxy.address})}
        client.post(endpoint_in(json.dumps(connection)), HELLO)
    assert ([path for path, *_ in proxy.received], slack.requests) == ([slack.url], 0)


def test_no_failure_quotes_the_url(slack, waits, caplog):
    caplog.set_level(logging.DEBUG)
    with SlackStandIn() as stopped:
        pass
    slack.refusals = [(404, f"nothing at {slack.url}")]
    failures = [post(url, HELLO) for url in (slack.url, stopped.url, "secret-token", f"{slack.url} x")]
    assert all(each.fault for each in failures) and "secret-token" not in f"{failures} {caplog.text}"
