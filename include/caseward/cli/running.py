"""Commands that do the DAGs' work without Airflow."""

import getpass
import uuid
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from caseward import environment
from caseward.cli.common import (
    JsonOption,
    LogArgument,
    ProcessArgument,
    note,
    open_store,
    parse_time,
    print_facts,
    print_json,
    process_named,
    with_progress,
)
from caseward.cli.importing import light_imports
from caseward.errors import UserError


def run(
    process: ProcessArgument,
    as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="The run's time; now if left out.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Do one day's work, with any retraining, by the same steps as the DAGs."""
    settings = process_named(process)
    time = _run_time(as_of, "--as-of") if as_of else datetime.now(UTC)

    with light_imports():
        from caseward.steps.ingest import ingest, totals
        from caseward.steps.run import run_day

    with open_store() as store:
        batches = ingest(store, settings, time)
        day = run_day(store, settings, time, environment.slack_webhook_url())
    for batch in batches:
        if batch.status != "stored":
            note(f"{batch.file} was held: {batch.reason}")
    if day.as_of > time:
        note(
            f"{settings.name} has run as of {day.as_of:%Y-%m-%d %H:%M}, and its clock does not go back. "
            "If that run was a mistake, `caseward rewind` undoes it."
        )
    (print_json if json else print_facts)(asdict(day) | totals(batches))


def replay(
    process: ProcessArgument,
    log: LogArgument,
    every: Annotated[str, typer.Option(metavar="SPAN", help="The time between runs, such as 1d.")],
    until: Annotated[str | None, typer.Option(metavar="TIME", help="The time of the last run.")] = None,
    json: JsonOption = False,
) -> None:
    """Feed a history into the store, span by span, as if it had arrived live."""
    from caseward.process.spans import parse_span

    settings, end = process_named(process), _run_time(until, "--until") if until else None
    try:
        span = parse_span(every)
    except ValueError as error:
        raise UserError(f"--every: {error}") from None

    with light_imports():
        from caseward.steps.replay import prepare_replay
        from caseward.steps.run import run_day

    with open_store() as store:
        times = prepare_replay(store, settings, log, span, end, datetime.now(UTC))
        webhook_url = environment.slack_webhook_url()
        days = [run_day(store, settings, time, webhook_url) for time in with_progress(times, "Replaying")]
    facts = {
        "runs": len(days),
        "ingested": sum(day.ingested for day in days),
        "deployed": [day.deployed for day in days if day.deployed],
    }
    (print_json if json else print_facts)(facts)


def retrain(
    process: ProcessArgument,
    strategy: Annotated[str | None, typer.Option(metavar="NAME", help="For this once.")] = None,
    window: Annotated[str | None, typer.Option(metavar="CASES|SPAN", help="For this once.")] = None,
    json: JsonOption = False,
) -> None:
    """Retrain now, on the cases as of the last run."""
    settings = process_named(process)

    with light_imports():
        from caseward.steps import retraining, run
        from caseward.steps.alerts import send_alerts

    with open_store() as store:
        request = retraining.request_by_hand(
            store, settings, str(uuid.uuid4()), getpass.getuser(), strategy=strategy, window=window
        )
        deployed, result = run.retrain(store, settings, request)
        send_alerts(store, settings, environment.slack_webhook_url())
    (print_json if json else print_facts)({"deployed": deployed, "result": result})


def _run_time(text: str, option: str) -> datetime:
    time = parse_time(text, option)
    if time > datetime.now(UTC) + timedelta(days=1):
        raise UserError(f"{option}: {time:%Y-%m-%d} is in the future, and a process's clock never goes back")
    return time
