import json
import os
import subprocess
import sys
import traceback

import pytest
import sqlalchemy as sa

from caseward.errors import Unreachable, UserError
from caseward.events.sources import ingest
from caseward.events.sources.database import table
from caseward.events.store.batches import list_batches
from tests.builders import day, settings_with

COLUMNS = settings_with()["columns"]
SECRET = "s3cr@t/word"


class Pais:
    """The user's database, with a table of events."""

    def __init__(self, desk, dialect):
        self.desk = desk
        self.url = desk.url if dialect == "postgresql" else f"sqlite:///{desk.folder}/pais.db"
        driver = self.url.replace("postgresql:", "postgresql+psycopg2:")
        self.engine = sa.create_engine(driver, poolclass=sa.NullPool)
        self.run(
            'CREATE TABLE log ("case" text, activity text, time timestamp, written timestamp, note text)'
        )
        self.configure()

    def configure(self, columns=COLUMNS, **changes):
        source = {"url": self.url, "table": "log", "cursor": "written"} | changes
        self.desk.configure(source={"sql": source}, columns=columns)

    def run(self, sql):
        with self.engine.begin() as connection:
            connection.exec_driver_sql(sql)

    def add(self, case, on, written=None, times=1):
        self.run(insert(case, on, written, times))


def insert(case, on, written=None, times=1):
    row = f"('{case}', 'New', '{day(on):%F %T}', '{day(on if written is None else written):%F %T}', NULL)"
    return f"INSERT INTO log VALUES {', '.join([row] * times)}"


@pytest.fixture(params=["postgresql", "sqlite"])
def pais(request, desk):
    return Pais(desk, request.param)


@pytest.fixture
def postgres(desk):
    return Pais(desk, "postgresql")


@pytest.mark.parametrize("kind", ["files", "sql"])
def test_every_source_stores_each_row_once_and_adds_no_batch_on_a_quiet_day(desk, kind):
    if kind == "sql":
        Pais(desk, "sqlite").run("INSERT INTO log VALUES ('A','New','2024-01-01',1,''), ('B','New','x',2,'')")
    else:
        desk.deliver("1.csv", "case,activity,time\nA,New,2024-01-01\nB,New,x\n")
    assert [desk.run(on).ingested for on in (1, 2)] == [1, 0]
    assert (desk.batches, len(desk.read(list_batches)), desk.status["quarantined"]) == ([], 1, 1)


def test_rows_that_share_a_cursor_value_and_identical_rows_are_all_kept_once(desk, pais, monkeypatch):
    monkeypatch.setattr(table, "CELLS_AT_ONCE", 15)
    assert desk.run(0).ingested == 0
    pais.add("A", 1, times=7)
    assert desk.run(1).ingested == 7
    pais.add("A", 1, times=2)
    pais.add("B", 1)
    assert [desk.run(on).ingested for on in (2, 3)] == [3, 0]
    pais.add("A", 1, written=9)
    assert [desk.run(on).ingested for on in (9, 10)] == [1, 0]


def test_only_the_latest_rows_are_read_again_though_one_is_dated_years_ahead(desk, pais):
    for on in (1, 2, 3, 10, 5000):
        pais.add("A", on)
    desk.run(10)
    pais.add("B", 11)
    assert desk.run(11).ingested == 1
    assert desk.batches[0].rows == 3


def test_a_row_before_the_window_or_with_no_cursor_value_is_found(desk, pais):
    pais.add("A", 30)
    desk.run(30)
    pais.add("back-dated", 2)
    assert desk.run(31).ingested == 1
    pais.run("INSERT INTO log VALUES ('C', 'New', '2024-01-05 00:00:00', NULL, NULL)")
    assert [desk.run(on).ingested for on in (32, 33)] == [1, 0]


@pytest.mark.parametrize("began", [9.9, 1])
def test_a_transaction_that_commits_late_loses_no_row(desk, postgres, began):
    with postgres.engine.begin() as slow:
        slow.exec_driver_sql(insert("late", began))
        postgres.add("A", 10)
        assert desk.run(10).ingested == 1
    assert desk.run(11).ingested == 1


@pytest.mark.parametrize(("zone", "hours"), [("Pacific/Kiritimati", 14), ("Pacific/Pago_Pago", -11)])
def test_a_source_in_another_zone_loses_no_row(desk, pais, zone, hours):
    pais.configure(columns=COLUMNS | {"timezone": zone}, lookback="1m")
    for step in range(4):
        pais.add(f"T{step}", step / 4 + hours / 24)
        assert desk.run(step / 4).ingested == 1
    assert [time for _, _, time, _ in desk.contents()["events"]] == [day(step / 4) for step in range(4)]


def test_a_changed_time_zone_does_not_double_the_rows_of_the_lookback(desk, pais):
    pais.add("A", 1)
    desk.run(2)
    pais.configure(columns=COLUMNS | {"timezone": "Asia/Tokyo"})
    for number in range(20):
        pais.add(f"B{number}", 2)
    assert desk.run(3).ingested == 0
    assert "columns.timezone" in desk.batches[0].reason


def test_times_with_a_zone_and_other_types_keep_their_values_in_any_session_zone(desk, postgres):
    postgres.add("A", 1)
    query = """SELECT "case", activity, time AT TIME ZONE 'UTC' AS time, 1.5::numeric AS cost,
        '{"a":1}'::json AS more, 'x%:y' AS note, 'ab'::bytea AS raw FROM log -- the last line"""
    for zone in ("Asia/Tokyo", "America/Lima"):
        url = f"{desk.url}&options=-ctimezone%3D{zone}"
        postgres.configure(url=url, table=None, query=query, cursor=None)
        desk.run(2)
    attributes = {"cost": "1.5", "more": '{"a": 1}', "note": "x%:y", "raw": "ab"}
    assert desk.contents()["events"] == [("A", "New", day(1), attributes)]


def test_a_row_that_is_updated_is_known_by_its_primary_key(desk, pais):
    pais.run(
        'CREATE TABLE keyed (n integer PRIMARY KEY, "case" text, activity text, time text, turn integer)'
    )
    pais.run("INSERT INTO keyed VALUES (1, 'A', 'New', '2024-01-01', 1)")
    pais.configure(table="keyed", cursor="TURN")
    desk.run(1)
    pais.run("UPDATE keyed SET turn = 5001")
    pais.run("INSERT INTO keyed VALUES (2, 'A', 'New', '2024-01-01', 5000)")
    desk.run(2)
    assert [(more["n"], more["turn"]) for *_, more in desk.contents()["events"]] == [
        ("1", "5001"),
        ("2", "5000"),
    ]


def test_a_new_column_and_a_value_filled_in_place_add_no_event(desk, pais):
    pais.add("A", 1, times=2)
    desk.run(1)
    pais.run("ALTER TABLE log ADD team text DEFAULT 'red'")
    pais.run("UPDATE log SET note = 'later'")
    assert (desk.run(2).ingested, desk.batches[0].corrected) == (0, 2)


def test_a_held_window_keeps_the_cursor_back_and_alerts_once(desk, pais, slack):
    pais.run("INSERT INTO log VALUES (NULL, 'New', '2024-01-01 00:00:00', '2024-01-01 00:00:00', NULL)")
    pais.run("INSERT INTO log VALUES (NULL, 'New', '2024-01-09 00:00:00', '2024-01-09 00:00:00', NULL)")
    desk.run(9)
    desk.run(10)
    assert (desk.status["held_batches"], sum("was held" in title for title in slack.titles)) == (1, 1)
    pais.run("""UPDATE log SET "case" = 'A'""")
    assert desk.run(11).ingested == 2
    assert (desk.status["held_batches"], desk.status["quarantined"]) == (0, 0)


def test_a_query_cannot_write(desk, postgres):
    postgres.add("A", 1)
    postgres.run("CREATE SEQUENCE counter")
    postgres.configure(table=None, query="SELECT *, nextval('counter') FROM log;")
    with pytest.raises(UserError, match="read-only"):
        desk.run(1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"table": "logs"}, "logs"),
        ({"cursor": "writen"}, "did you mean 'written'"),
        ({"columns": COLUMNS | {"case": "ticket"}}, "no column 'ticket'"),
        ({"url": "${NOT_SET}"}, "NOT_SET is not set"),
        ({"url": "sqlite:///nowhere.db"}, "nowhere.db does not exist"),
        ({"url": "unheard://u@h/d"}, "no driver for unheard"),
        ({"url": None, "connection": "pais"}, "AIRFLOW_CONN_PAIS"),
    ],
)
def test_a_mistake_is_named(desk, postgres, changes, message):
    postgres.add("A", 1)
    postgres.configure(**changes)
    with pytest.raises(UserError, match=message):
        desk.run(1)


def test_a_secret_reaches_neither_the_store_nor_a_message(desk, postgres, monkeypatch, caplog):
    monkeypatch.setenv("PAIS_PASSWORD", SECRET)
    url = sa.make_url(desk.url)
    address = f"postgresql://caseward:${{PAIS_PASSWORD}}@/{url.database}?host="
    postgres.add("A", 1)
    postgres.configure(url=f"{address}{url.query.get('host') or url.host}&port={url.query.get('port', 5432)}")
    assert desk.run(1).ingested == 1
    seen = [str(desk.everything()), repr(desk.process)]
    for broken, kind in (
        (f"{address}{desk.folder}", Unreachable),
        (f"postgresql://u:{SECRET}@/d", UserError),
    ):
        postgres.configure(url=broken)
        with pytest.raises(kind) as raised:
            desk.run(2)
        seen += [*traceback.format_exception(raised.value), repr(desk.process)]
    assert not any(part in "".join([*seen, caplog.text]) for part in ("s3cr", "t/word"))


def test_an_airflow_connection_is_found_in_either_form(desk, postgres, monkeypatch):
    postgres.configure(url=None, connection="pais")
    monkeypatch.setenv("AIRFLOW_CONN_PAIS", desk.url.replace("postgresql:", "postgres:"))
    postgres.add("A", 1)
    assert desk.run(1).ingested == 1

    url = sa.make_url(desk.url)
    fields = {"conn_type": "postgres", "login": "caseward", "schema": url.database, "extra": dict(url.query)}
    monkeypatch.setenv("AIRFLOW_CONN_PAIS", json.dumps(fields))
    postgres.add("B", 1)
    assert desk.run(2).ingested == 1


@pytest.mark.slow
def test_a_connection_is_taken_from_airflow(desk, postgres, tmp_path):
    postgres.configure(url=None, connection="pais")
    postgres.add("A", 1)
    variables = {"AIRFLOW_HOME": str(tmp_path), "AIRFLOW_CONN_PAIS": desk.url}
    code = "from caseward.apps.airflow.tasks import source_connection as found; print(found('pais'))"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | variables, text=True)
    assert ingest(desk.store, desk.process, day(2), {"pais": printed.splitlines()[-1]}.get)[0].stored == 1
