"""What the DAG files need from Airflow's side. Parsing imports this, so it stays light."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn
from zoneinfo import available_timezones

from airflow.sdk import Asset, AssetAlias, Context, get_current_context, task
from airflow.sdk.configuration import conf
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from caseward import environment
from caseward.alerts.webhooks import DefaultWebhook, endpoint_in
from caseward.apps.airflow import secrets as airflow_secrets
from caseward.errors import Unreachable, UserError
from caseward.process import Process, load_folder
from caseward.user_code import UserCodeError

if TYPE_CHECKING:
    from caseward.db.connection import Store

log = logging.getLogger(__name__)


def sound_processes() -> list[Process]:
    return list(load_folder(environment.processes_folder())[0].values())


def retraining_due(process: Process) -> Asset:
    return Asset(f"caseward_{process.name}_retraining_due", group="caseward")


def response_due(process: Process) -> Asset:
    return Asset(f"caseward_{process.name}_response_due", group="caseward")


def may_predict(process: Process) -> AssetAlias:
    """The outlet of a task that uses `predicting_store`. A plain asset would be updated on every success."""
    return AssetAlias(f"caseward_{process.name}_may_predict", group="caseward")


def retrain_queue(process: Process) -> str | None:
    return next(
        filter(None, (each.update.queue for each in process.each_target())), environment.retrain_queue()
    )


def dag_settings(process: Process, kind: str, queue: str | None = None) -> dict[str, Any]:
    return {
        "dag_id": f"caseward_{process.name}_{kind}",
        "tags": {"caseward", process.name},
        # One run makes up for any number of missed ones, because the store keeps the cursor.
        "catchup": False,
        "max_active_runs": 1,
        "default_args": {
            "owner": "caseward",
            # A task says what it did in a sentence.
            "show_return_value_in_logs": False,
            "retries": 2,
            "retry_delay": timedelta(minutes=1),
            "on_failure_callback": partial(report_failure, process),
            **({"queue": queue} if queue else {}),
        },
    }


def open_store() -> "Store":
    from caseward.db.ownership import GuardedStore

    return GuardedStore(database_url(), in_airflow=True)


@contextmanager
def task_store() -> Iterator["Store"]:
    """The store, for one task. A user's mistake fails the task at once, as a retry cannot mend it."""
    try:
        with open_store() as store:
            _hand_in_unsent(store)
            yield store
    except Unreachable:
        raise
    except UserCodeError as error:  # The log gets the team's traceback, and Slack only where it happened.
        raise AirflowFailException(error.discreet) from error
    except UserError as error:
        raise AirflowFailException(str(error)) from None


@contextmanager
def predicting_store(process: Process) -> Iterator["Store"]:
    """As `task_store`. If the task stores predictions, the asset `caseward_<name>_predictions` is updated."""
    from caseward.models.predictions import SCORINGS

    def latest_scorings() -> dict[str, Any]:
        with store.reading(process.name) as tx:
            return {name: tx.on(name).first(SCORINGS) for name in process.targets}

    with task_store() as store:
        before = latest_scorings()
        yield store
        new = {name: each for name, each in latest_scorings().items() if each != before[name]}
    if new:
        extra: dict[str, Any] = {
            "as_of": max(each.as_of for each in new.values()).isoformat(),
            "models": {name: each.version for name, each in new.items()},
        }
        asset = Asset(f"caseward_{process.name}_predictions")
        get_current_context()["outlet_events"][may_predict(process)].add(asset, extra)


def mlflow_task(process: Process) -> Any:
    @task
    def log_to_mlflow() -> int:
        """Logs the versions that MLflow lacks. While it fails, all else goes on, and it catches up later."""
        from caseward.apps.airflow import reports
        from caseward.engine.tracking import log_versions

        with task_store() as store:
            return reports.tracked(process, log_versions(store, process))

    return log_to_mlflow()


def run_time(context: Context) -> datetime:
    """The `as_of` parameter, else the logical date of a run by hand, else when the run was due."""
    run = context["dag_run"]
    if given := context["params"].get("as_of"):
        time = datetime.fromisoformat(given)
    else:
        time = (run.run_type == "manual" and run.logical_date) or run.run_after
    time = datetime.fromtimestamp((time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp(), UTC)
    if time > datetime.now(UTC) + timedelta(days=1):
        raise UserError(f"{time:%Y-%m-%d} is in the future, and a process's clock never goes back")
    return time


def schedule_timezone(context: Context) -> str:
    """The zone in which the scheduler reads this DAG's cron expression: `[core] default_timezone`."""
    name = context["dag"].timezone.name
    return name if name in available_timezones() else "UTC"


def database_url() -> str | None:
    """None leaves the choice to the environment."""
    from psycopg2.extensions import make_dsn

    from caseward.db.airflow_connection import AirflowConnection

    if given := airflow_secrets.connection("caseward_db"):
        url = AirflowConnection.parse("caseward_db", given).for_libpq()
        parts: dict[str, Any] = {
            **url.translate_connect_args(username="user", database="dbname"),
            **url.query,
        }
        return make_dsn(**parts)
    # Each worker would start an embedded database of its own, and lose it with its disk.
    if not environment.database_url() and not _is_one_machine():
        raise airflow_secrets.missing(
            "this Airflow's workers need a shared database; "
            "add the connection caseward_db, or set CASEWARD_DATABASE_URL"
        )
    return None


def source_connection(name: str) -> str:
    if not (given := airflow_secrets.connection(name)):
        raise airflow_secrets.missing(f"source.sql.connection: there is no connection '{name}'; add it")
    return given


def slack_settings() -> tuple[DefaultWebhook, environment.Connections, str | None]:
    """The default webhook, the way to find the others, and the address that links begin with."""
    default: DefaultWebhook
    try:
        default = endpoint_in(airflow_secrets.connection("caseward_slack")) or environment.slack_webhook_url()
    except Unreachable as error:
        default = environment.slack_webhook_url() or error
    return default, airflow_secrets.connection, base_url()


def base_url() -> str | None:
    return environment.base_url() or conf.get("api", "base_url", fallback=None)


def page_address(title: str, page: str = "") -> str:
    """Of a process's page, under Airflow's own path. Without a base URL, from the root of the host."""
    return f"{(base_url() or '').rstrip('/')}/caseward/{title}{page}"


def tell(title: str, sentence: str, page: str = "") -> None:
    """Writes in the task's log what it did, on one line, with the page that shows more."""
    log.info("%s: %s. See %s", title, " ".join(sentence.split()).rstrip("."), page_address(title, page))


def skip(title: str, reason: str, page: str = "") -> NoReturn:
    tell(title, f"this task is skipped, as {reason}", page)
    raise AirflowSkipException


def report_failure(process: Process, context: Context) -> None:
    from caseward.alerts import unsent
    from caseward.alerts.sending import failed_task, raise_and_send

    failed = context["ti"]
    problem = str(context.get("exception") or "Its process was lost or stopped.")
    alert = failed_task(
        failed.dag_id, failed.task_id, failed.run_id, failed.try_number, problem, datetime.now(UTC)
    )
    if left := raise_and_send(database_url, process, alert, *slack_settings()):
        unsent.keep(airflow_secrets.folder(), process.name, left)


def _hand_in_unsent(store: "Store") -> None:
    from caseward.alerts import unsent
    from caseward.alerts.outbox import raise_alert

    for process_name, alert in unsent.take(airflow_secrets.folder()):
        with store.beside(process_name) as tx:
            raise_alert(tx, alert)


def _is_one_machine() -> bool:
    # A KubernetesExecutor's pod says LocalExecutor too.
    return conf.get("core", "executor") == "LocalExecutor" and "AIRFLOW_IS_K8S_EXECUTOR_POD" not in os.environ
