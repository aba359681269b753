"""A database as the source: no row is lost, and a fault is told from a mistake."""

import getpass
import os
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import pytest
import sqlalchemy as sa

from caseward.db.embedded.binaries import from_conda_forge
from caseward.errors import Unreachable, UserError
from caseward.events.sources import sql
from caseward.events.sources.database import checksums, table
from tests.builders import day

TABLE = "CREATE TABLE log (id bigint PRIMARY KEY, ticket varchar(9), activity text, time {}, serial bigint)"
COLUMNS = {"case": "ticket", "activity": "activity", "time": "time"}


@pytest.fixture(scope="module")
def mysql(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mysql")
    try:
        prefix = from_conda_forge("MySQL", ["mysql-server 9.*"], folder / "env")
    except UserError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"MySQL could not be fetched: {error.__cause__}")
    mysqld = [
        prefix / "bin/mysqld",
        "--no-defaults",
        f"--user={getpass.getuser()}",
        f"--datadir={folder}/data",
    ]
    subprocess.run([*mysqld, "--initialize-insecure"], check=True)
    with subprocess.Popen([*mysqld, "--skip-networking", "--mysqlx=0", f"--socket={folder}/s"]) as server:
        try:
            url = f"mysql+pymysql://root@/{{}}?unix_socket={folder}/s"
            for _ in range(600):
                with suppress(sa.exc.OperationalError):
                    execute(url.format(""), "CREATE DATABASE pais")
                    break
                time.sleep(0.1)
            yield url.format("pais")
        finally:
            server.kill()


def execute(url, statement, rows=None):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.execute(sa.text(statement), rows)


class Log:
    """A table of events in the user's database, as the desk's source."""

    def __init__(self, desk, url, caseward):
        self.desk, self.url, self.caseward = desk, url, caseward

    def create(self, time_type="timestamp(0)", cursor="time"):
        self.execute("DROP TABLE IF EXISTS log")
        self.execute(TABLE.format(time_type))
        self.configure(table="log", cursor=cursor)

    def configure(self, **settings):
        self.desk.configure(columns=COLUMNS, source={"sql": {"url": self.url, **settings}})

    def execute(self, statement, rows=None):
        execute(self.url, statement, rows)

    def add(self, days, spelling="%F %T"):
        """By the row's id, its day. The serial numbers grow by 1,000 a day."""
        rows = [
            {"id": key, "ticket": f"T{key}", "time": day(on).strftime(spelling), "serial": int(on * 1000)}
            for key, on in days.items()
        ]
        self.execute("INSERT INTO log VALUES (:id, :ticket, 'New', :time, :serial)", rows)

    def run(self, on):
        """How many rows were stored, and how many were read."""
        ran = self.caseward("run", "--as-of", day(on).isoformat())
        return ran["stored"], ran["stored"] + ran["corrected"] + ran["duplicates"]


@pytest.fixture
def log(request, desk, caseward, monkeypatch):
    match getattr(request, "param", "postgresql"):
        case "mysql":
            return Log(desk, request.getfixturevalue("mysql"), caseward)
        case "postgresql":
            return Log(desk, desk.url.replace("postgresql:", "postgresql+psycopg2:"), caseward)
        case "with no hash":
            monkeypatch.setattr(checksums, "HASH_FUNCTIONS", {})
    return Log(desk, f"sqlite:///{desk.folder}/pais.db", caseward)


@pytest.mark.parametrize("cursor", ["time", "serial"])
@pytest.mark.parametrize("log", ["postgresql", "mysql", "sqlite", "with no hash"], indirect=True)
def test_a_row_that_leaves_hides_none_that_arrives_and_costs_only_its_day(log, cursor):
    log.create(cursor=cursor)
    log.add({number: number * 2 + 0.5 for number in range(20)})
    assert log.run(40) == (20, 20)

    log.execute("DELETE FROM log WHERE id IN (0, 3)")
    log.add({100: 6.5, 101: 11.5})  # The first has the very cursor value of a purged row.
    assert log.run(41) == (2, 3)

    log.execute(f"UPDATE log SET time = '{day(38.6):%F %T}', serial = 38600 WHERE id = 5")
    log.add({102: 10.5})
    log.run(42)
    assert log.caseward("status")["cases"] == 23


def test_a_purge_hides_no_row_without_a_cursor_value(log):
    log.create(cursor="serial")
    log.add({1: 1, 2: 30})
    log.execute("UPDATE log SET serial = NULL WHERE id = 1")
    log.run(31)
    log.execute("UPDATE log SET id = 3, ticket = 'T3' WHERE id = 1")
    assert log.run(32) == (1, 2)


def test_more_changed_days_than_a_list_may_hold_are_all_read(log, monkeypatch):
    monkeypatch.setattr(table, "LONGEST_LIST", 2)
    log.create()
    log.add({1: 1, 2: 30})
    log.run(31)
    log.add({3: 9, 4: 10, 5: 11})
    assert log.run(32) == (3, 4)


def test_a_cursor_from_before_the_checksums_finds_what_was_missed(log, desk):
    log.create()
    log.add({1: 1, 2: 30})
    log.run(31)
    desk.query("UPDATE source_cursors SET checksums = DEFAULT")
    log.add({3: 2})
    assert log.run(32) == (1, 3)
    log.add({4: 32})
    assert log.run(33) == (1, 2)


@pytest.mark.parametrize("log", ["mysql"], indirect=True)
def test_text_dates_do_not_cut_the_stream_of_mysql_short(log, desk, monkeypatch):
    monkeypatch.setattr(table, "CELLS_AT_ONCE", 50)
    log.create("text", cursor="id")
    log.add({number: number / 4 for number in range(100)}, "%d/%m/%Y %H:%M")
    assert log.run(30) == (100, 100)
    assert sorted(time for _, _, time, _ in desk.contents()["events"]) == [day(n / 4) for n in range(100)]


def test_a_cursor_that_is_the_primary_key_is_sorted_by_once(log):
    log.create(cursor="ID")
    log.add({1: 1})
    orders = []

    def note(connection, cursor, statement, *_):
        orders.extend(statement.split("ORDER BY ")[1:] if statement.startswith("SELECT *") else [])

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        log.run(2)
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert orders == ["id"]


def fail_with(log, state, when="true"):
    log.create()
    log.add({1: 1})
    log.execute(
        f"""CREATE FUNCTION fault() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
        IF {when} THEN RAISE 'fault' USING ERRCODE = '{state}'; END IF; RETURN true; END $$"""
    )
    log.configure(query="SELECT * FROM log WHERE fault()")


def test_a_reading_that_the_source_rolls_back_is_tried_again(log, monkeypatch):
    fail_with(log, "40001", when="NOT EXISTS (SELECT FROM log WHERE id = 2)")
    monkeypatch.setattr(sql, "sleep", lambda _: log.add({2: 2}))
    assert log.run(3) == (2, 2)


@pytest.mark.parametrize(
    ("state", "may_pass"),
    [("40P01", True), ("57014", True), ("53300", True), ("22012", False), ("42501", False)],
)
def test_only_a_mistake_is_blamed_on_the_query(log, desk, monkeypatch, state, may_pass):
    fail_with(log, state)
    monkeypatch.setattr(sql, "PAUSES", (0,))
    with pytest.raises(UserError) as raised:
        desk.run(2)
    assert isinstance(raised.value, Unreachable) == may_pass == ("query" not in str(raised.value))


@pytest.mark.parametrize("log", ["sqlite"], indirect=True)
def test_a_locked_file_may_pass_and_a_missing_table_does_not(log, desk):
    log.create()
    log.configure(table="log", url=f"{log.url}?timeout=0")
    with (
        closing(sqlite3.connect(desk.folder / "pais.db")) as writer,
        pytest.raises(Unreachable, match="locked"),
    ):
        writer.execute("BEGIN EXCLUSIVE")
        desk.run(1)
    log.configure(table="logs")
    assert "check the table or query" in log.caseward("run", status=2)
