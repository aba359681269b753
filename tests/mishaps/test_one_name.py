"""Two process files with one name are refused, and one file may be anywhere."""

import json
import shutil

import pytest

from caseward.db.ownership import GuardedStore
from caseward.errors import UserError
from tests.desk import query

LOG = "case,activity,time\n{},New,2024-01-01\n"


@pytest.fixture
def first(desk, caseward):
    desk.deliver("1.csv", LOG.format("A"))
    caseward("run")
    return desk.file


def copied(file, to):
    return shutil.copytree(file.parent, to) / file.name


def edited(file, old="5d", new="3d"):
    file.write_text(file.read_text().replace(old, new))
    return file


def events_after_run(caseward, file):
    caseward.type("run", file)
    return json.loads(caseward.type("status", file, "--json").out)["events"]


@pytest.mark.parametrize("command", ["run", "retrain", "rollback", "cases", "responses list", "deliver"])
def test_a_second_file_is_refused_and_changes_nothing(first, desk, caseward, tmp_path, command):
    second = edited(copied(first, tmp_path / "other"))
    log = second.parent / "inbox/2.csv"
    log.write_text(LOG.format("B"))
    before = desk.everything()
    said = caseward.type(*command.split(), second, *[log] * (command == "deliver"), status=2).err
    assert str(first) in said and f"Give {second} another name" in said
    assert desk.everything() == before
    assert events_after_run(caseward, edited(second, "tickets", "others")) == 2
    assert events_after_run(caseward, first) == 1


def test_the_same_settings_over_another_inbox_are_another_process(first, caseward, tmp_path, monkeypatch):
    second = copied(first, tmp_path / "other")
    (second.parent / "inbox/1.csv").write_text(LOG.format("other"))
    monkeypatch.setenv("CASEWARD_PROCESSES", str(second.parent))
    assert str(first) in caseward("run", status=2)


def test_a_file_that_is_broken_for_the_moment_keeps_its_name(first, caseward, tmp_path):
    second = edited(copied(first, tmp_path / "other"))
    edited(first, "predict", "predikt")
    caseward.type("run", second, status=2)


def test_a_file_may_be_edited_renamed_and_moved_and_then_keeps_its_name(first, caseward, tmp_path):
    assert events_after_run(caseward, edited(first)) == 1
    assert events_after_run(caseward, first.parent / "inbox" / ".." / first.name) == 1
    assert events_after_run(caseward, edited(first, "3d", "4d")) == 1
    moved = first.parent.rename(tmp_path / "moved") / first.name
    renamed = edited(moved.rename(moved.with_name("desk.yaml")), "4d", "2d")
    assert events_after_run(caseward, renamed) == 1
    second = edited(copied(renamed, first.parent), "2d", "9d")
    assert str(renamed) in caseward.type("run", second, status=2).err


def test_a_copy_is_the_same_process_and_leaves_the_name_to_the_original(first, caseward, tmp_path):
    copy = copied(first, tmp_path / "copy")
    (copy.parent / "inbox/2.csv").write_text(LOG.format("B"))
    assert events_after_run(caseward, copy) == 2
    shutil.rmtree(copy.parent / "inbox")
    assert events_after_run(caseward, copy) == 2
    assert events_after_run(caseward, edited(first)) == 2


def test_the_versions_of_a_bundle_are_one_file(desk, caseward, tmp_path):
    desk.deliver("1.csv", LOG.format("A"))
    old, new = (copied(desk.file, tmp_path / "bundle/versions" / version) for version in "12")
    assert [events_after_run(caseward, file) for file in (old, edited(new), old)] == [1, 1, 1]


def test_a_restored_store_takes_the_file_that_runs_it(first, caseward, cluster, tmp_path, monkeypatch):
    caseward.type("db", "backup", tmp_path / "backup")
    monkeypatch.setenv("CASEWARD_DATABASE_URL", cluster.url("restored_elsewhere"))
    caseward.type("db", "restore", tmp_path / "backup")
    assert events_after_run(caseward, edited(copied(first, tmp_path / "other"))) == 1
    caseward.type("run", first, status=2)
    query(cluster.url("restored_elsewhere"), "DROP SCHEMA caseward CASCADE")


def test_airflow_s_workers_see_one_file_anywhere_but_take_no_other_s_name(first, desk, tmp_path, monkeypatch):
    def task_in(file):
        monkeypatch.setenv("CASEWARD_PROCESSES", str(file.parent))
        with GuardedStore(desk.url, in_airflow=True) as store, store.changing("tickets"):
            pass

    newer = edited(copied(first, tmp_path / "newer"))
    with pytest.raises(UserError, match="belongs to"):
        task_in(newer)
    for file in (copied(first, tmp_path / "worker"), newer, first, newer):
        task_in(file)

    # Of two files in one folder, the first by its name would get the DAGs.
    task_in(renamed := newer.rename(newer.with_name("b.yaml")))
    latest = copied(renamed, tmp_path / "latest")
    edited(shutil.copy(latest, latest.with_name("a.yaml")), "3d", "9d")
    with pytest.raises(UserError, match=r"a\.yaml: name: 'tickets' belongs to .*b\.yaml"):
        task_in(latest)
