"""Commands that do the DAGs' work without Airflow."""

import getpass
import uuid
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from caseward.apps.cli.common import open_store, process_named, target_named, tell_slack
from caseward.apps.cli.options import (
    JsonOption,
    LogArgument,
    ProcessArgument,
    TargetOption,
    parse_every,
    parse_time,
)
from caseward.apps.cli.output import note, print_facts, print_json, print_table, with_progress
from caseward.errors import UserError

if TYPE_CHECKING:
    from caseward.db.connection import Store
    from caseward.engine.day import Day
    from caseward.process import Process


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

    from caseward.events.sources import ingest, totals

    with open_store() as store:
        batches = ingest(store, settings, time)
        day = _run_and_tell(store, settings, time)
        _track(store, settings)
    for batch in batches:
        if batch.status != "stored":
            note(f"{batch.file} was held: {batch.reason}")
    if day.as_of > time:
        note(
            f"{settings.name} has run as of {day.as_of:%Y-%m-%d %H:%M}, and its clock does not go back. "
            "If that run was a mistake, `caseward rewind` undoes it."
        )
    facts = asdict(day) | totals(batches)
    if not json:
        by_target = facts.pop("targets")
        if len(by_target) > 1:
            print_table([{"target": name, **each} for name, each in by_target.items()])
            facts = {key: value for key, value in facts.items() if key not in by_target[settings.target]}
    (print_json if json else print_facts)(facts)


def replay(
    process: ProcessArgument,
    log: LogArgument,
    every: Annotated[str, typer.Option(metavar="SPAN", help="The time between runs, such as 1d.")],
    until: Annotated[str | None, typer.Option(metavar="TIME", help="The time of the last run.")] = None,
    json: JsonOption = False,
) -> None:
    """Feed a history into the store, span by span, as if it had arrived live."""
    from caseward.engine.replay import prepare_replay

    settings, end = process_named(process), _run_time(until, "--until") if until else None
    span = parse_every(every)
    with open_store() as store:
        times = prepare_replay(store, settings, log, span, end, datetime.now(UTC))
        days = [_run_and_tell(store, settings, time) for time in with_progress(times, "Replaying")]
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
    target: TargetOption = None,
    json: JsonOption = False,
) -> None:
    """Retrain now, on the cases as of the last run."""
    from caseward.engine import day
    from caseward.engine.decision import request_by_hand

    settings, asker = target_named(process, target), (str(uuid.uuid4()), getpass.getuser())
    with open_store() as store:
        done = day.retrain(
            store, settings, request_by_hand(store, settings, *asker, strategy=strategy, window=window)
        )
        deployed = (
            done.version if done.version == day.live_versions(store, settings)[settings.target] else None
        )
        tell_slack(store, settings)
        _track(store, settings)
    (print_json if json else print_facts)({"deployed": deployed, "result": done.result})


def _run_and_tell(store: "Store", process: "Process", time: datetime) -> "Day":
    from caseward.engine.day import run_day

    try:
        return run_day(store, process, time)
    finally:
        tell_slack(store, process)


def _track(store: "Store", process: "Process") -> None:
    from caseward.engine.tracking import log_versions

    try:
        log_versions(store, process)
    except UserError as error:
        note(f"Warning: {error}")


def _run_time(text: str, option: str) -> datetime:
    time = parse_time(text, option)
    if time > datetime.now(UTC) + timedelta(days=1):
        raise UserError(f"{option}: {time:%Y-%m-%d} is in the future, and a process's clock never goes back")
    return time
