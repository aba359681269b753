"""Each step of `columns.shape`, on a few rows."""

import json

import pytest

from caseward.errors import UserError
from caseward.log.reading import XES_COLUMNS, read_events
from caseward.process.expectations import Expectation
from tests.log.logs import columns_with, read, write

AUDIT = {"field": "field", "old": "old", "new": "new", "attributes": ["Team"]}
CHANGES = """case,time,field,old,new
1,2024-01-02,team,,A
1,2024-01-03,state,1,2
1,2024-01-04,comment,,Hello
1,2024-01-05,state,2,3
1,2024-01-05,team,A,B
1,2024-01-06,team,B,
1,2024-01-07,state,3,7
2,2024-01-01,created,,
2,2024-01-02,state,1,7
3,2024-01-02,team,,A
"""


def shaped(folder, content, shape, *attributes, expectations=(), **columns):
    """Each event as one text, with the day of its time."""
    events = read_events(write(folder, content), columns_with(shape=shape, **columns), None, expectations)
    events = events.assign(time=events["time"].dt.day.astype(str)).fillna("-")
    return [" ".join(row) for row in events[["case", "activity", "time", *attributes]].to_numpy()]


def test_each_time_of_a_list_is_an_event_and_no_attribute(tmp_path):
    content = "case,Opened,Closed,kind\n1,13/01/2024,14/01/2024,a\n2,02/01/2024,,b\n\n3,,,c\n4,x\n"
    shape = {"times": ["Opened", "Closed"]}
    assert shaped(tmp_path, content, shape, "kind") == ["1 Opened 13 a", "1 Closed 14 a", "2 Opened 2 b"]
    events, rejected = read(write(tmp_path, content), shape=shape)
    assert not {"opened", "closed"} & set(events.dropna(axis=1, how="all"))
    assert [(row["line"], row["reason"][:14]) for row in rejected] == [
        (5, "it has no time"),
        (6, "it has 2 field"),
    ]


def test_a_row_that_fails_an_expectation_gives_none_of_its_events(tmp_path):
    content = "case,opened,closed,kind\n1,2024-01-01,2024-01-02,a\n2,2024-01-03,2024-01-04,bb\n"
    short = {"type": "expect_column_value_lengths_to_equal", "column": "kind", "value": 1}
    expectations = [Expectation.model_validate(short | {"on_failure": "quarantine"})]
    events = shaped(tmp_path, content, {"times": ["opened", "closed"]}, expectations=expectations)
    assert events == ["1 opened 1", "1 closed 2"]


def test_an_audit_table(tmp_path):
    shape = {"audit": AUDIT | {"events": ["created"]}, "names": {1: "New", 7: "Closed"}}
    assert shaped(tmp_path, CHANGES, shape, "team", activity="State") == [
        *("1 New 3 A", "1 2 3 A", "1 3 5 B", "1 Closed 7 -"),
        *("2 created 1 -", "2 Closed 2 -"),
    ]


def test_a_misspelt_column_of_the_shape_is_named(tmp_path):
    with pytest.raises(UserError, match="no column 'olds'; did you mean 'old'"):
        shaped(tmp_path, CHANGES, {"audit": AUDIT | {"old": "olds"}}, activity="state")


def test_nested_changes_with_a_key_for_each_field(tmp_path):
    lines = [
        {"case": 1, "time": "2024-01-01", "items": [{"status": "new"}, {"level": 2}]},
        {"case": 1, "time": "2024-01-02", "items": [{"level": 3}, {"comment": "Hello"}]},
        {"case": 1, "time": "2024-01-03", "items": [{"status": "solved"}]},
        {"case": 1, "time": "2024-01-04", "items": []},
        {"case": 1, "time": "2024-01-05", "items": "none"},
    ]
    content = "".join(json.dumps(line) + "\n" for line in lines)
    shape = {"explode": ["items"], "audit": {"attributes": ["items.level"]}}
    assert shaped(tmp_path, content, shape, "items.level", activity="items.status") == [
        "1 new 1 2",
        "1 solved 3 3",
    ]
    _, [rejected] = read(write(tmp_path, content), shape=shape, activity="items.status")
    assert (rejected["line"], rejected["reason"]) == (5, "its 'items' is not a JSON list of objects")


def test_json_without_the_list_is_refused_and_not_read_as_empty(tmp_path):
    with pytest.raises(UserError, match="no column 'items'; did you mean 'item'"):
        shaped(tmp_path, '{"case": 1, "item": [{"activity": "A"}]}\n' * 2, {"explode": ["items"]})


def test_filters_and_an_activity_of_several_columns(tmp_path):
    content = "case,time,code,flag,type\n" + "".join(
        f"1,2024-01-0{number},{rest}\n"
        for number, rest in enumerate(["A,I,task", "B,,Task", ",,task", "C,U,flow"], 1)
    )
    shape = {"keep": {"type": ["task"]}, "skip": {"code": [""]}, "activity_from": ["code", "flag"]}
    assert shaped(tmp_path, content, shape | {"names": {"b": "Pay"}}) == ["1 A / I 1", "1 Pay 2"]
    assert read(write(tmp_path, content), shape=shape)[1] == []


def test_a_table_of_cases(tmp_path):
    cases = write(tmp_path, "Case;team\n7.0;old\n7.0;A\n9;B\n", "cases.csv")
    content = "case,activity,time\n7,New,2024-01-01\n8,New,2024-01-02\n"
    assert shaped(tmp_path, content, {"cases": cases}, "team") == ["7 New 1 A", "8 New 2 -"]


@pytest.mark.parametrize(("shape", "expected"), [({"order": "n"}, "ABC"), ({"newest_first": True}, "CAB")])
def test_the_order_of_ties(tmp_path, shape, expected):
    content = "case,activity,time,n\n1,B,2024-01-01,10\n1,A,2024-01-01,9\n1,C,2024-01-01,\n"
    assert "".join(event[2] for event in shaped(tmp_path, content, shape)) == expected


def test_an_object_centric_log(tmp_path):
    def event(number, time, *objects):
        links = [{"objectId": name, "qualifier": ""} for name in objects]
        return {"id": f"e{number}", "type": f"step {number}", "time": time, "relationships": links}

    content = {
        "objectTypes": [{"name": name, "attributes": []} for name in ("order", "item")],
        "eventTypes": [],
        "objects": [{"id": "o", "type": "order"}, {"id": "a", "type": "item"}, {"id": "b", "type": "item"}],
        "events": [
            event(1, "2024-01-01T10:00:00+02:00", "o", "a", "b"),
            event(2, "2024-01-02T10:00:00Z", "a"),
        ],
    }
    path = write(tmp_path, json.dumps(content, indent=1))
    with pytest.raises(UserError, match=r"columns\.shape\.object_type to one of: item, order"):
        read_events(path, XES_COLUMNS)
    events = read_events(
        path, columns_with(**XES_COLUMNS.roles, shape={"object_type": "item"}, timezone="Asia/Tokyo")
    )
    assert sorted(zip(events["case"], events["activity"], events["time"].dt.hour, strict=True)) == [
        ("a", "step 1", 8),
        ("a", "step 2", 10),
        ("b", "step 1", 8),
    ]
