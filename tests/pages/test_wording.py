import html
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caseward.apps.pages.charts import LONGEST_LABEL, label
from caseward.apps.pages.rendering import ago, percent
from tests.builders import START


@given(st.text("<>&/ abr\n", max_size=200))
def test_a_chart_label_is_short_lines_of_plain_text(text):
    lines = label(text).split("<br>")
    assert len(lines) <= 3
    assert all("<" not in line and len(html.unescape(line)) <= LONGEST_LABEL for line in lines)


@given(st.floats(0, 1))
def test_only_a_certainty_is_written_as_one(share):
    assert (percent(share) in ("0%", "100%")) == (share in (0, 1))


@pytest.mark.parametrize(
    ("minutes", "words"),
    [
        (0.5, "just now"),
        (1, "1 minute ago"),
        (1800, "30 hours ago"),
        (4320, "3 days ago"),
        (-90, "1 Jan 2024"),
    ],
)
def test_a_time_is_written_by_its_distance(minutes, words):
    assert ago(START, START + timedelta(minutes=minutes)) == words
