from caseward.alerts.alert import Alert
from caseward.alerts.slack import message, send
from tests.builders import day


def alert(title="a title", details=()):
    return Alert("key", day(0), "deployment", "info", title, list(details))


def test_text_stays_text_and_within_the_limits():
    sent = message("tickets", alert("<!channel>" * 99, ["<!here>" * 999] * 99))
    assert "<" not in sent["text"] and len(sent["blocks"]) == 50
    header, *sections = (block["text"] for block in sent["blocks"][:-1])
    assert len(header["text"]) == 150
    assert {(text["type"], len(text["text"])) for text in sections} == {("plain_text", 3000)}


def test_a_rate_limit_and_a_server_error_are_retried(slack):
    slack.refusals = [429, 503]
    assert send(slack.url, "tickets", alert()) is None
    assert slack.titles == ["tickets: a title"]


def test_a_bad_url_is_reported_without_quoting_it():
    assert send("secret-token", "tickets", alert()) == "Slack could not be reached (ValueError)"
