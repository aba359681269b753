"""What keeps time and memory from growing with the history changes no result."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caseward.db.tables import array_of
from caseward.events.sources import ingest
from caseward.feed.clock import update_cases
from caseward.models import histories, selection
from caseward.models.selection import choose_cases
from caseward.models.strategies import Wait
from tests.builders import day
from tests.desk import LEARNING, tickets


@pytest.fixture
def loaded(desk):
    desk.configure(**LEARNING).deliver("log.csv", tickets(days=120))
    ingest(desk.store, desk.process, day(120))
    update_cases(desk.store, desk.process, day(120))
    return desk


@pytest.fixture
def cases_read(monkeypatch):
    counts, read_decisions = [], selection.latest_cases

    def counting(tx, latest, *columns):
        counts.append(len(known := read_decisions(tx, latest, *columns)))
        return known

    monkeypatch.setattr(selection, "latest_cases", counting)
    for name in ("SEARCHED_FOR_DRIFT", "MOST_UNSEEN"):
        monkeypatch.setattr(selection, name, 120)
    return counts


@pytest.mark.parametrize("window", [200, "20d"])
def test_a_window_is_found_without_reading_every_case(loaded, cases_read, monkeypatch, window):
    process = loaded.process.updated_by(window=window)
    from_all = loaded.read(choose_cases, process)
    monkeypatch.setattr(selection, "FIRST_READ", 25)
    assert loaded.read(choose_cases, process) == from_all
    assert cases_read == [1200, 25, 100, 400]


def test_the_baseline_reads_every_case_for_its_first_model_only(loaded, cases_read, monkeypatch):
    monkeypatch.setattr(selection, "FIRST_READ", 400)
    baseline = loaded.process.updated_by(strategy="baseline")
    assert loaded.read(choose_cases, baseline).chosen[0] == "T0"
    loaded.run(120)
    assert loaded.read(choose_cases, baseline) == Wait("the baseline strategy never retrains")
    assert (cases_read[0], cases_read[-1]) == (1200, 400)


def test_past_the_most_events_a_retraining_samples_the_whole_history(loaded):
    chosen = loaded.read(
        choose_cases, loaded.process.updated_by(strategy="cumulative", max_events=600)
    ).chosen
    numbers = [int(case.removeprefix("T")) for case in chosen]
    [(events,)] = loaded.query("SELECT sum(events) FROM cases WHERE case_id = ANY(%s)", chosen)
    assert 597 < events <= 600 and numbers == sorted(numbers)
    assert numbers[0] < 100 and numbers[-1] > 1000


def test_a_page_holds_as_many_cases_as_their_length_allows(loaded, monkeypatch):
    monkeypatch.setattr(histories, "FIRST_PAGE", 10)
    monkeypatch.setattr(histories, "EVENTS_AT_ONCE", 120)
    ids = [f"T{number}" for number in range(100)]
    pages = loaded.read(lambda tx: list(histories.in_pages(tx, loaded.process, ids, ())))
    assert [len(history.events) for _, history in pages] == [30, 120, 120, 30]
    assert [case for page, _ in pages for case in page] == ids


def test_a_process_that_is_newer_than_the_statistics_is_looked_up_by_the_right_index(loaded):
    loaded.query("ANALYZE")
    lookups = {
        "SELECT * FROM events WHERE process_id = 2 AND key = md5('a')::uuid": "key",
        "SELECT * FROM events WHERE process_id = 2 AND case_id = 'a'": "case_id",
    }
    for sql, column in lookups.items():
        plan = [line for (line,) in loaded.query(f"EXPLAIN {sql}")]
        assert any("Index Cond" in line and f"({column} = " in line for line in plan), plan


TEXTS = st.text(st.sampled_from('ab"\\{},\t\n\x01 é😀'), max_size=6) | st.just("NULL")


@settings(max_examples=20)
@given(st.lists(TEXTS, max_size=4))
def test_a_list_of_any_texts_reaches_the_database_unchanged(desk, texts):
    assert desk.query("SELECT %s::text[]", array_of(texts)) == [(texts,)]


def test_any_attribute_is_stored_unchanged(desk):
    values = ['a"b', "a\\b", "a\tb\x01", "é😀\u2028x", "null", None]
    rows = [{"case": "A", "activity": "New", "time": "2024-01-01", 'the "x"': value} for value in values]
    desk.configure(source={"files": "inbox/*"}).deliver(
        "1.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows)
    )
    ingest(desk.store, desk.process, day(1))
    stored = desk.query("SELECT attributes FROM events ORDER BY arrival")
    assert stored == [({'the "x"': value},) for value in values]
