import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import psutil
import psycopg2
import pytest
import sqlalchemy

from caseward.db.embedded import Cluster, accounts, binaries
from caseward.errors import UserError

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
PRINT_URL = """
import pathlib, sys
from caseward.db.embedded import Cluster
print(Cluster(pathlib.Path(sys.argv[1]), durable=False).url())
"""


def query(url, statement):
    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchone()


def server(cluster):
    return psutil.Process(int((cluster.data / "postmaster.pid").read_text().split()[0]))


def as_user(uid, action):
    """What the action returns or raises, as text. In a fork, since the interpreter may be root's own."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.setgroups([])
            os.setgid(uid)
            os.setuid(uid)
            os.write(writing, str(action()).encode())
        except Exception as error:
            os.write(writing, repr(error).encode())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as answer:
        text = answer.read()
    os.waitpid(child, 0)
    return text


@pytest.fixture
def cluster_at():
    made = []

    def make(home, durable=False):
        made.append(Cluster(home, durable=durable))
        return made[-1]

    yield make
    for cluster in made:
        cluster.stop()


@pytest.fixture
def open_folder():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


def test_is_utf8_in_utc_and_has_no_tcp_port(cluster, database_url):
    facts = "pg_encoding_to_char(encoding), datcollate, current_setting('timezone')"
    found = query(database_url, f"SELECT {facts} FROM pg_database WHERE datname = current_database()")
    assert found == ("UTF8", "C", "UTC")
    assert server(cluster).net_connections("inet") == []


def test_asking_and_stopping_create_nothing(tmp_path):
    cluster = Cluster(tmp_path / "home")
    cluster.stop()
    assert not cluster.is_running()
    assert not cluster.home.exists()


def test_an_awkward_path_and_a_restart(tmp_path, cluster_at):
    cluster = cluster_at(tmp_path / 'it\'s $a, 100% "é": home' / ("long" * 40), durable=True)
    url = cluster.url()
    assert query(url, "CREATE TABLE kept AS SELECT 7; SHOW fsync") == ("on",)
    first = server(cluster)
    cluster.start()
    assert server(cluster) == first
    cluster.stop()
    assert not cluster.is_running()
    assert cluster.url() == url
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        assert connection.exec_driver_sql("TABLE kept").scalar() == 7

    shutil.rmtree(Path(psycopg2.extensions.parse_dsn(url)["host"]).parent)
    assert query(cluster.url(), "TABLE kept") == (7,)


def test_variables_meant_for_another_server_change_nothing(tmp_path, cluster_at, monkeypatch):
    variables = {
        "PGDATA": str(tmp_path / "other"),
        "PGHOST": str(tmp_path),
        "PGHOSTADDR": "not an address",
        "PGPORT": "1",
        "PGUSER": "other",
        "PGOPTIONS": "-c default_transaction_read_only=on",
        "PGCLIENTENCODING": "LATIN1",
        "PGSSLMODE": "verify-full",
        "PGGSSENCMODE": "require",
        "PGCHANNELBINDING": "require",
        "PGREQUIREAUTH": "scram-sha-256",
        "PGREQUIREPEER": "other",
        "PGTARGETSESSIONATTRS": "standby",
        "LC_ALL": "xx_XX.nothing",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert query(cluster_at(tmp_path).url(), "CREATE TABLE t AS SELECT '日本'; TABLE t") == ("日本",)


def test_racing_starters_share_one_server_that_outlives_them(tmp_path, cluster_at):
    cluster = cluster_at(tmp_path)
    command = [sys.executable, "-c", PRINT_URL, tmp_path]
    starters = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    urls = {starter.communicate(timeout=120)[0].strip() for starter in starters}
    assert cluster.is_running()
    assert urls == {cluster.url()}
    assert cluster.log.read_text().count("ready to accept connections") == 1


def test_recovers_from_a_kill_though_its_process_id_is_reused(tmp_path, cluster_at):
    cluster = cluster_at(tmp_path)
    query(cluster.url(), "CREATE TABLE kept AS SELECT 7; TABLE kept")
    killed = server(cluster)
    killed.send_signal(signal.SIGKILL)
    while cluster.is_running():
        pass
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        pid_file = cluster.data / "postmaster.pid"
        pid_file.write_text(pid_file.read_text().replace(str(killed.pid), str(bystander.pid), 1))
        cluster.stop()
        assert query(cluster.url(), "TABLE kept") == (7,)
        assert bystander.poll() is None


def test_a_server_that_cannot_start_says_why(tmp_path):
    cluster = Cluster(tmp_path)
    cluster.data.mkdir(parents=True)
    (cluster.data / "PG_VERSION").write_text(str(binaries._major_version(binaries.find_program("postgres"))))
    with pytest.raises(UserError, match=r"(?s)did not start.*postgresql\.conf"):
        cluster.start()


@as_root
def test_an_ordinary_user_gets_in_and_others_do_not(open_folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(open_folder / "cache"))
    owner, cluster = pwd.getpwnam("nobody").pw_uid, Cluster(open_folder, durable=False)
    try:
        url = as_user(owner, cluster.url)
        assert as_user(owner, lambda: query(url, "SELECT 1")) == "(1,)"
        assert "Permission denied" in as_user(owner - 1, lambda: query(url, "SELECT 1"))
        with pytest.raises(UserError, match="belongs to another user"):
            cluster.start()
    finally:
        assert as_user(owner, cluster.stop) == "None"


@as_root
@pytest.mark.parametrize("namespaces", [True, False])
def test_root_under_a_private_folder(open_folder, cluster_at, monkeypatch, namespaces):
    if not namespaces:
        monkeypatch.setattr(accounts, "_in_user_namespace", lambda uid: accounts.Account(("false",), 0))
    private = open_folder / "private"
    private.mkdir(mode=0o700)
    cluster = cluster_at(private / "home")
    url = cluster.url()
    assert query(url, "CREATE TABLE kept AS SELECT 7; TABLE kept") == (7,)
    assert private.stat().st_mode & 0o777 == 0o700
    nobody = pwd.getpwnam("nobody").pw_uid
    assert server(cluster).uids().real != nobody
    assert "Permission denied" in as_user(nobody, lambda: query(url, "SELECT 1"))

    cluster.stop()
    monkeypatch.undo()
    assert query(cluster.url(), "TABLE kept") == (7,)


@as_root
def test_root_with_no_way_to_another_account_is_told_the_cure(tmp_path, monkeypatch):
    for way in ("_in_user_namespace", "_with_one_capability"):
        monkeypatch.setattr(accounts, way, lambda uid: accounts.Account(("false",), 0))
    with pytest.raises(UserError, match="ordinary user"):
        Cluster(tmp_path).start()


def test_a_cache_that_cannot_be_written_is_named(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", __file__)
    with pytest.raises(UserError, match="set XDG_CACHE_HOME"):
        binaries.find_program("postgres", major=9)


@pytest.mark.slow
def test_downloads_postgresql_where_there_is_none_and_the_home_may_move(tmp_path, cluster_at, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(binaries, "USUAL_PLACES", ())
    folders = [folder for folder in os.get_exec_path() if not Path(folder, "postgres").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    cluster = cluster_at(tmp_path / "a home")
    version, hour = query(
        cluster.url(),
        "SELECT version(), extract(hour FROM timestamptz '2026-01-01Z' AT TIME ZONE 'Europe/Madrid')",
    )
    assert version.startswith(f"PostgreSQL {binaries.DOWNLOADED}.")
    assert hour == 1
    assert server(cluster).cmdline()[0].startswith(str(tmp_path / "cache" / "caseward"))
    query(cluster.url(), "CREATE TABLE kept AS SELECT 7; TABLE kept")
    cluster.stop()
    moved = cluster_at(cluster.home.rename(tmp_path / 'a $new "home"'))
    assert query(moved.url(), "TABLE kept") == (7,)
