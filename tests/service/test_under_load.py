"""The real program, with senders that try again until they are acknowledged, as a ticket system does."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count
from threading import Event

import httpx
import pytest

from caseward.db.connection import Store
from caseward.db.embedded import Cluster
from caseward.engine.day import retrain
from caseward.engine.decision import request_by_hand
from caseward.models.deployments import promote, roll_back
from tests.builders import day
from tests.desk import Desk
from tests.service.conftest import PATIENCE, TRAINED, between, free_port, wait_until

SENDERS = 3


class Load:
    def __init__(self, address):
        self.address, self.acknowledged, self.versions, self.stop = address, [], [], Event()
        self.statuses = set()

    def send(self, sender):
        with httpx.Client(headers={"Authorization": "Bearer t"}, trust_env=False, timeout=PATIENCE) as http:
            for number in count():
                case, at = f"L{sender}-{number // 3}", day(TRAINED + number % 3 / 10).isoformat()
                event = {"case": case, "activity": "Work", "time": at, "kind": "easy"}
                while not self._is_taken(http, event):
                    if self.stop.wait(0.05):
                        return
                if self.stop.wait(0.01):
                    return

    def _is_taken(self, http, event):
        with suppress(httpx.TransportError):
            answer = http.post(f"{self.address}/v1/processes/tickets/events", json={"events": [event]})
            self.statuses.add(answer.status_code)
            if answer.status_code == 200:
                self.acknowledged.append((event["case"], event["time"]))
                self.versions.append(answer.json()["predictions"][0]["model"])
                return True
        return False

    def goes_on_with(self, version):
        before = len(self.versions)
        wait_until(lambda: self.versions[before:].count(version) >= 10)


@pytest.mark.slow
def test_no_acknowledged_event_is_lost_or_doubled(tmp_path):
    with ExitStack() as stack:
        cluster = Cluster(tmp_path / "home", durable=False)
        stack.callback(cluster.stop)
        desk = Desk(tmp_path / "desk", cluster.url()).configure(features={"case": ["kind"]})
        desk.deliver("history.csv", history := between(-1, TRAINED))
        desk.run(TRAINED)
        port = free_port()

        def start():
            variables = {"CASEWARD_DATABASE_URL": desk.url, "CASEWARD_PROCESSES": str(desk.folder)}
            command = [sys.executable, "-m", "caseward", "serve", "--port", str(port)]
            service = subprocess.Popen(command, env=os.environ | variables | {"CASEWARD_API_TOKEN": "t"})
            stack.enter_context(service)
            stack.callback(service.kill)
            return service

        service, load = start(), Load(f"http://127.0.0.1:{port}")
        pool = stack.enter_context(ThreadPoolExecutor(SENDERS))
        stack.callback(load.stop.set)
        senders = [pool.submit(load.send, number) for number in range(SENDERS)]
        load.goes_on_with(1)

        desk.run(TRAINED + 1)
        retrain(desk.store, desk.process, request_by_hand(desk.store, desk.process, "again", "test"))
        load.goes_on_with(promote(desk.store, desk.process, "test"))
        load.goes_on_with(roll_back(desk.store, desk.process, "test"))
        assert load.statuses == {200} and set(load.versions) >= {1, 2}

        desk.store.close()
        cluster.stop()
        wait_until(lambda: 503 in load.statuses)
        cluster.start()
        load.goes_on_with(1)
        service.kill()
        service.wait()
        start()
        load.goes_on_with(1)

        load.stop.set()
        assert [sender.result() for sender in senders] == [None] * SENDERS and load.statuses == {200, 503}
        with Store(desk.url) as store:
            desk.run(TRAINED + 2, store)
        stored = desk.query("SELECT case_id, time FROM events WHERE case_id LIKE 'L%%'")
        assert sorted((case, at.isoformat()) for case, at in stored) == sorted(load.acknowledged)
        assert desk.query("SELECT count(*) FROM events") == [(len(history) + len(stored),)]
