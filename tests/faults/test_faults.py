"""Faults in a run that retrains."""

import gzip
import hashlib
import json
import os
import signal
import subprocess
import sys
import uuid
from contextlib import closing
from functools import partial
from pathlib import Path

import psycopg2
import pytest
import sklearn

from caseward.alerts.outbox import list_alerts
from caseward.db.connection import Store
from caseward.db.embedded import Cluster
from caseward.db.embedded.backup import back_up, restore
from caseward.models.deployments import set_pin
from tests.builders import day
from tests.desk import LEARNING, Desk, contents, query, tickets
from tests.faults import runs

pytestmark = pytest.mark.slow


class Site:
    """A server of its own, with a database in which version 1 is live and a file waits."""

    def __init__(self, folder):
        self.cluster = Cluster(folder / "home", durable=False)
        self.desk = Desk(folder / "desk", self.cluster.url("prepared")).configure(**LEARNING)
        log = tickets(days=45)
        with self.desk.store:
            self.desk.deliver("1.csv", log[log["time"] <= day(25)])
            assert self.desk.run(25).deployed == 1
        self.desk.deliver("2.csv", log.to_csv(index=False) + ",New,2024-01-01,easy\n")
        undisturbed = self.copy()
        assert self.run(undisturbed) == (0, "")
        self.expected = state(undisturbed)
        assert live(undisturbed) == 2

    def administer(self, sql):
        with closing(psycopg2.connect(self.cluster.url("postgres"))) as connection:
            connection.autocommit = True
            connection.cursor().execute(sql)

    def copy(self, options=""):
        name = f"copy_{uuid.uuid4().hex}"
        self.administer(f"CREATE DATABASE {name} TEMPLATE prepared {options}")
        return self.cluster.url(name)

    def start(self, url, on=40, **faults):
        errors = self.desk.folder / f"{uuid.uuid4()}.log"
        return runs.start(url, [str(self.desk.file), "--as-of", day(on).isoformat()], errors, faults), errors

    def run(self, *arguments, **options):
        return finish(*self.start(*arguments, **options))

    def assert_recovers(self, url):
        assert_serving(url, 1)
        assert self.run(url) == (0, "")
        assert state(url) == self.expected


def finish(process, errors):
    process.join(timeout=300)
    process.kill()
    return process.exitcode, errors.read_text()


def state(url):
    others = {
        "alerts": "SELECT kind, title FROM alerts ORDER BY id",
        "batches": "SELECT file, status, stored, duplicates, rejected FROM batches ORDER BY id",
        "fits": "SELECT checksum FROM fits ORDER BY id",
        "totals": "SELECT processes.clock, events, cases, (SELECT count(*) FROM quarantine) FROM processes "
        "JOIN targets ON process_id = processes.id",
    }
    return contents(url, "tickets") | {name: query(url, sql) for name, sql in others.items()}


def live(url):
    return query(url, "SELECT version FROM report_models WHERE deployed")[0][0]


def assert_serving(url, version):
    assert live(url) == version
    assert query(url, "SELECT DISTINCT model FROM report_predictions WHERE model >= %s", version) == [
        (version,)
    ]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    try:
        yield Site(folder)
    finally:
        Cluster(folder / "home").stop()


@pytest.mark.parametrize("fatal", runs.STEPS)
def test_kill_9_with_a_steps_work_done_and_not_committed(site, fatal):
    url = site.copy()
    status, _ = site.run(url, **{fatal: runs.kill})
    assert status == -signal.SIGKILL
    site.assert_recovers(url)


@pytest.mark.parametrize("fatal", ["ingest", "deploy"])
def test_postgresql_restarts_in_mid_transaction(site, fatal):
    url = site.copy()
    status, message = site.run(url, **{fatal: partial(runs.restart, site.cluster)})
    assert (status, "Traceback" in message) == (2, False)
    assert "the database failed" in message
    site.assert_recovers(url)


@pytest.fixture
def small_disk(site):
    disk = site.cluster.folder / "disk"
    disk.mkdir()
    owner = site.cluster.data.stat().st_uid
    mount = ["mount", "-t", "tmpfs", "-o", f"size=32m,mode=0700,uid={owner}", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        is_expected = os.geteuid() != 0 or not os.environ.get("CI")
        (pytest.skip if is_expected else pytest.fail)("a tmpfs cannot be mounted; that needs root")
    yield disk
    site.cluster.stop()
    subprocess.run(["umount", disk], check=True)


def test_two_schedulers_at_once(site):
    url = site.copy()
    assert [finish(*run) for run in [site.start(url), site.start(url)]] == [(0, "")] * 2
    assert state(url) == site.expected


def test_a_backup_restores_to_a_store_that_goes_on_alike(site, tmp_path):
    back_up(site.copy(), tmp_path / "backup")
    restore(url := site.cluster.url("restored"), tmp_path / "backup")
    site.assert_recovers(url)


def rewrite_fit(url, change):
    [(fit, content)] = query(url, "SELECT id, content FROM fits ORDER BY id DESC LIMIT 1")
    stored = json.loads(gzip.decompress(content))
    content = gzip.compress(json.dumps(stored | change(stored)).encode())
    query(
        url,
        "UPDATE fits SET content = %s, checksum = %s WHERE id = %s",
        content,
        hashlib.sha256(content).hexdigest(),
        fit,
    )


def damage_fit(url):
    query(url, "UPDATE fits SET content = substr(content, 9) WHERE id = (SELECT max(id) FROM fits)")


def alerts(url):
    with Store(url) as store, store.reading("tickets") as tx:
        return [alert["title"] for alert in list_alerts(tx) if alert["kind"] == "model"]


def test_a_forest_stored_under_another_scikit_learn_predicts_the_same(desk, tmp_path):
    older, version = tmp_path / "older", "1.7.0"
    install = ["pip", "install", "--quiet", "--python", sys.executable, "--no-deps", "--target", older]
    subprocess.run([Path(sys.executable).with_name("uv"), *install, f"scikit-learn=={version}"], check=True)
    desk.configure(**LEARNING, model={"learner": "random_forest"}).deliver("1.csv", tickets(days=25))
    subprocess.run(
        [sys.executable, "-m", "caseward", "run", desk.file, "--as-of", day(25).isoformat()],
        env=os.environ | {"CASEWARD_DATABASE_URL": desk.url, "PYTHONPATH": str(older)},
        check=True,
    )
    [(content,)] = desk.query("SELECT content FROM fits ORDER BY id DESC LIMIT 1")
    assert json.loads(gzip.decompress(content))["versions"]["scikit-learn"] == version != sklearn.__version__

    predicted = desk.contents()["predictions"]
    desk.query("DELETE FROM scorings")
    assert desk.contents()["predictions"] == []
    desk.run(25)
    assert len(predicted) > 20 and desk.contents()["predictions"] == predicted


@pytest.mark.parametrize("harm", [damage_fit, lambda url: rewrite_fit(url, lambda _: {"format": 99})])
def test_a_live_model_that_cannot_be_loaded_gives_way_to_the_last_good_one(site, harm):
    url = site.copy()
    site.run(url)
    harm(url)
    assert site.run(url, on=41) == (0, "")
    assert alerts(url) == ["version 2 cannot be loaded; version 1 is live"]
    scorings = query(url, "SELECT version FROM scorings WHERE as_of = %s ORDER BY id", day(41))
    assert (scorings, live(url)) == ([(1,), (3,)], 3)


def test_the_only_model_is_retrained_when_it_is_damaged_though_pinned_and_nothing_is_new(site):
    url = site.copy()
    with Store(url) as store:
        set_pin(store, site.desk.process, "tester", True)
    damage_fit(url)
    assert site.run(url, on=25.001) == (0, "")
    assert alerts(url) == ["version 1 cannot be loaded; no other can take its place"]
    assert_serving(url, 2)


def test_a_full_disk(site, small_disk):
    site.administer(f"CREATE TABLESPACE small LOCATION '{small_disk}'")
    url = site.copy("TABLESPACE small")
    assert_serving(url, 1)  # The first connection to a database writes a file too.
    with pytest.raises(OSError, match="No space left"):
        (small_disk / "filler").write_bytes(bytes(32 << 20))
    status, message = site.run(url)
    assert (status, "Traceback" in message) == (2, False)
    assert "No space left on device" in message
    (small_disk / "filler").unlink()
    site.assert_recovers(url)
    site.administer(f"DROP DATABASE {query(url, 'SELECT current_database()')[0][0]}")
    site.administer("DROP TABLESPACE small")
