import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from caseward.apps.demo.local_airflow import LocalAirflow
from caseward.apps.demo.services import Services
from caseward.errors import UserError


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(UserError, match=f"Port {port} is taken"):
            LocalAirflow(tmp_path, port, tmp_path, tmp_path, {}).__enter__()
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_dead_service_is_reported_and_its_orphans_are_stopped(tmp_path):
    services = Services(tmp_path, {})
    try:
        with pytest.raises(UserError, match=r"(?s)scheduler stopped with status 3.*last words"):
            services.run("scheduler", ["/bin/sh", "-c", "sleep 60 & echo last words; exit 3"])
        with pytest.raises(UserError, match="scheduler stopped"):
            services.check()
        orphans = services.processes()
    finally:
        services.stop()
    assert orphans
    assert not alive(orphans)


def test_services_end_when_their_starter_is_killed(tmp_path):
    script = """
import pathlib, sys
from caseward.apps.demo.services import Services
services = Services(pathlib.Path(sys.argv[1]), {})
services.start("sleeper", ["/bin/sleep", "600"])
print(services.processes()[0].pid, flush=True)
input()
"""
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as starter:
        sleeper = psutil.Process(int(starter.stdout.readline()))
        starter.kill()
    for _ in range(600):
        if alive([sleeper]):
            time.sleep(0.05)
    assert not alive([sleeper])
