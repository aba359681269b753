import json
import socket
from datetime import UTC, datetime, timedelta

import pytest

import caseward
from caseward.apps.cli.serve import _listening
from caseward.apps.service import app, backend
from caseward.engine.day import retrain
from caseward.engine.decision import request_by_hand
from caseward.engine.removing import rename_process
from caseward.errors import UserError
from caseward.events.delivery import take_received
from caseward.events.erasure import forget
from caseward.models.deployments import promote, roll_back
from tests.builders import day
from tests.service.conftest import LOG, SETTINGS, TARGETS, TRAINED, as_json, between, client_of

NEW = {"case": "N/1 <b>", "activity": "Open", "time": day(TRAINED).isoformat(), "kind": "hard", "amount": 120}


def predictions(answer, target="late"):
    assert answer.status_code == 200, answer.text
    return {each["case"]: each for each in answer.json()["predictions"] if each["target"] == target}


def stored_events(desk):
    return desk.query("SELECT count(*) FROM events")[0][0]


@pytest.mark.parametrize("stored_first", [False, True])
def test_the_service_the_api_and_the_run_agree(live, client, stored_first):
    """The request repeats events that the store has, some of them with fewer columns."""
    at, new = day(TRAINED + 2), between(TRAINED, TRAINED + 2)
    sent = as_json(LOG[LOG["time"] <= at])[-800:]
    if stored_first:
        predictions(client.post("events", json={"events": as_json(new)}))
        sent = [{name: event[name] for name in ("case", "activity", "time")} for event in sent[: -len(new)]]
        sent += [event for event in as_json(new) if event["case"] not in {each["case"] for each in sent}]
    question = {"events": sent, "as_of": at.isoformat()}
    before = client.post("predict", json=question)
    assert stored_events(live) == len(between(-1, TRAINED))

    live.deliver("later.csv", new)
    live.run(TRAINED + 2)
    log, after = caseward.read_log(LOG, live.process), client.post("predict", json=question)
    # Ahead of a run, only a model that has no recalibration and no queues can know what the run will say.
    for target, answer in [("plain", before), *((name, after) for name in TARGETS)]:
        stored, served = caseward.connect(live.process, live.url, target), predictions(answer, target)
        ran = stored.predictions().set_index("case")
        in_python = stored.model().predict(log, as_of=at).set_index("case")
        assert len(ran) > 30 and ran["reasons"].map(len).any()
        for case, row in ran.iterrows():
            for other in (served[case], in_python.loc[case]):
                assert other["prediction"] == pytest.approx(row["prediction"], abs=1e-12)
                assert (other["reasons"], other["certain"]) == (row["reasons"], row["certain"])


@pytest.mark.parametrize("with_id", [False, True])
def test_neither_a_retry_nor_the_export_adds_an_event_twice(desk, with_id):
    columns = {"case": "case", "activity": "activity", "time": "time"} | ({"id": "n"} if with_id else {})
    desk.configure(columns=columns)
    export = between(-1, 3).assign(n=lambda rows: range(len(rows)))
    events = as_json(export.drop(columns="amount"))
    with client_of(desk) as client:
        for part in (events[:20], events[10:40], events[:1]):
            answer = predictions(client.post("events", json={"events": part}), "default")
        assert [(each["prediction"], each["model"]) for each in answer.values()] == [(None, None)]
        assert desk.run(3).ingested == 40
        client.post("events", json={"events": events[30:50]})
        desk.deliver("night.csv", export)
        desk.run(4)
        client.post("events", json={"events": events})
        desk.run(5)
    assert stored_events(desk) == len(export) > 50
    assert desk.query("SELECT count(*) FROM events WHERE attributes ? 'amount'") == [(len(export),)]


def test_an_event_that_comes_again_with_other_columns_counts_once_before_a_run(live, client):
    """Two rows of one request are two events, however often it is sent."""
    thin = {name: value for name, value in NEW.items() if name != "amount"}
    pair = [each | {"case": "pair"} for each in (thin, NEW)]
    for events in ([thin], [NEW], [thin], pair, pair):
        client.post("events", json={"events": events})
    assert live.query("SELECT DISTINCT position FROM served_predictions WHERE case_id <> 'pair'") == [(0,)]
    full, less = (
        predictions(client.post("predict", json={"events": [each], "as_of": NEW["time"]}))
        for each in (NEW, NEW | {"kind": None})
    )
    assert full == less
    [batch] = take_received(live.store, live.process, day(TRAINED))
    assert batch.stored == 3
    assert live.query("SELECT attributes ->> 'amount' FROM events WHERE case_id LIKE 'N/%%'") == [("120",)]


def test_renaming_keeps_what_was_acknowledged_under_the_new_name(live, client):
    rename_process(live.store, "tickets", "former")
    client.post("events", json={"events": [NEW]})
    rename_process(live.store, "former", "tickets")
    assert predictions(client.get("cases/N/1 <b>"))[NEW["case"]]["model"] == 1


def test_the_api_has_no_model_for_a_question_that_was_edited(live):
    live.configure(**SETTINGS | {"targets": {"late": {"predict": {"duration": {"over": "1d"}}}}})
    with pytest.raises(UserError, match="has no live model"):
        caseward.connect(live.process, live.url).model()


def test_an_answer_is_not_held_back_for_an_acknowledgement():
    with (
        _listening("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_repeated_activity_is_not_taken_for_a_corrected_time(desk):
    opened, worked, again = (
        NEW | {"activity": name, "time": day(on).isoformat()}
        for name, on in (("Open", 0), ("Work", 1), ("Work", 2))
    )
    with client_of(desk) as client:
        for on, events in ((1, [opened, worked]), (2, [opened, again])):
            client.post("events", json={"events": events})
            desk.run(on)
    assert stored_events(desk) == 3


def test_stored_predictions_count_in_accuracy(live, client, monkeypatch):
    """No run sees these cases while they are open."""
    for now in range(TRAINED + 2, TRAINED + 5):
        monkeypatch.setattr(app, "_now", lambda now=now: day(now))
        predictions(client.post("events", json={"events": as_json(between(TRAINED, now))}))
    live.deliver("rest.csv", between(TRAINED, 44))
    live.run(44)
    measured = caseward.connect(live.process, live.url, "late").accuracy().dropna(subset="measured")
    assert measured["cases"].max() >= 25 and 0.5 < measured["measured"].iloc[-1] <= 1
    assert live.query("SELECT count(outcome) FROM report_predictions WHERE served")[0][0] > 50


def test_it_follows_deployments_and_waits_for_no_training(live, client):
    def version():
        return predictions(client.get("cases/N/1 <b>"))[NEW["case"]]["model"]

    late = live.process.with_target("late")
    assert client.get("cases/N/1 <b>").status_code == 404
    with live.store.changing("tickets"):  # The lock that a training holds.
        assert predictions(client.post("events", json={"events": [NEW]}))[NEW["case"]]["reasons"]
    retrain(live.store, late, request_by_hand(live.store, late, "again", "test"))
    promote(live.store, late, "test")
    assert version() == 2
    roll_back(live.store, late, "test")
    assert version() == 1


def test_an_event_from_a_clock_that_is_a_little_ahead_is_scored(client):
    soon = NEW | {"time": (datetime.now(UTC) + timedelta(seconds=60)).isoformat()}
    assert 0 < predictions(client.post("events", json={"events": [soon]}))[NEW["case"]]["prediction"] < 1


def test_a_forgotten_case_is_erased_and_kept_out(live, client):
    client.post("events", json={"events": [NEW]})
    assert forget(live.store, live.process, NEW["case"]) == {"received_events": 1, "served_predictions": 3}
    assert predictions(client.post("events", json={"events": [NEW]})) == {}
    assert NEW["case"] not in str(live.everything())


def test_bad_input_is_refused_whole_with_the_field_and_the_cause(live, client, monkeypatch):
    monkeypatch.setattr(backend, "SECONDS_BETWEEN_LOOKS", 0)
    refusals = [
        ({"events": [NEW, NEW | {"time": "soon"}]}, "events[1]", "'soon' in 'time' is not a time"),
        ({"events": [NEW, NEW | {"case": None}]}, "events[1]", "it has no case"),
        ({"events": [NEW | {"time": "1970-01-01"}]}, "events[0]", "far from the rest of the log"),
        ({"events": [NEW | {"kind": "a\0b"}]}, "events[0]", "NUL"),
        ({"events": [NEW, NEW | {"kind": "\ud800"}]}, "events[1]", "not a JSON object"),
        ({"events": [NEW | {"time": "01/02/2024"}]}, "events", "day_first"),
        ({"events": [{"case": "A", "activty": "Open", "time": "2024"}]}, "events", "no column 'activity'"),
        ({"events": [NEW, 3]}, "events[1]", "valid dictionary"),
        ({"events": [NEW] * 1001}, "events", "at most 1000"),
        ({"events": [NEW], "event": 1}, "event", "not permitted"),
        ([NEW], "body", "send JSON"),
    ]
    for body, field, cause in refusals:
        answer = client.post("events", content=json.dumps(body), headers={"Content-Type": "application/json"})
        [problem] = answer.json()["detail"]
        assert (answer.status_code, problem["field"]) == (422, field) and cause in problem["cause"], problem
    assert (
        client.post("predict", json={"events": [NEW], "as_of": "x"}).json()["detail"][0]["field"] == "as_of"
    )
    assert "did you mean 'tickets'" in client.get("../ticket/cases/T1").text

    in_set = {"type": "expect_column_values_to_be_in_set", "column": "kind", "value_set": ["easy"]}
    row_count = {"type": "expect_table_row_count_to_be_between", "min_value": 100, "on_failure": "hold"}
    live.configure(**SETTINGS, expectations=[in_set | {"on_failure": "quarantine"}, row_count])
    [problem] = client.post("events", json={"events": [NEW | {"kind": "easy"}, NEW]}).json()["detail"]
    assert problem == {"field": "events[1]", "cause": "it fails expect_column_values_to_be_in_set on 'kind'"}
    assert live.query("SELECT count(*) FROM received_events") == [(0,)]
    without_kind = {name: value for name, value in NEW.items() if name != "kind"}
    assert predictions(client.post("events", json={"events": [without_kind]}))
    filled = {"type": "expect_column_values_to_not_be_null", "column": "kind", "on_failure": "quarantine"}
    live.configure(**SETTINGS, expectations=[filled])
    assert client.post("events", json={"events": [without_kind]}).json()["detail"][0]["field"] == "events[0]"
    live.file.write_text("name: [")
    assert client.get("cases/T300").status_code == 200


def test_only_health_and_openapi_are_open_and_size_is_limited(client):
    for header in ("", "Bearer", "Bearer a secre", "Basic a secret", "Bearer é".encode()):
        for path in ("cases/T1", "predict", "http://service/metrics"):
            assert client.get(path, headers={"Authorization": header}).status_code == 401
    for body in (b" " * 2_000_001, iter([b" " * 1_000_000] * 3)):
        answer = client.post("events", content=body)
        assert answer.status_code == 413 and "2,000,000 bytes" in answer.text
    del client.headers["Authorization"]
    assert client.get("http://service/health").json() == {"status": "ok"}
    described = client.get("http://service/openapi.json").json()["paths"]["/v1/processes/{name}/events"]
    assert described["post"]["security"] == [{"HTTPBearer": []}]


def test_it_does_not_start_without_a_token(caseward, monkeypatch):
    monkeypatch.setenv("CASEWARD_API_TOKEN", " ")
    assert "set CASEWARD_API_TOKEN" in caseward.type("serve", status=2).err
