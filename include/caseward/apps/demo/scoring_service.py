"""The scoring service beside the demo's Airflow, and a request to try."""

import secrets
import shlex
import socket
import sys
from collections.abc import Iterable
from urllib.parse import quote

import httpx

from caseward import environment
from caseward.apps.demo.airflow_settings import HOST
from caseward.apps.demo.local_airflow import LocalAirflow
from caseward.db.connection import Store
from caseward.engine.at_risk import Search, find_cases
from caseward.process import Process

USUAL_PORT = 8000


class ScoringService:
    def __init__(self) -> None:
        self.token = environment.api_token() or secrets.token_hex(16)
        self.address = ""

    def start(self, airflow: LocalAirflow) -> None:
        """It stops with Airflow, whose environment must hold the token."""
        port = _free_port()
        self.address = f"http://{HOST}:{port}"
        airflow.services.start(
            "service", [sys.executable, "-P", "-m", "caseward", "serve", "--port", str(port)]
        )

    def is_up(self) -> bool:
        try:
            return httpx.get(f"{self.address}/health", trust_env=False).is_success
        except httpx.HTTPError:
            return False

    def curl(self, store: Store, processes: Iterable[Process]) -> str:
        """For a case at risk, if there is one. A token of the user's own is not printed."""
        header = f'"Authorization: Bearer {"$CASEWARD_API_TOKEN" if environment.api_token() else self.token}"'
        for process in processes:
            with store.reading(process.name, process.target) as tx:
                for row in find_cases(tx, process, Search(), 1):
                    url = f"{self.address}/v1/processes/{process.name}/cases/{quote(row['case'], safe='')}"
                    return f"curl -H {header} {shlex.quote(url)}"
        return f"curl {self.address}/openapi.json"


def _free_port() -> int:
    try:
        probe = socket.create_server((HOST, USUAL_PORT))
    except OSError:
        probe = socket.create_server((HOST, 0))
    with probe:
        return probe.getsockname()[1]
