import json
import subprocess
import sys
from contextlib import closing

import psycopg2
import pytest

from caseward.apps.cli import main

STORE = """
CREATE SCHEMA caseward;
CREATE TABLE caseward.alembic_version AS SELECT '1' AS version;
CREATE TABLE caseward.notes (text text);
CREATE VIEW caseward.all_notes AS TABLE caseward.notes;
"""


def execute(url, statement):
    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture
def db(monkeypatch, capsys, cluster):
    monkeypatch.setenv("CASEWARD_HOME", str(cluster.home))

    def run(*arguments, url="", status=0):
        monkeypatch.setenv("CASEWARD_DATABASE_URL", url)
        monkeypatch.setattr(sys, "argv", ["caseward", "db", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        output = capsys.readouterr()
        assert ending.value.code == status, output.err
        return output.err if status else output.out

    return run


@pytest.fixture
def backup(db, database_url, tmp_path):
    execute(database_url, f"{STORE} INSERT INTO caseward.notes VALUES ('é'); CREATE TABLE other ()")
    db("backup", tmp_path / "a backup", url=database_url)
    return tmp_path / "a backup"


def test_start_url_status_stop(db, tmp_path, monkeypatch):
    monkeypatch.setenv("CASEWARD_HOME", str(tmp_path))
    try:
        db("start")
        assert json.loads(db("status", "--json"))["embedded_running"]
        assert execute(db("url").strip(), "SELECT current_database()") == [("caseward",)]
        assert "nothing to back up" in db("backup", tmp_path / "backup", status=2)
    finally:
        db("stop")
    assert not json.loads(db("status", "--json"))["embedded_running"]


@pytest.mark.parametrize("before", ["", STORE + "CREATE TABLE caseward.newer ()"])
def test_restores_into_an_empty_store(db, database_url, backup, before):
    assert backup.stat().st_mode & 0o777 == 0o600
    execute(database_url, f"DROP SCHEMA caseward CASCADE; DROP TABLE other; {before}")
    db("restore", backup, url=database_url)
    assert execute(database_url, "TABLE caseward.all_notes") == [("é",)]
    assert execute(database_url, "SELECT to_regclass('other'), to_regclass('caseward.newer')") == [
        (None, None)
    ]


def test_nothing_is_overwritten(db, database_url, backup):
    assert "exists already" in db("backup", backup, url=database_url, status=2)
    execute(database_url, "UPDATE caseward.notes SET text = 'newer'")
    assert "already holds data" in db("restore", backup, url=database_url, status=2)
    assert execute(database_url, "TABLE caseward.notes") == [("newer",)]
    execute(database_url, "DELETE FROM caseward.notes; CREATE VIEW report AS TABLE caseward.all_notes")
    assert "public.report" in db("restore", backup, url=database_url, status=2)


def test_mistakes_are_named(db, database_url, backup, tmp_path):
    backup.write_bytes(backup.read_bytes()[:-20])
    assert "not a whole Caseward backup" in db("restore", backup, url=database_url, status=2)
    assert "no such file" in db("restore", tmp_path / "missing", url=database_url, status=2)
    assert "cannot be written" in db("backup", tmp_path / "missing/file", url=database_url, status=2)
    assert "s3cret" not in db("backup", tmp_path / "file", url="postgres:/me:s3cret@", status=2)


def test_passwords_stay_off_the_command_line(db, database_url, backup, tmp_path, monkeypatch):
    calls, run = [], subprocess.run

    def recording(command, **options):
        calls.append((command, options.get("env", {}).get("PGPASSWORD")))
        return run(command, **options)

    monkeypatch.setattr(subprocess, "run", recording)
    db("backup", tmp_path / "second", url=f"{database_url}&password=s3cret&sslpassword=s3cret")
    assert calls[-1][1] == "s3cret"
    assert "s3cret" not in str([command for command, _ in calls])
