"""The part of Airflow's REST API that the demo and the tests use."""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from caseward.errors import UserError

T = TypeVar("T")
Run = dict[str, Any]
"""As the API describes it: dag_id, dag_run_id, state, run_type, conf and more."""


class RunFailed(UserError):
    """Its message holds the logs of the tasks that failed."""


class AirflowClient:
    def __init__(self, address: str, username: str, password: str, check_alive: Callable[[], None]) -> None:
        self._login = {"username": username, "password": password}
        self._check_alive = check_alive
        # No proxy may see the password.
        self.http = httpx.Client(base_url=address, trust_env=False, timeout=60)

    def log_in(self) -> None:
        token = self.http.post("/auth/token", json=self._login).raise_for_status().json()["access_token"]
        self.http.headers["Authorization"] = f"Bearer {token}"

    def request(self, method: str, path: str, **options: Any) -> Any:
        """The JSON answer of any endpoint under /api/v2."""
        try:
            answer = self.http.request(method, f"/api/v2{path}", **options)
        except httpx.TransportError:
            self._check_alive()
            raise
        if answer.is_error:
            message = f"{method} {path}: {answer.status_code} {answer.text}"
            raise httpx.HTTPStatusError(message, request=answer.request, response=answer)
        return answer.json() if answer.content else None

    def wait_until(self, find: Callable[[], T | None], what: str, timeout: float = 300) -> T:
        """The first true value that `find` returns. Gives up at once if a service dies."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            self._check_alive()
            if found := find():
                return found
            time.sleep(0.5)
        raise UserError(f"Waited {timeout:g} seconds in vain for {what}.")

    def wait_for_dag(self, dag_id: str, timeout: float = 120) -> None:
        def is_parsed() -> bool:
            return any(dag["dag_id"] == dag_id for dag in self._all("/dags", "dags"))

        try:
            self.wait_until(is_parsed, f"the DAG {dag_id}", timeout)
        except UserError as error:
            self._check_alive()
            errors = [f"{file}: {text}" for file, text in self.import_errors().items()]
            raise UserError("\n".join([str(error), *errors])) from None

    def unpause(self, dag_id: str) -> None:
        self.request("PATCH", f"/dags/{dag_id}", json={"is_paused": False})

    def trigger(self, dag_id: str, conf: Mapping[str, Any] | None = None) -> str:
        """Returns the id of the run, which waits for as long as the DAG is paused."""
        body = {"logical_date": None, "conf": dict(conf or {})}
        return self.request("POST", f"/dags/{dag_id}/dagRuns", json=body)["dag_run_id"]

    def wait_for_run(self, dag_id: str, run_id: str, timeout: float = 300) -> Run:
        path = f"/dags/{dag_id}/dagRuns/{quote(run_id, safe='')}"

        def ended() -> Run | None:
            run = self.request("GET", path)
            return run if run["state"] in ("success", "failed") else None

        run = self.wait_until(ended, f"the end of the run {run_id} of {dag_id}", timeout)
        if run["state"] == "failed":
            failed = self._all(f"{path}/taskInstances", "task_instances", state="failed")
            logs = [self._log(path, task) for task in failed]
            raise RunFailed("\n".join([f"The run {run_id} of {dag_id} failed.", *logs]))
        return run

    def runs(self, dag_id: str) -> list[Run]:
        """Oldest first."""
        return self._all(f"/dags/{dag_id}/dagRuns", "dag_runs", order_by="id")

    def import_errors(self) -> dict[str, str]:
        """The message for each file, which is named relative to the DAG folder."""
        errors = self._all("/importErrors", "import_errors")
        return {error["filename"]: error["stack_trace"] for error in errors}

    def _all(self, path: str, key: str, **filters: str) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = []
        while True:
            page = self.request("GET", path, params={"offset": len(items), **filters})
            items += page[key]
            if not page[key] or len(items) >= page["total_entries"]:
                return items

    def _log(self, run_path: str, task: Mapping[str, Any]) -> str:
        path = f"{run_path}/taskInstances/{task['task_id']}/logs/{task['try_number']}"
        lines = [f"Log of the task {task['task_id']}:"]
        for entry in self.request("GET", path, params={"map_index": task["map_index"]})["content"]:
            lines.append(entry["event"])
            for error in reversed(entry.get("error_detail") or []):
                lines += [f"  {at['filename']}:{at['lineno']} in {at['name']}" for at in error["frames"]]
                lines.append(f"{error['exc_type']}: {error['exc_value']}")
        return "\n".join(lines)
