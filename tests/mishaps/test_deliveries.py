"""Ordinary mishaps in what is delivered, and in the settings that it is read with."""

import pytest

from tests.builders import day, settings_with
from tests.desk import tickets

COLUMNS = settings_with()["columns"]
HEADER = "case,activity,time\n"


@pytest.fixture
def feed(caseward, desk):
    """Puts a file in the inbox and runs. Keywords are the settings under `columns`."""

    def feed(content, on=60, **columns):
        desk.configure(columns=COLUMNS | columns)
        if content is not None:
            content = content if isinstance(content, str | bytes) else content.to_csv(index=False)
            path = desk.folder / f"inbox/{len(list(desk.folder.glob('inbox/*'))):02}.csv"
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return caseward("run", "--as-of", day(on).isoformat())

    return feed


# Row contents


@pytest.mark.parametrize(
    "content",
    [
        "T1,New,2024-01-01,Jane Roe,1 Elm Street\nT2,New,2024-01-01,Jane Roe,1 Elm Street\n",
        "T1,New,2024-01-01,Casey\n",
        HEADER + "T1,New,Jane Roe\nT2,New,1 Elm Street\n",
        HEADER + "T1,New,03/04/1975\n",
        HEADER + "T1,New,13/04/1975\nT1,New,04/13/1975\n",
        '{"Jane Roe": "1 Elm Street"}\n',
    ],
    ids=["no header", "a name like a column's", "shifted", "unsettled date", "both orders", "keys"],
)
def test_a_refused_files_contents_reach_no_message(feed, caseward, desk, slack, content):
    assert feed(content)["held"] == ["00.csv"]
    stored = desk.everything()
    del stored["quarantine"]
    assert slack.messages
    for private in ("Jane", "Elm", "Casey", "/1975"):
        assert private not in f"{stored} {slack.messages}"
    for case in ("T1", "T2"):
        caseward("forget", case)
    assert caseward("quarantine") == []


def test_a_real_header_is_named_and_check_shows_any(feed, caseward, desk):
    feed("case_id,activity,time\nA,New,2024-01-01\n")
    assert "did you mean 'case_id'" in caseward("batches")[0]["reason"]
    feed("Ticket,State,When\nA,New,2024-01-01\n")
    assert "its columns are: Ticket, State, When" in caseward("check", desk.folder / "inbox/01.csv", status=2)
