import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from caseward.alerts.alert import Alert, Section
from caseward.alerts.message import message, summary
from tests.builders import day
from tests.slack_stand_in import objection, texts

MARKUP = "<!channel> @here <@U012AB3CD> <https://example.com|here> *bold* &amp;"
TEXT = st.builds(
    str.__mul__,
    st.text(max_size=4) | st.sampled_from([MARKUP, "😀", " \n", "語", "\ud83d", "&"]),
    st.sampled_from([1, 149, 3001]),
)


def many(element):
    return st.builds(list.__mul__, st.lists(element, max_size=3), st.sampled_from([1, 20]))


def alert(title="a title", *arguments, **more):
    return Alert("key", day(0), "drift", "warning", title, *arguments, **more)


@given(TEXT, many(TEXT), many(st.builds(Section, TEXT, st.lists(TEXT, max_size=9))), TEXT)
@example("😀" * 4000, ["😀" * 4000] * 60, [Section("😀" * 4000, ["😀" * 4000] * 9)] * 60, "😀" * 4000)
def test_slack_takes_any_alert(title, details, sections, action):
    mention = [f"S{number:020}" for number in range(20)]
    content = ("p" * 100, alert(title, details, sections, action), mention, "https://" + "a" * 870)
    assert objection(message(*content)) is None and objection(summary(*content)) is None


@pytest.mark.parametrize(
    "blocks",
    [
        [{"type": "divider"}] * 51,
        [{"type": "header", "text": {"type": "plain_text", "text": "x" * 151}}],
        [{"type": "section", "text": {"type": "plain_text", "text": ""}}],
        [{"type": "section", "text": {"type": "plain_text", "text": "x" * 3001}}],
        [{"type": "section", "text": {"type": "plain_text", "text": "x" * 3000}}] * 5,
    ],
)
def test_the_stand_in_refuses_what_is_past_a_limit(blocks):
    assert objection({"blocks": blocks})


def test_the_conclusion_comes_first_and_the_action_and_the_link_last():
    sections = [Section("1. Outage", ["queue rose", "priority fell"])]
    drift = alert("queue drifted", ["Since May."], sections, "It was retrained.", incident_id=3)
    sent = message("tickets", drift, ["here", "U012AB3CD", "S012AB3CD"], "https://example.com/airflow/")
    assert texts(sent["blocks"]) == [
        "🟠 tickets: queue drifted",
        "Since May.",
        "1. Outage",
        "\n• queue rose\n• priority fell",
        "It was retrained.",
        "<https://example.com/airflow/caseward/tickets/incidents/3|Open in Airflow> "
        "<!here> <@U012AB3CD> <!subteam^S012AB3CD>",
        f"warning · as of {day(0):%Y-%m-%d %H:%M} UTC",
    ]


def test_users_text_stays_text():
    sent = message("tickets", alert(MARKUP, [MARKUP], [Section(MARKUP, [MARKUP])], MARKUP))
    assert texts(sent["blocks"], "mrkdwn") == []
    assert sum(MARKUP in text for text in texts(sent["blocks"])) == 5
    assert sent["mrkdwn"] is False and not any(live in sent["text"] for live in ("<", "@here", "://"))


def test_a_path_cannot_end_its_link():
    sent = message("tickets", alert(path="/a|b><!here>"), base_url="https://example.com")
    assert texts(sent["blocks"], "mrkdwn") == ["<https://example.com/a%7Cb%3E%3C%21here%3E|Open in Airflow>"]


def test_what_is_long_is_cut_and_what_is_short_is_kept():
    title, sections = "word " * 40 + "end", [Section(f"s{number}", ["a fact"]) for number in range(25)]
    shown = texts(message("tickets", alert(title, ["x" * 9000] * 9, sections, "Do this."))["blocks"])
    assert {title, "s19", "Do this."} <= set(shown) and shown[-1].startswith("5 more not shown")
