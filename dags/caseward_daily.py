"""An Airflow DAG for each process: take in the day's events, predict, and watch the model."""

from typing import Any

from airflow.sdk import Param, dag, get_current_context, task

from caseward.apps.airflow.tasks import (
    dag_settings,
    may_predict,
    mlflow_task,
    predicting_store,
    response_due,
    retraining_due,
    run_time,
    schedule_timezone,
    skip,
    slack_settings,
    sound_processes,
    source_connection,
    task_store,
    tell,
)
from caseward.process import Process

RUNBOOK = """
### The daily run of `{name}`

It stores new events, predicts how each open case will end, and asks for a retraining when a
trigger fires. On drift it ranks the scenarios first. `start_retraining` and `start_response` are
skipped on most days.

**If it is red**, the live model and the last predictions are still there, but are growing old.
Open the failed task: its own documentation says what to do. Each task is one transaction, so it is
always safe to clear one or to trigger the DAG. One run makes up for any that were missed.

`caseward status {name}` shows the state, and why it did or did not retrain.
"""
AS_OF = Param(None, type=["null", "string"], format="date-time", description="Empty means now.")


def daily_dag(process: Process) -> None:
    @dag(
        **dag_settings(process, "daily"),
        schedule=process.schedule,
        doc_md=RUNBOOK.format(name=process.name),
        params={"as_of": AS_OF},
    )
    def daily() -> None:
        @task
        def ingest_and_validate() -> dict[str, Any]:
            """Reads new files or rows, checks their form and the process's `expectations`, and stores them.

            Bad rows and bad files do not fail it: see `caseward quarantine` and `caseward batches`.
            A failure means that the source or the database could not be reached.
            """
            from caseward.apps.airflow import reports
            from caseward.events.sources import ingest

            with task_store() as store:
                taken = ingest(store, process, run_time(get_current_context()), source_connection)
            return reports.ingested(process, taken)

        @task
        def update_cases() -> int:
            """Brings cases and outcomes up to the run's time. Returns the number of new events.

            If it fails, look at the database: it needs nothing else.
            """
            from caseward.apps.airflow import reports
            from caseward.engine.schedule import note_timezone
            from caseward.feed.clock import update_cases

            with task_store() as store:
                note_timezone(store, process, schedule_timezone(context := get_current_context()))
                return reports.updated(store, process, update_cases(store, process, run_time(context)))

        @task(multiple_outputs=False, outlets=[may_predict(process)])
        def score_open_cases() -> dict[str, int]:
            """Appends a prediction for each open case. Returns their number for each target that has a model.

            If the live model cannot be loaded, it falls back on an earlier one and asks for a retraining.
            """
            from caseward.apps.airflow import reports
            from caseward.engine.day import score_open_cases

            with predicting_store(process) as store:
                return reports.scored(store, process, score_open_cases(store, process))

        @task(multiple_outputs=False)
        def check_triggers() -> dict[str, list[str]]:
            """Stores each trigger's verdict. Returns the names of those that fired.

            While it fails, predictions go on but nothing notices a stale model.
            """
            from caseward.apps.airflow import reports
            from caseward.monitoring.checks import check_triggers

            with task_store() as store:
                return reports.checked(store, process, check_triggers(store, process))

        @task(multiple_outputs=False, outlets=[may_predict(process)])
        def identify_scenarios() -> dict[str, Any]:
            """On drift, ranks the scenarios and proposes the response. It also ends a fallback that is over.

            A scenario that cannot be judged does not fail it: the alert and this log name it.
            While it fails, nothing is retrained and the drift's alert is not sent.
            """
            from caseward.apps.airflow import reports
            from caseward.scenarios.responses.identification import identify_scenarios

            with predicting_store(process) as store:
                found = {each.target: identify_scenarios(store, each) for each in process.each_target()}
                return reports.identified(store, process, found)

        @task(outlets=[response_due(process)])
        def start_response(identified: Any) -> None:
            """Starts the respond DAG through its asset. If that DAG does not start, unpause it."""
            if not any(each["response_due"] for each in identified.values()):
                skip(process.name, "no response is due")
            tell(process.name, "a response is due, so the respond DAG is started")

        @task(multiple_outputs=False, outlets=[may_predict(process)])
        def decide() -> dict[str, int]:
            """Asks for a retraining if a trigger fired and nothing stands in the way.

            `caseward status` shows the decision in words.
            """
            from caseward.apps.airflow import reports
            from caseward.engine.decision import decide

            with predicting_store(process) as store:
                return reports.decided(store, process, decide(store, process))

        @task(outlets=[retraining_due(process)])
        def start_retraining(retraining: Any) -> None:
            """Starts the retrain DAG through its asset. If that DAG does not start, unpause it."""
            if not retraining:
                skip(process.name, "no retraining is due")
            tell(process.name, "a retraining is due, so the retrain DAG is started", "/models")

        @task
        def send_alerts() -> int:
            """Sends the stored alerts to Slack. An outage does not fail it: they wait for the next run.

            If alerts do not arrive, `caseward status` names the webhook at fault.
            """
            from caseward.alerts.sending import send_alerts
            from caseward.apps.airflow import reports

            with task_store() as store:
                return reports.sent(process, send_alerts(store, process, *slack_settings()))

        @task
        def prune() -> dict[str, int]:
            """Deletes what `retention` no longer keeps. While it fails, the database only grows."""
            from caseward.apps.airflow import reports
            from caseward.engine.retention import prune

            with task_store() as store:
                return reports.pruned(process, prune(store, process))

        identified, decision = identify_scenarios(), decide()
        ingest_and_validate() >> update_cases() >> score_open_cases() >> check_triggers() >> identified
        identified >> decision >> send_alerts()
        decision >> start_response(identified)
        start_retraining(decision)
        if process.retention.predictions or process.retention.versions:
            decision >> prune()
        if process.mlflow:
            decision >> mlflow_task(process)

    daily()


for process in sound_processes():
    daily_dag(process)
