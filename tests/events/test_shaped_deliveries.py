"""Shaped input keeps the promises of tidy input."""

import json

import fsspec
import numpy as np
import pandas as pd
import pytest

from caseward.errors import UserError
from caseward.events.erasure import forget
from caseward.events.sent import read_sent
from caseward.events.sources import ingest
from caseward.events.store.quarantine import list_quarantined
from caseward.events.store.received import EventsSoFar, receive
from caseward.log import limits
from caseward.log.mending import export_bad_rows
from caseward.log.reading import read_events
from tests.builders import day, settings_with
from tests.desk import tickets

AUDIT = {"field": "field", "old": "old", "new": "new", "attributes": ["team"], "events": ["created"]}
LIST = {"times": ["New", "Working", "Closed"]}
LOG = tickets(days=4, per_day=3)


def with_shape(desk, shape, name="tickets", **columns):
    columns = settings_with()["columns"] | {"shape": shape} | columns
    return desk.configure(name=name, columns=columns, source={"files": f"inbox/{name}-*"})


def take(desk, number, rows):
    desk.deliver(f"{desk.process.name}-{number}.csv", rows)
    return ingest(desk.store, desk.process, day(30))


def stored(desk):
    return desk.query(
        """SELECT case_id, activity, time, jsonb_strip_nulls(attributes)
        FROM events JOIN processes p ON p.id = process_id WHERE name = %s ORDER BY case_id, time, arrival""",
        desk.process.name,
    )


def as_read(desk, rows):
    """What one file with all the rows gives, with no store."""
    rows.to_csv(path := desk.folder / "whole.csv", index=False)
    events = read_events(path, desk.process.columns).sort_values(["case", "time"], kind="stable")
    return [(*row.iloc[:3], row.iloc[3:].dropna().to_dict()) for _, row in events.iterrows()]


def audit_table(log):
    states = log.assign(field="activity", old=log.groupby("case")["activity"].shift(), new=log["activity"])
    is_created = states["old"].isna()
    states.loc[is_created, ["field", "new"]] = ["created", None]
    states = states[~is_created | (states["kind"] == "easy")]
    teams = states.assign(field="team", old=None, new=[f"team {n % 3}" for n in range(len(states))])
    teams.loc[::2, "time"] += pd.Timedelta(hours=1)
    return pd.concat([states, teams]).drop(columns="activity").sort_values("time", kind="stable")


def case_list(log):
    rows = log.pivot(index=["case", "kind"], columns="activity", values="time").reindex(columns=LIST["times"])
    return rows.reset_index().merge(log.groupby("case")["activity"].last().rename("state"), on="case")


def tasks(log):
    return log.assign(end=log.groupby("case")["time"].shift(-1))


def dated(log):
    steps = log.assign(time=log["time"].dt.floor("7D"), step=log.groupby("case").cumcount() * 5)
    return steps.sort_values("activity")


KINDS = {
    "audit": ({"audit": AUDIT}, audit_table),
    "list": (LIST, case_list),
    "tasks": ({"drop": ["end"]}, tasks),
    "sorted": ({"order": "step"}, dated),
    "newest first": ({"newest_first": True}, lambda log: dated(log).sort_index()[::-1]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_growing_export_ends_as_the_last_one_alone(desk, kind):
    shape, export = KINDS[kind]
    with_shape(desk, shape)
    for number in (2, 5, 20):
        take(desk, number, export(LOG[LOG["time"] < day(number)]))
    [again] = take(desk, 21, export(LOG).iloc[:, ::-1])
    assert (again.stored, again.corrected, again.duplicates) == (0, 0, again.rows)
    assert stored(desk) == as_read(desk, export(LOG))
    assert len(stored(desk)) == len(LOG)


@pytest.mark.parametrize("kind", ["audit", "list", "tasks", "sorted"])
def test_any_pieces_in_any_order_end_as_the_whole(desk, kind):
    shape, export = KINDS[kind]
    rows = export(LOG)
    for seed in range(2):
        with_shape(desk, shape, name=f"seed{seed}")
        piece = np.random.default_rng(seed).integers(4, size=len(rows))
        for number in range(4):
            take(desk, number, rows[piece == number])
        assert stored(desk) == as_read(desk, rows)


@pytest.mark.parametrize("kind", ["audit", "list", "sorted"])
def test_rows_that_are_sent_to_the_service_count_as_the_next_run_will_store_them(desk, kind):
    shape, export = KINDS[kind]
    rows, columns = export(LOG), with_shape(desk, shape).process.columns
    take(desk, 1, rows[::2])
    sent = json.loads(rows[1::2].to_json(orient="records", date_format="iso"))
    with desk.store.changing("tickets") as tx:
        receive(tx, read_sent(tx, desk.process, sent, day(30)), columns)
        seen = EventsSoFar(tx, columns).read(LOG["case"].unique(), ["team"], day(30))
    ingest(desk.store, desk.process, day(30))
    assert stored(desk) == as_read(desk, rows)
    seen = seen.sort_values(["case", "time"], kind="stable")[["activity", "team"]].fillna("")
    assert seen.to_numpy().tolist() == [[event[1], event[3].get("team", "")] for event in stored(desk)]


@pytest.mark.parametrize("step", [1, -1], ids=["page by page", "oldest first"])
def test_a_newest_first_export_that_is_cut_inside_ties(desk, step):
    pages = [
        ["C,Closed,2024-01-06", "C,Working,2024-01-05"],
        ["C,New,2024-01-05", "B,Closed,2024-01-04"],
        ["B,New,2024-01-04", "A,Closed,2024-01-02"],
        ["A,Working,2024-01-02", "A,New,2024-01-01"],
    ]
    with_shape(desk, {"newest_first": True})
    for number, page in enumerate(pages[::step]):
        take(desk, number, "\n".join(["case,activity,time", *page, ""]))
    assert " ".join(event[1] for event in stored(desk)) == "New Working Closed New Closed New Working Closed"


def test_a_time_that_a_later_snapshot_moves_is_corrected(desk):
    with_shape(desk, LIST, missing=["?"])
    take(desk, 1, "case,New,Working,Closed\n1,2024-01-01,2024-01-02,?\n")
    with_shape(desk, LIST, missing=["-"])
    [batch] = take(desk, 2, "case,New,Working,Closed\n1,2024-01-01,2024-01-03,2024-01-04\n")
    assert (batch.stored, batch.corrected) == (1, 1)
    assert [(event[1], event[2].day) for event in stored(desk)] == [("New", 1), ("Working", 3), ("Closed", 4)]


def test_new_names_for_stored_codes_do_not_double_them(desk):
    take(with_shape(desk, {}), 1, LOG)
    [batch] = take(with_shape(desk, {"names": {"Closed": "Done"}}), 2, LOG[::-1])
    assert (batch.hold, len(stored(desk))) == ("doubling", len(LOG))


def test_a_mended_change_is_not_shaped_twice_and_a_forgotten_one_is_gone(desk):
    with_shape(desk, {"audit": AUDIT}, activity="state")
    good = "case,time,field,old,new\n1,2024-01-01,team,,A\n2,2024-01-01,team,,B\n"
    take(desk, 1, good + "1,soon,state,New,Closed\n")
    export_bad_rows(bad := desk.folder / "bad.csv", desk.read(list_quarantined), desk.process.columns)
    take(desk, 2, bad.read_text().replace("soon", "2024-01-02"))
    assert [(event[1], event[3]) for event in stored(desk)] == [
        ("New", {"team": "A"}),
        ("Closed", {"team": "A"}),
    ]
    assert desk.read(list_quarantined) == []
    assert forget(desk.store, desk.process, "2") == {"audit_changes": 1}


def test_files_in_object_storage(desk, monkeypatch):
    bucket, folder = fsspec.filesystem("memory"), f"memory://{desk.folder.parent.name}"
    desk.configure(source={"files": f"{folder}/*"})

    def put(name, rows):
        bucket.pipe(f"{folder}/{name}", rows.to_csv(index=False).encode())
        return [
            (batch.file, batch.stored, batch.reason) for batch in ingest(desk.store, desk.process, day(30))
        ]

    assert put("a.csv", LOG[:10]) == [("a.csv", 10, None)]
    assert put("b.csv.part", LOG) == []
    assert put("a.csv", LOG[:15]) == [("a.csv", 5, None)]
    monkeypatch.setattr(limits, "FILE_BYTES", 100)
    [(_, _, reason)] = put("c.csv", LOG)
    assert "larger than 100 bytes" in reason
    desk.configure(source={"files": f"{folder}/*", "connection": "lake"})
    with pytest.raises(UserError, match="no connection 'lake'"):
        put("d.csv", LOG)
