"""Commands by which whoever is on call answers an identified scenario."""

import getpass
from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from caseward.apps.cli.common import open_store, reading, target_named, tell_slack
from caseward.apps.cli.options import JsonOption, ProcessArgument, TargetOption
from caseward.apps.cli.output import print_facts, print_json, show, shown
from caseward.errors import UserError

if TYPE_CHECKING:
    from caseward.db.connection import Store
    from caseward.process import Process
    from caseward.scenarios.responses.store import Response

app = typer.Typer(help="Approve, reject or undo the response to a scenario.", no_args_is_help=True)
Number = Annotated[
    int | None, typer.Argument(metavar="[NUMBER]", help="Its id in `responses list`. Without it, the latest.")
]
Name = Annotated[str, typer.Argument(metavar="SCENARIO", help="The scenario's name.")]
IncidentOption = Annotated[int | None, typer.Option(metavar="NUMBER", help="Without it, the latest drift.")]
IN_A_LINE = ("id", "as_of", "scenario", "plan", "state", "answered_by", "result")


@app.command("list")
def list_responses(process: ProcessArgument, target: TargetOption = None, json: JsonOption = False) -> None:
    """Every response, the latest first. --json adds the evidence."""
    from caseward.scenarios.responses.store import find_responses

    with reading(target_named(process, target)) as tx:
        show([_facts(each) for each in find_responses(tx)], json, *IN_A_LINE)


@app.command()
def approve(
    process: ProcessArgument, number: Number = None, target: TargetOption = None, json: JsonOption = False
) -> None:
    """Approve a waiting response, and run it if it still makes sense."""
    from caseward.engine.day import retrain
    from caseward.scenarios.responses.actions import carry_out
    from caseward.scenarios.responses.approval import answer

    settings = target_named(process, target)
    with open_store() as store:
        response = _pending(store, settings, number)
        answer(store, settings, response.id, True, getpass.getuser(), datetime.now(UTC))
        if (done := carry_out(store, settings)) and done.retraining_id:
            retrain(store, settings, done.retraining_id)
        _report(store, settings, response.id, json)


@app.command()
def reject(
    process: ProcessArgument, number: Number = None, target: TargetOption = None, json: JsonOption = False
) -> None:
    """Refuse a response that has not yet run."""
    from caseward.scenarios.responses.approval import answer

    settings = target_named(process, target)
    with open_store() as store:
        response = _pending(store, settings, number)
        answer(store, settings, response.id, False, getpass.getuser(), datetime.now(UTC))
        _report(store, settings, response.id, json)


@app.command()
def undo(
    process: ProcessArgument, number: Number = None, target: TargetOption = None, json: JsonOption = False
) -> None:
    """Take a response back: the version that it replaced is live again."""
    from caseward.scenarios.responses.undoing import undo

    settings = target_named(process, target)
    with open_store() as store:
        response = _find(store, settings, number)
        undo(store, settings, response.id, getpass.getuser(), datetime.now(UTC))
        _report(store, settings, response.id, json)


def confirm_scenario(
    process: ProcessArgument,
    scenario: Name,
    incident: IncidentOption = None,
    target: TargetOption = None,
    json: JsonOption = False,
) -> None:
    """Record that a drift was this scenario, and show how its estimates would change."""
    from caseward.scenarios.responses import verdicts

    settings = target_named(process, target)
    with open_store() as store:
        verdict = verdicts.confirm(store, settings, scenario, getpass.getuser(), datetime.now(UTC), incident)
    if json:
        print_json(asdict(verdict))
        return
    print(f"{shown(verdict.scenario)} is confirmed for incident {verdict.incident_id}.")
    if verdict.version:
        print(f"Version {verdict.version} is tied to it, for `reactivate` to find.")
    if verdict.revised:
        print("Its estimates would change:", *(f"  {shown(change)}" for change in verdict.changes), sep="\n")
        print(f"To accept that, put this in its place in the scenario file:\n\n{verdict.revised}")


def reject_scenario(
    process: ProcessArgument,
    scenario: Name,
    incident: IncidentOption = None,
    target: TargetOption = None,
    json: JsonOption = False,
) -> None:
    """Record that a drift was not this scenario. A response that has not yet run is dropped."""
    from caseward.scenarios.responses import verdicts

    settings = target_named(process, target)
    with open_store() as store:
        verdict = verdicts.reject(store, settings, scenario, getpass.getuser(), datetime.now(UTC), incident)
        tell_slack(store, settings)
    if json:
        print_json(asdict(verdict))
    else:
        print(f"{shown(verdict.scenario)} is rejected for incident {verdict.incident_id}.")
        print("It no longer keeps the drift from starting a retraining.")
        print("A response that has run stays in effect until `caseward responses undo`.")


def withdraw_verdict(
    process: ProcessArgument,
    scenario: Name,
    incident: IncidentOption = None,
    target: TargetOption = None,
    json: JsonOption = False,
) -> None:
    """Take back the confirmation or the rejection of a scenario."""
    from caseward.scenarios.responses import verdicts

    settings = target_named(process, target)
    with open_store() as store:
        verdict = verdicts.withdraw(store, settings, scenario, getpass.getuser(), datetime.now(UTC), incident)
    (print_json if json else print_facts)({"withdrawn": verdict.scenario, "incident": verdict.incident_id})


def _find(store: "Store", process: "Process", number: int | None) -> "Response":
    from caseward.scenarios.responses.approval import get_response
    from caseward.scenarios.responses.store import find_responses

    with store.reading(process.name, process.target) as tx:
        if number is not None:
            return get_response(tx, number)
        if found := find_responses(tx):
            return found[0]
    raise UserError(f"{process.name} has had no response yet")


def _pending(store: "Store", process: "Process", number: int | None) -> "Response":
    from caseward.scenarios.responses.store import PENDING

    if (response := _find(store, process, number)).state not in PENDING:
        raise UserError(f"response {response.id} awaits no answer: {response.result or response.state}")
    return response


def _report(store: "Store", process: "Process", number: int, json: bool) -> None:
    tell_slack(store, process)
    facts = _facts(_find(store, process, number))
    print_json(facts) if json else print_facts({name: facts[name] for name in IN_A_LINE})


def _facts(response: "Response") -> dict[str, Any]:
    from caseward.process.spans import format_span

    return asdict(response) | {"timeout": format_span(response.timeout)}
