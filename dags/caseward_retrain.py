"""An Airflow DAG for each process: train a challenger, judge it, and put it live."""

from typing import Any, get_args

from airflow.sdk import Param, dag, get_current_context, task

from caseward.apps.airflow.tasks import (
    dag_settings,
    may_predict,
    mlflow_task,
    predicting_store,
    retrain_queue,
    retraining_due,
    skip,
    slack_settings,
    sound_processes,
    task_store,
)
from caseward.errors import UserError
from caseward.process import Process
from caseward.process.settings import nearest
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
    "target": Param(None, type=["null", "string"], description="Empty means all of them."),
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


def do_stage(process: Process, name: str, due: dict[str, int]) -> dict[str, str | None]:
    """For each target's retraining. Returns the result of those that have ended."""
    from caseward.apps.airflow import reports
    from caseward.retraining import stages

    with predicting_store(process) if name == "deploy" else task_store() as store:
        stage = getattr(stages, name)
        results = {
            each: stage(store, process.with_target(each), due[each]).result
            for each in due
            if each in process.targets
        }
        reports.staged(store, process, due)
        return results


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
        @task(multiple_outputs=False)
        def select() -> dict[str, Any]:
            """Chooses the training cases by the strategy, among cohorts whose outcomes are known.

            It is skipped when another run has done the retraining. A bad value in the form fails it.
            """
            from caseward.engine.decision import pending, request_by_hand

            context = get_current_context()
            run, form = context["dag_run"], {name: context["params"][name] for name in FORM}
            with task_store() as store:
                if (named := form.pop("target")) and named not in process.targets:
                    raise UserError(f"there is no target '{named}'; {nearest(named, process.targets)}")
                if run.run_type == "asset_triggered":
                    due = pending(store, process)
                else:
                    asker = run.run_id, run.triggering_user_name or "Airflow"
                    targets = map(process.with_target, [named] if named else process.targets)
                    due = {each.target: request_by_hand(store, each, *asker, **form) for each in targets}
            if not due:
                skip(process.name, "another run has done the retraining", "/models")
            do_stage(process, "select", due)
            return due

        @task(multiple_outputs=False)
        def train(due: Any) -> dict[str, Any]:
            """Fits the challenger, without the latest cohort.

            If it runs out of memory, lower `update.max_cases` or the window.
            """
            do_stage(process, "train", due)
            return due

        @task(multiple_outputs=False)
        def evaluate(due: Any) -> dict[str, Any]:
            """Compares the challenger with the live model on the latest cohort, and registers it.

            A challenger that loses does not fail it.
            """
            do_stage(process, "evaluate", due)
            return due

        @task(multiple_outputs=False, outlets=[may_predict(process)])
        def deploy(due: Any) -> dict[str, Any]:
            """Fits again with the latest cohort, puts the version live, and scores the open cases.

            It is one transaction: after a failure the old model is still live.
            """
            return do_stage(process, "deploy", due)

        @task
        def send_alerts() -> int:
            """Tells Slack the result. An outage does not fail it: the alert waits for the next run."""
            from caseward.alerts.sending import send_alerts
            from caseward.apps.airflow import reports

            with task_store() as store:
                return reports.sent(process, send_alerts(store, process, *slack_settings()))

        deployed = deploy(evaluate(train(select())))
        deployed >> send_alerts()
        if process.mlflow:
            deployed >> mlflow_task(process)

    retrain()


for process in sound_processes():
    retrain_dag(process)
