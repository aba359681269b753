import socket
import time
from contextlib import closing, contextmanager

import pytest
from fastapi.testclient import TestClient

from caseward.apps.service.app import create_app
from caseward.apps.service.backend import Backend
from tests.builders import day
from tests.conftest import copy_of
from tests.desk import Desk
from tests.tickets import simulate

TOKEN = "a secret"
TARGETS = {"late": {"predict": {"duration": {"over": "5d"}}}, "eta": {"predict": {"remaining_time": {}}}}
TARGETS["plain"] = TARGETS["late"] | {"model": {"time_to_event": False}}
SETTINGS = {
    "predict": ...,
    "targets": TARGETS,
    "features": {"case": ["kind", "amount"]},
    "update": {"triggers": {"periodic": {"every": "365d"}}, "window": 100},
}
LOG = simulate(45, per_day=12)[["case", "activity", "time", "kind", "amount"]]
TRAINED, PATIENCE = 28, 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def between(first, last):
    return LOG[(LOG["time"] > day(first)) & (LOG["time"] <= day(last))]


def as_json(rows):
    return rows.assign(time=rows["time"].map(lambda time: time.isoformat())).to_dict("records")


@contextmanager
def client_of(desk):
    with closing(Backend(desk.folder, desk.url)) as backend:
        yield TestClient(
            create_app(backend, TOKEN),
            "http://service/v1/processes/tickets/",
            headers={"Authorization": f"Bearer {TOKEN}"},
        )


@pytest.fixture(scope="package")
def trained_database(cluster, migrated, tmp_path_factory):
    with copy_of(cluster, migrated) as url:
        desk = Desk(tmp_path_factory.mktemp("service"), url).configure(**SETTINGS)
        with desk.store:
            desk.deliver("history.csv", between(-1, TRAINED))
            desk.run(TRAINED)
        yield url.partition("?")[0].rpartition("/")[2]


@pytest.fixture
def live(cluster, trained_database, tmp_path):
    """A desk with a live model for each of three targets."""
    with copy_of(cluster, trained_database) as url:
        desk = Desk(tmp_path / "live", url).configure(**SETTINGS)
        with desk.store:
            yield desk


@pytest.fixture
def client(live):
    with client_of(live) as client:
        yield client
