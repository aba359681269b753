"""An Airflow DAG for each process: train a challenger, judge it, and put it live."""

from typing import Any, get_args

from airflow.sdk import Param, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowSkipException

from caseward.orchestration import (
    dag_settings,
    retrain_queue,
    retraining_due,
    slack_settings,
    sound_processes,
    task_store,
)
from caseward.process import Process
from caseward.process.update import StrategyName

RUNBOOK = """
### Retraining `{name}`

The daily DAG starts this one when a trigger fires. To retrain by hand, trigger it; the form offers
another strategy or window for this once. It learns from the cases as of the last daily run.

A green run need not mean a new live model: `deploy` returns what happened, and
`caseward models {name}` lists each version with the gate's verdict.

**If it is red**, the live model keeps serving. Mend the cause and clear the failed task, or leave
it to the next daily run, which takes the retraining up where it stopped.
`caseward rollback {name}` undoes a deployment.
"""
FORM = {
    "strategy": Param(
        None,
        type=["null", "string"],
        enum=[None, *get_args(StrategyName)],
        description="Empty means as configured.",
    ),
    "window": Param(
        None, type=["null", "string", "integer"], description="A number of cases, or a span such as 180d."
    ),
}


def retrain_dag(process: Process) -> None:
    # It runs only when asked, so pausing it at first would just swallow the first trigger.
    @dag(
        **dag_settings(process, "retrain", retrain_queue(process)),
        schedule=[retraining_due(process)],
        is_paused_upon_creation=False,
        doc_md=RUNBOOK.format(name=process.name),
        params=FORM,
    )
    def retrain() -> None:
        @task
        def select() -> int:
            """Chooses the training cases by the strategy, among cohorts whose outcomes are known.

            It is skipped when another run has done the retraining. A bad value in the form fails it.
            """
            from caseward.steps import retraining

            context = get_current_context()
            run, form = context["dag_run"], {name: context["params"][name] for name in FORM}
            with task_store() as store:
                if run.run_type == "asset_triggered":
                    number = retraining.pending(store, process)
                else:
                    user = run.triggering_user_name or "Airflow"
                    number = retraining.request_by_hand(store, process, run.run_id, user, **form)
                if number is None:
                    raise AirflowSkipException("The retraining has been done already.")
                return retraining.select(store, process, number).id

        @task
        def train(number: Any) -> int:
            """Fits the challenger, without the latest cohort.

            If it runs out of memory, lower `update.max_cases` or the window.
            """
            from caseward.steps import retraining

            with task_store() as store:
                return retraining.train(store, process, number).id

        @task
        def evaluate(number: Any) -> int:
            """Compares the challenger with the live model on the latest cohort, and registers it.

            A challenger that loses does not fail it.
            """
            from caseward.steps import retraining

            with task_store() as store:
                return retraining.evaluate(store, process, number).id

        @task
        def deploy(number: Any) -> str | None:
            """Fits again with the latest cohort, puts the version live, and scores the open cases.

            It is one transaction: after a failure the old model is still live.
            """
            from caseward.steps import retraining

            with task_store() as store:
                return retraining.deploy(store, process, number).result

        @task
        def send_alerts() -> int:
            """Tells Slack the result. An outage does not fail it: the alert waits for the next run."""
            from caseward.steps.alerts import send_alerts

            with task_store() as store:
                return send_alerts(store, process, *slack_settings())

        deploy(evaluate(train(select()))) >> send_alerts()

    retrain()


for process in sound_processes():
    retrain_dag(process)
