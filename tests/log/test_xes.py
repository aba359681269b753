import gzip

import pandas as pd
import pytest

from caseward.errors import UserError
from caseward.log.formats import xes
from caseward.log.reading import XES_COLUMNS, read_events
from tests.log.logs import read, utc, write


def event(name, time="2024-01-01T10:00:00.000+02:00", more=""):
    standard = f'<string key="concept:name" value="{name}"/><date key="time:timestamp" value="{time}"/>'
    return f"<event>{standard}{more}</event>"


def trace(name, *content):
    return f'<trace>\n<string key="concept:name" value="{name}"/>{"".join(content)}</trace>\n'


def log(*traces, encoding="UTF-8"):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n<log xes.version="1.0">{"".join(traces)}</log>\n'


def read_xes(folder, content, **changes):
    return read(write(folder, content, "log.xes"), **XES_COLUMNS.roles, **changes)


def test_every_lifecycle_transition_is_an_event(tmp_path):
    steps = [
        event("A &amp; B", more=f'<string key="lifecycle:transition" value="{step}"/>')
        for step in ("start", "complete")
    ]
    events, _ = read_xes(
        tmp_path, gzip.compress(log(trace("1", '<int key="Size" value="3"/>', *steps)).encode())
    )
    assert events[["activity", "lifecycle:transition", "case:size", "line"]].to_numpy().tolist() == [
        ["A & B", "start", "3", 1],
        ["A & B", "complete", "3", 2],
    ]


@pytest.mark.parametrize("piece", [60, 150, 10_000])
def test_a_trace_in_a_comment_is_not_read(tmp_path, monkeypatch, piece):
    monkeypatch.setattr(xes, "PIECE_CHARACTERS", piece)
    hidden = f"<!-- {trace('0', event('X'))} -->"
    content = log(hidden, trace("1", event("A")), hidden, trace("2", event("B")), hidden)
    events, _ = read_xes(tmp_path, content.replace("</trace>", "</trace\n>"))
    assert events["activity"].tolist() == ["A", "B"]


def test_nested_list_and_mixed_attributes(tmp_path):
    first = (
        '<float key="cost" value="35.0"><string key="currency" value="EUR"/></float>'
        '<list key="parts"><values><int key="part" value="1"/><string key="part" value="b"/></values></list>'
        '<date key="due" value="2024-01-02T01:00:00.000+01:00"/>'
    )
    events, _ = read_xes(
        tmp_path,
        log(trace("1", event("A", more=first), event("B", more='<string key="cost" value="free"/>'))),
    )
    assert events["cost"].tolist() == ["35", "free"]
    assert events.loc[0, ["parts", "due"]].tolist() == ['["1", "b"]', "2024-01-02T00:00:00Z"]


def test_traces_that_share_an_id_are_cases_of_their_own(tmp_path, monkeypatch):
    content = log(
        trace("7", event("A"), event("B")), trace("7", event("A")), trace("8"), trace("7", event("C"))
    )
    whole, _ = read_xes(tmp_path, content)
    assert whole["case"].tolist() == ["7", "7", "7#2", "7#3"]
    monkeypatch.setattr(xes, "PIECE_CHARACTERS", 100)
    monkeypatch.setattr(xes, "PIECES_PER_BATCH", 2)
    pd.testing.assert_frame_equal(read_xes(tmp_path, content)[0], whole)


def test_times_without_a_zone_and_bad_times(tmp_path):
    content = log(trace("1", event("A", "2024-01-01T10:00:00"), event("B"), event("C", "soon")))
    events, rejected = read_xes(tmp_path, content, timezone="Europe/Madrid")
    assert utc(events) == ["2024-01-01 09:00:00", "2024-01-01 08:00:00"]
    assert [(row["line"], row["row"]["time:timestamp"]) for row in rejected] == [(3, "soon")]


def test_the_declared_encoding_is_used(tmp_path):
    content = log(trace("1", event("Café")), encoding="ISO-8859-1").encode("latin-1")
    assert read_xes(tmp_path, content)[0]["activity"].tolist() == ["Café"]


def test_only_some_attributes(tmp_path):
    more = '<string key="team" value="x"/><int key="cost" value="3"/>'
    path = write(
        tmp_path, log(*(trace(n, '<int key="size" value="1"/>', event("A", more=more)) for n in range(9)))
    )
    events = read_events(path, XES_COLUMNS, ["Cost", "case:size"])
    pd.testing.assert_frame_equal(events, read_events(path, XES_COLUMNS).drop(columns="team"))
    with pytest.raises(UserError, match="no column 'teem'; did you mean 'team'"):
        read_events(path, XES_COLUMNS, ["teem"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE log [<!ENTITY a "text">]><log>' + trace("1", event("&a;")) + "</log>", "XML entities"),
        (log(trace("1", event("A")), trace("2", event("A")))[:-30], "ends before </log>"),
        (log(trace("1", event("A")), trace("2", event("A", more="<broken>"), event("B"))), "not well-formed"),
        (log(trace("1", event("A"))).replace("</event>", "</evnt>"), "not well-formed"),
    ],
    ids=["entities", "cut off", "malformed", "misspelt tag"],
)
def test_refusals(tmp_path, capfd, content, message):
    with pytest.raises(UserError, match=message):
        read_xes(tmp_path, content)
    assert not capfd.readouterr().err
