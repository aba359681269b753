import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from caseward.days import start_of
from caseward.db.connection import Store
from caseward.engine.day import retrain
from caseward.engine.decision import request_by_hand
from caseward.engine.retention import prune
from caseward.events.erasure import forget
from caseward.events.sent import read_sent
from caseward.events.store.received import receive
from caseward.models import registry
from caseward.models.deployments import set_pin
from caseward.models.served import store_served
from caseward.monitoring.accuracy.store import next_cohort_day
from caseward.retraining import stages
from tests.builders import day
from tests.desk import LEARNING, tickets

ID = "jane@example.org"


def tables_that_hold(desk, text):
    return {name for name, rows in desk.everything().items() if text in str(rows)}


def test_a_forgotten_case_is_in_no_table_and_does_not_come_back(desk):
    log = tickets(days=40).replace({"case": {"T200": ID}})
    desk.configure(**LEARNING).deliver("1.csv", log.to_csv(index=False) + f" {ID} ,New,never,easy\n")
    for on in (20, 22, 23, 38):
        desk.run(on)
    desk.deliver("2.csv", log.assign(kind=log["kind"].mask(log["case"] == ID, "other")))
    desk.deliver(
        "3.csv",
        f"case,activity,time\n{ID},Late,2030-01-01\n"
        + f"New,x,{ID},y\n"
        + f",New,{ID}\n"
        + f"{ID},New,{ID}\n" * 2,
    )
    desk.run(39)
    request = request_by_hand(desk.store, desk.process, "now", "tester")
    stages.select(desk.store, desk.process, request)
    desk.query("CREATE TABLE added_later (process_id integer, case_id text)")
    desk.query("INSERT INTO added_later SELECT id, %s FROM processes", ID)
    assert tables_that_hold(desk, ID) >= {
        *("events", "held_events", "replaced_events", "quarantine", "cases", "predictions", "fits"),
        *("retrainings", "added_later"),
    }
    before = desk.status

    assert forget(desk.store, desk.process, ID)["events"] == 3
    assert tables_that_hold(desk, ID) == set()
    assert (desk.status["events"], desk.status["cases"]) == (before["events"] - 3, before["cases"] - 1)

    assert retrain(desk.store, desk.process, request).version == before["model"] + 1
    desk.deliver("4.csv", log.to_csv(index=False) + f"{ID},New,not yet,easy\n{ID},Again,2024-01-30,easy\n")
    desk.run(40)
    assert tables_that_hold(desk, ID) == set()


def test_another_case_and_another_process_keep_theirs(desk):
    desk.deliver("1.csv", "case,activity,time,level\n7,New,2024-01-01,1\n8,New,2024-01-01,7\n8,New,x,7\n")
    desk.configure(name="other").run(1)
    desk.configure().run(1)
    forget(desk.store, desk.process, "7.0")
    left = desk.query("SELECT process, case_id FROM report_events ORDER BY 1, 2")
    assert (left, desk.status["quarantined"]) == ([("other", "7"), ("other", "8"), ("tickets", "8")], 1)


@pytest.mark.parametrize("has_written", [False, True])
def test_a_request_that_races_forget_leaves_nothing_of_the_case(desk, has_written):
    desk.deliver("1.csv", "case,activity,time\n7,New,2024-01-01\n")
    desk.run(1)
    events = [{"case": case, "activity": "New", "time": "2024-01-02"} for case in (ID, "another")]
    chunk = desk.read(read_sent, desk.process, events, day(2))
    made = {"target": "default", "as_of": day(2), "present": day(2), "model": 1, "position": 0}
    made |= {"prediction": 0.5, "predicted": True, "certain": False, "reasons": []}
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted"

    with Store(desk.url) as other, ThreadPoolExecutor() as pool:
        if not has_written:
            forget(other, desk.process, ID)
        with desk.store.beside("tickets") as tx:
            receive(tx, chunk, desk.process.columns)
            store_served(tx, [made | {"case": each["case"]} for each in events])
            if has_written:
                forgetting = pool.submit(forget, other, desk.process, ID)
                while not (forgetting.done() or desk.query(waiting)):
                    time.sleep(0.01)
    assert tables_that_hold(desk, ID) == set()
    assert tables_that_hold(desk, "another") == {"received_events", "served_predictions"}


def versions(desk):
    return [version for (version,) in desk.query("SELECT version FROM versions ORDER BY 1")]


@pytest.mark.slow
def test_retention_prunes_only_what_nothing_needs(desk):
    update = LEARNING["update"] | {"strategy": "non_cumulative"}
    desk.configure(**LEARNING | {"update": update}).deliver("1.csv", tickets(days=200, per_day=5))
    for on in (20, 35, 50):
        desk.run(on)
    desk.configure(**LEARNING)
    for on in (65, 80, 95):
        desk.run(on)
    assert versions(desk) == [1, 2, 3, 4, 5, 6]
    assert prune(desk.store, desk.process) == {"predictions": 0, "versions": 0}

    set_pin(desk.store, desk.process, "tester", True, version=1)
    updates = desk.read(registry.update_times)
    desk.configure(**LEARNING, retention={"predictions": "1d", "versions": "1d"})
    assert desk.run(96).scored > 0
    assert versions(desk) == [1, 3, 4, 5, 6]
    assert desk.query("SELECT count(*) FROM fits") == [(5,)]
    assert desk.read(registry.update_times) == updates
    assert {as_of for _, as_of, *_ in desk.contents()["predictions"]} == {day(95), day(96)}


def test_retention_spares_predictions_that_are_still_to_be_judged(desk):
    desk.configure(**LEARNING, retention={"predictions": "1m"}).deliver("1.csv", tickets(days=40))
    for on in (20, 22, 24, 26, 29):
        desk.run(on)
    unjudged = start_of(desk.read(next_cohort_day))
    counts = """SELECT count(*) FROM report_predictions JOIN report_cases c USING (case_id)
        WHERE completed_at < %s AND """
    assert desk.query(counts + "started_at >= %s", day(28), unjudged)[0][0] > 0
    assert desk.query(counts + "as_of < %s", day(28), unjudged) == [(0,)]
