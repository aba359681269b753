"""A database as the source: no row is lost, and a fault is told from a mistake."""

import getpass
import os
import subprocess
import time
from contextlib import suppress

import pytest
import sqlalchemy as sa

from caseward.errors import UserError
from caseward.store.embedded.binaries import from_conda_forge
from caseward.store.foreign import checksums, table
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


def execute(url, sql, rows=None):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.execute(sa.text(sql), rows)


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

    def execute(self, sql, rows=None):
        execute(self.url, sql, rows)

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
