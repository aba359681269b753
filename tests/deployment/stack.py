"""The services of docker-compose.yaml as plain processes: a folder for each container, and loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from caseward.apps.demo.airflow_client import AirflowClient
from caseward.apps.demo.services import Services
from caseward.db.embedded.accounts import account_for
from tests.deployment.conftest import ROOT

# With ports and paths, these are all that differs from the file: a lost task is tried again sooner,
# and less time goes into imports.
IMPATIENT = {
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "20",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
    "OPENBLAS_NUM_THREADS": "1",
}
LOCAL_SETTINGS = """
import atexit, datetime, gc, sys

gc.set_threshold(50_000)
atexit.register(gc.freeze)
if "worker" in sys.argv:
    import caseward.engine.day, caseward.events.sources

def task_policy(task):
    task.retry_delay = datetime.timedelta(seconds=1)
"""


class Container:
    def __init__(self, stack, service, name):
        self.name, self.folder = name, stack.folder / name
        text = json.dumps([stack.config["services"][service], stack.config["configs"]])
        text = re.sub(r"\b(postgres|redis|api-server)(?=:\d{4}\b)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(r"\b(5432|6379|8000|8080)\b", lambda port: str(stack.ports[int(port[0])]), text)
        text = re.sub(r"/opt/airflow|/etc|/docker-entrypoint-initdb\.d", str(self.folder), text)
        self.service, configs = json.loads(text)
        path = [Path(sys.executable).parent, stack.programs, os.environ["PATH"]]
        self.environment = self.service["environment"] | IMPATIENT
        self.environment |= {"PATH": ":".join(map(str, path)), "HOME": str(self.folder), "HOSTNAME": name}
        self.services = Services(stack.folder, self.environment)

        # What the image holds, and what is mounted into it.
        shutil.copytree(ROOT / "dags", self.folder / "dags")
        shutil.copytree(stack.processes, self.folder / "processes", ignore=shutil.ignore_patterns("inbox"))
        (self.folder / "config").mkdir()
        (self.folder / "config/airflow_local_settings.py").write_text(LOCAL_SETTINGS)
        for volume in self.service["volumes"]:
            if volume["type"] == "bind":
                Path(volume["target"]).symlink_to(volume["source"])
        for config in self.service.get("configs", []):
            Path(config["target"]).write_text(configs[config["source"]]["content"])

    def start(self, before=(), after=()):
        self.services.start(self.name, self._inside(*before, *self.service["command"], *after))

    def run_to_its_end(self):
        self.services.run(self.name, self._inside(*self.service["command"]))

    def execute(self, *command):
        subprocess.run(self._inside(*command), env=self.environment, check=True)

    def is_healthy(self):
        _, check = self.service["healthcheck"]["test"]
        return subprocess.run(check, shell=True, env=self.environment, capture_output=True).returncode == 0

    def processes(self):
        found = set(self.services.processes())
        for process in list(found):
            with suppress(psutil.NoSuchProcess):
                found.update(process.children(recursive=True))
        return found

    def connections(self):
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                found += process.net_connections("tcp")
        return found

    def kill(self):
        """All of its processes at one instant, with SIGKILL."""
        processes = self.processes()
        for act in (psutil.Process.suspend, psutil.Process.kill):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    act(process)
        self.services.stop()

    def _inside(self, *command):
        return ["sh", "-c", 'cd "$0" && exec "$@"', str(self.folder), *map(str, command)]


class Stack(ExitStack):
    def __init__(self, project, folder, **variables):
        super().__init__()
        self.config, self.programs, self.folder = project.config(**variables), project.programs, folder
        self.processes = project.folder / "include/processes"
        self.containers = {}
        with ExitStack() as probes:
            self.ports = {
                port: probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for port in (5432, 6379, 8000, 8080)
            }
        password = project.make_env()["AIRFLOW_ADMIN_PASSWORD"]
        address = f"http://127.0.0.1:{self.ports[8080]}{urlsplit(variables.get('AIRFLOW_URL', '')).path}"
        self.client = AirflowClient(address, "admin", password, self._check)
        self.enter_context(closing(self.client.http))

    def up(self):
        """In the order of `depends_on`."""
        states = {}
        while waiting := [name for name in self.config["services"] if name not in states]:
            for name in waiting:
                needs = self.config["services"][name].get("depends_on", {})
                if set(needs) <= set(states):
                    for need, how in needs.items():
                        if how["condition"] == "service_healthy":
                            self.wait_until_healthy(*states[need])
                    states[name] = self._start(name)
        self.client.log_in()

    def wait_until_healthy(self, *containers):
        for container in containers:
            self.client.wait_until(container.is_healthy, f"{container.name} to be healthy")

    def lose(self, container):
        self.containers.pop(container.name).kill()
        shutil.rmtree(container.folder)

    def _start(self, service):
        replicas = self.config["services"][service].get("deploy", {}).get("replicas", 1)
        started = [Container(self, service, f"{service}-{number + 1}") for number in range(replicas)]
        for container in started:
            self.containers[container.name] = container
            # PostgreSQL is left to clear up its shared memory.
            self.callback(container.services.stop if service == "postgres" else container.kill)
            if service == "postgres":
                self._start_postgres(container)
            elif container.service["restart"] == "no":
                container.run_to_its_end()
            else:
                container.start()
        return started

    def _start_postgres(self, container):
        """As the image's entry point does."""
        data, password = container.folder / "data", container.environment["POSTGRES_PASSWORD"]
        container.environment |= {"PGDATA": str(data), "PGPASSWORD": password}
        (container.folder / "password").write_text(password)
        data.mkdir(mode=0o700)
        founder, server = (account_for(self.programs / name, data) for name in ("initdb", "postgres"))
        founder.take_over(data)
        options = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8"]
        container.execute(*founder.launcher, "initdb", "--no-sync", *options)
        server.take_over(data)
        container.start(server.launcher, ["-c", "unix_socket_directories="])
        self.wait_until_healthy(container)
        address = f"postgresql://postgres@127.0.0.1:{self.ports[5432]}"
        container.execute("psql", "-X", "--set=ON_ERROR_STOP=1", "--file=databases.sql", address)

    def _check(self):
        for container in self.containers.values():
            container.services.check()
