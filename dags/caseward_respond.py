"""An Airflow DAG for each process: ask for approval, and carry out a scenario's response."""

import re
from datetime import UTC, datetime
from inspect import getdoc
from typing import Any, cast
from urllib.parse import urlsplit

from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import Context, dag, task

from caseward.apps.airflow.tasks import (
    dag_settings,
    may_predict,
    page_address,
    predicting_store,
    response_due,
    retraining_due,
    skip,
    slack_settings,
    sound_processes,
    task_store,
    tell,
)
from caseward.process import Process

RUNBOOK = """
### Responding to a scenario of `{name}`

The daily DAG starts this one when it has identified a scenario whose response is to retrain, to
reactivate a version, or to fall back on a simpler model. In the mode `ask` the run waits under
**Required Actions**. A rejection or a time-out changes no model, and the run ends green.

A green run need not mean that the response ran: `carry_out` returns what happened.
`caseward responses list {name}` shows each response with its evidence and who approved it, and
`caseward responses undo {name}` takes one back.

**If it is red**, the live model keeps serving. Mend the cause and clear the failed task, or trigger
the DAG: it takes up whatever response is waiting. A response never runs twice.
"""


class ResponseApproval(ApprovalOperator):
    """Asks a person to approve the waiting response, and records who answered. Skipped if none waits.

    It holds no worker while it waits. The scheduler ends the wait at the scenario's `timeout`.
    An answer to a response that has been settled in the meantime changes nothing.
    """

    def __init__(self, *, process: Process, **settings: Any) -> None:
        super().__init__(subject="Respond to a scenario?", defaults=self.REJECT, **settings)
        self.process = process

    def execute(self, context: Context) -> None:
        from caseward.scenarios.responses import approval

        with task_store() as store:
            asked = approval.ask(store, self.process, context["run_id"])
        if asked is None:
            skip(self.process.name, "no response awaits approval")
        target, response = asked
        described = [each.description for each in target.described if each.name == response.scenario]
        texts = [*described, response.evidence, "It is checked again before it runs, and can be undone."]
        texts.append(
            f"Without an answer, it expires on {datetime.now(UTC) + response.timeout:%Y-%m-%d %H:%M} UTC."
        )
        incident = f"/incidents/{response.incident_id}"
        page = urlsplit(page_address(target.title, incident)).path
        tell(target.title, f"the response to {response.scenario} needs approval: {response.plan}", incident)
        self.subject = f"{target.title}, {response.scenario}: {response.plan}?"
        self.body = "\n\n".join([*map(as_markdown, texts), f"[The incident and its evidence]({page})"])
        self.response_timeout = response.timeout
        super().execute(context)

    def execute_complete(self, context: Context, event: dict[str, Any]) -> Any:
        from caseward.scenarios.responses import approval

        with task_store() as store:
            target, number = approval.asked_in(store, self.process, context["run_id"])
            if user := event.get("responded_by_user"):
                approved = event["chosen_options"] == [self.APPROVE]
                response = approval.answer(
                    store, target, number, approved, user["name"], event["responded_at"]
                )
            else:
                response = approval.time_out(store, target, number)
        outcome = response.result or f"approved by {response.answered_by}"
        tell(
            target.title,
            f"the response to {response.scenario}: {outcome}",
            f"/incidents/{response.incident_id}",
        )
        return super().execute_complete(context, event)


class ResponseDagRun(TriggerDagRunOperator):
    """Starts the scenario's own DAG. If it fails, see that this DAG exists, and clear it."""

    def execute(self, context: Context) -> None:
        facts = cast("dict[str, Any]", self.conf)
        sentence = f"the DAG {self.trigger_dag_id} is started, as the response to {facts['scenario']}"
        tell(f"{facts['process']}.{facts['target']}", sentence, f"/incidents/{facts['incident']}")
        super().execute(context)


def as_markdown(text: str) -> str:
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def respond_dag(process: Process) -> None:
    # An approval that nobody answers must not keep the next one from being asked.
    settings = dag_settings(process, "respond")
    settings["max_active_runs"] = 16

    @dag(
        **settings,
        schedule=[response_due(process)],
        is_paused_upon_creation=False,
        doc_md=RUNBOOK.format(name=process.name),
    )
    def respond() -> None:
        @task(trigger_rule="none_failed", multiple_outputs=False, outlets=[may_predict(process)])
        def carry_out() -> dict[str, Any]:
            """Checks the approved response again, and runs it. A pin, or new evidence, stops it.

            A retraining waits here until enough cases of the event have their outcome; the daily DAG
            then starts this one again. It is one transaction: after a failure the old model is still live.
            """
            from caseward.apps.airflow import reports
            from caseward.scenarios.responses import actions
            from caseward.scenarios.responses.handing_over import dag_to_start, facts_of

            done = {}
            with predicting_store(process) as store:
                for target in process.each_target():
                    each = actions.carry_out(store, target, in_airflow=True)
                    reports.responded(target, each)
                    if each:
                        shown = {
                            name: getattr(each, name) for name in ("id", "state", "result", "retraining_id")
                        }
                        done[target.target] = shown | {
                            "dag": dag_to_start(target, each),
                            "conf": facts_of(target, each),
                        }
            return done

        @task
        def dags_to_start(response: Any) -> list[dict[str, Any]]:
            """Lists the runs that the responses ask for. A run's id is its response's, so it starts once."""
            runs = [
                {
                    "trigger_dag_id": each["dag"],
                    "trigger_run_id": f"caseward_response_{each['id']}",
                    "conf": each["conf"],
                }
                for each in response.values()
                if each["dag"]
            ]
            names = ", ".join(run["trigger_dag_id"] for run in runs)
            tell(process.name, f"the responses that were carried out ask to start {names or 'no DAG'}")
            return runs

        @task(outlets=[retraining_due(process)])
        def start_retraining(response: Any) -> None:
            """Starts the retrain DAG through its asset. If that DAG does not start, unpause it."""
            if not any(each["retraining_id"] for each in response.values()):
                skip(process.name, "the response asks for no retraining now")
            tell(process.name, "the response retrains, so the retrain DAG is started", "/models")

        @task(trigger_rule="none_failed")
        def send_alerts() -> int:
            """Tells Slack what became of the response. An outage does not fail it: the alert waits."""
            from caseward.alerts.sending import send_alerts
            from caseward.apps.airflow import reports

            with task_store() as store:
                return reports.sent(process, send_alerts(store, process, *slack_settings()))

        response = carry_out()
        runbook = getdoc(ResponseApproval)
        ResponseApproval(process=process, task_id="ask_for_approval", doc_md=runbook) >> response
        start_retraining(response)
        response >> send_alerts()
        scenarios = [scenario for target in process.each_target() for scenario in target.described]
        if any(each.response and each.response.dag for each in scenarios):
            ResponseDagRun.partial(
                task_id="start_dag",
                skip_when_already_exists=True,
                doc_md=getdoc(ResponseDagRun),
            ).expand_kwargs(dags_to_start(response))

    respond()


for process in sound_processes():
    respond_dag(process)
