"""Each version as a run in MLflow. The store stays the registry, so a tracking server may be down."""

import os
from functools import partial
from typing import Any

from caseward.db.connection import Store
from caseward.errors import Unreachable, UserError
from caseward.models import registry
from caseward.models.registry import LINES, VERSIONS, Version
from caseward.process import Process

# MLflow's own defaults would hold a run up for minutes, and report its use.
DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def log_versions(store: Store, process: Process) -> int:
    """Logs those that MLflow lacks, and marks the live ones. Returns how many it logged."""
    if process.mlflow is None:
        return 0
    if not os.environ.get("MLFLOW_TRACKING_URI"):
        raise UserError(f"{process.name}: mlflow: set MLFLOW_TRACKING_URI to the tracking server")
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    try:
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException
    except ImportError:
        raise UserError(f"{process.name}: mlflow: install the extra, caseward[mlflow]") from None
    try:
        client, name = MlflowClient(), process.mlflow.experiment or f"caseward/{process.name}"
        found = client.get_experiment_by_name(name)
        experiment = found.experiment_id if found else client.create_experiment(name)
        return sum(map(partial(_log_target, client, experiment, store), process.each_target()))
    except MlflowException as error:
        # Its message may quote the address with its password.
        raise Unreachable(f"MLflow failed ({error.error_code}); the next run logs what is missing") from None


def _log_target(client: Any, experiment: str, store: Store, process: Process) -> int:
    own = {"caseward.process": process.name, "caseward.target": process.target}
    query = " AND ".join(
        ["status = 'FINISHED'", *(f"tags.`{key}` = '{value}'" for key, value in own.items())]
    )
    runs: dict[str, Any] = {}
    token = None
    while page := client.search_runs([experiment], query, page_token=token):
        runs |= {run.data.tags["caseward.version"]: run for run in page}
        if not (token := page.token):
            break
    with store.reading(process.name, process.target) as tx:
        live = registry.live_deployment(tx)
        names = {each.version: f"{each.version} as of {each.as_of.isoformat()}" for each in tx.find(LINES)}
        # A rewind frees a number, so the time is part of the name.
        new = tx.find(VERSIONS, version=[number for number, name in names.items() if name not in runs])
    for version in reversed(new):
        tags = own | {"caseward.version": names[version.version]}
        runs[names[version.version]] = _log_version(client, experiment, process, version, tags)
    for name, run in runs.items():
        is_live = str(bool(live and names[live.version] == name)).lower()
        if run.data.tags.get("caseward.live") != is_live:
            client.set_tag(run.info.run_id, "caseward.live", is_live)
    return len(new)


def _log_version(
    client: Any, experiment: str, process: Process, version: Version, tags: dict[str, str]
) -> Any:
    from mlflow.entities import Metric, Param

    at = int(version.as_of.timestamp() * 1000)
    tags = tags | {"caseward.verdict": version.verdict, "mlflow.note.content": version.verdict_reason}
    run = client.create_run(experiment, at, tags, f"{process.title} version {version.version}")
    parameters = {"reason": version.reason, "cases": version.cases, "members": len(version.members)}
    for block in ("predict", "features", "model", "update"):
        parameters |= {f"{block}.{key}": value for key, value in version.settings[block].items()}
    scores = version.scores | {f"live_{name}": score for name, score in version.live_scores.items()}
    client.log_batch(
        run.info.run_id,
        [Metric(name, score, at, 0) for name, score in scores.items() if score is not None],
        [Param(name, str(value)[:500]) for name, value in parameters.items()],
    )
    client.set_terminated(run.info.run_id, end_time=at)
    return run
