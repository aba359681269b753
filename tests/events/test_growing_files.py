"""Files that are read while they are being written."""

import gzip
import io
import zipfile

import pandas as pd
import pytest

from caseward.alerts.outbox import list_alerts
from caseward.events.sources import files, ingest
from tests.builders import day

WHOLE = b"case,activity,time,amount\nA,New,2024-01-01,10\nA,Closed,2024-01-12,125\n"
EVENTS = [("New", 1, "10"), ("Closed", 12, "125")]


def events(desk):
    return [(activity, time.day, more["amount"]) for _, activity, time, more in desk.contents()["events"]]


def assert_whole_and_quiet(desk):
    assert events(desk) == EVENTS
    assert (desk.status["held_batches"], desk.status["quarantined"]) == (0, 0)
    assert "held_batch" not in [alert["kind"] for alert in desk.read(list_alerts)]


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("log.csv", content)
    return buffer.getvalue()


def parquet(content):
    return pd.read_csv(io.BytesIO(content)).to_parquet()


def test_a_complete_file_is_read_at_once_even_with_no_last_line_end(desk):
    (desk.folder / "inbox/log.csv").write_bytes(WHOLE.rstrip())
    desk.run(20)
    assert_whole_and_quiet(desk)


def test_no_wrong_event_is_stored_at_any_byte_while_the_writer_is_at_work(desk, slack):
    with (desk.folder / "inbox/log.csv").open("wb", buffering=0) as file:
        for byte in WHOLE:
            file.write(bytes([byte]))
            ingest(desk.store, desk.process, day(11))
            amounts = desk.query("SELECT attributes ->> 'amount' FROM events ORDER BY arrival")
            assert amounts == [("10",), ("125",)][: len(amounts)]
    desk.run(11)
    assert_whole_and_quiet(desk)
    assert not any("held" in title for title in slack.titles)


@pytest.mark.parametrize("cut_after", [b"case,act", b"A,New,20", b"A,Clo", b"01-12,", b"01-12,12"])
def test_what_came_of_a_cut_row_is_taken_back_when_the_file_goes_on(desk, cut_after):
    path = desk.folder / "inbox/log.csv"
    path.write_bytes(WHOLE[: WHOLE.index(cut_after) + len(cut_after)])
    desk.run(20)
    path.write_bytes(WHOLE)
    desk.run(21)
    assert_whole_and_quiet(desk)
    assert desk.status["events"] == 2


def test_a_growing_log_that_used_to_end_its_lines_keeps_an_unended_one_back_for_a_run(desk):
    path = desk.folder / "inbox/log.csv"
    for content in (WHOLE[: WHOLE.index(b"A,Closed")], WHOLE[:-2], WHOLE[:-1]):
        path.write_bytes(content)
        desk.run(20)
        assert events(desk) == EVENTS[:1]
    desk.run(21)
    assert_whole_and_quiet(desk)


def test_a_log_that_is_always_open_and_cannot_be_read_is_reported_the_next_day(desk):
    with (desk.folder / "inbox/log.csv").open("wb", buffering=0) as file:
        file.write(WHOLE.replace(b"case", b"ticket"))
        for on, held in ((20, 0), (21, 1), (22, 1)):
            desk.run(on)
            assert desk.status["held_batches"] == held


def test_a_whole_last_row_stays_when_another_day_takes_the_files_place(desk):
    header, first, second = WHOLE.splitlines()
    for row in (first, second):
        (desk.folder / "inbox/log.csv").write_bytes(header + b"\n" + row)
        desk.run(20)
    assert_whole_and_quiet(desk)


@pytest.mark.parametrize("pack", [gzip.compress, zipped, parquet])
def test_half_of_a_packed_file_leaves_nothing_standing_once_it_is_whole(desk, slack, pack):
    path, content = desk.folder / "inbox/log", pack(WHOLE)
    with path.open("wb", buffering=0) as file:
        file.write(content[: len(content) // 2])
        desk.run(20)
        assert (desk.batches, slack.messages) == ([], [])
    desk.run(20)
    assert (desk.status["held_batches"], events(desk)) == (1, [])

    path.write_bytes(content)
    desk.run(21)
    assert_whole_and_quiet(desk)
    assert any("was delivered again" in title for title in slack.titles)


def test_a_file_that_changes_between_checksum_and_reading_is_not_known_by_the_old_checksum(desk, monkeypatch):
    path, checksum = desk.folder / "inbox/log.csv", files.file_checksum
    other = WHOLE.replace(b"A,", b"B,")
    path.write_bytes(other)

    def change_afterwards(file):
        monkeypatch.undo()
        found = checksum(file)
        path.write_bytes(WHOLE)
        return found

    monkeypatch.setattr(files, "file_checksum", change_afterwards)
    desk.run(20)
    assert_whole_and_quiet(desk)
    (desk.folder / "inbox/other.csv").write_bytes(other)
    assert desk.run(21).ingested == 2


def test_a_held_file_is_replaced_by_its_correction_and_not_by_another_days_rows(desk):
    bad = WHOLE.replace(b"2024-01-12", b"soon") + b",,x,1\n"
    (desk.folder / "inbox/log.csv").write_bytes(bad)
    desk.run(20)
    (desk.folder / "inbox/log.csv").write_bytes(WHOLE.splitlines()[0] + b"\n" + WHOLE.splitlines()[2])
    desk.run(20)
    assert desk.status["held_batches"] == 1
    (desk.folder / "inbox/log.csv").write_bytes(WHOLE)
    desk.run(21)
    assert_whole_and_quiet(desk)
