"""Commands by which a person overrules the product."""

import getpass
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from caseward.apps.cli.common import open_store, process_named, target_named, tell_slack
from caseward.apps.cli.options import JsonOption, ProcessArgument, TargetOption, parse_time
from caseward.apps.cli.output import note, print_facts, print_json

if TYPE_CHECKING:
    from caseward.process import Process

StoredName = Annotated[str, typer.Argument(metavar="NAME", help="The process's name in the store.")]
VersionOption = Annotated[
    int | None, typer.Option("--to", metavar="VERSION", help="The version to put live.")
]


def rollback(
    process: ProcessArgument, to: VersionOption = None, target: TargetOption = None, json: JsonOption = False
) -> None:
    """Put an earlier version live: by default, the one that was live before."""
    from caseward.models.deployments import roll_back

    _change_model(target_named(process, target), partial(roll_back, to=to), json)


def promote(
    process: ProcessArgument,
    version: Annotated[int | None, typer.Argument(help="Without it, the latest.")] = None,
    target: TargetOption = None,
    json: JsonOption = False,
) -> None:
    """Put a candidate live on your own word, without waiting for the gate."""
    from caseward.models.deployments import promote

    _change_model(target_named(process, target), partial(promote, to=version), json)


def accept(
    process: ProcessArgument,
    number: Annotated[
        int | None, typer.Argument(metavar="[BREAK]", help="Its id in `caseward breaks`.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Say that a change of the feed is real, so that its cases are learned from."""
    from caseward.feed.clock import accept_break

    settings = process_named(process)
    with open_store() as store:
        accepted = accept_break(store, settings, number, getpass.getuser(), datetime.now(UTC))
    (print_json if json else print_facts)({"accepted": accepted.id, "title": accepted.title})


def rewind(
    process: ProcessArgument,
    to: Annotated[str | None, typer.Option(metavar="TIME", help="Without it, now.")] = None,
    json: JsonOption = False,
) -> None:
    """Undo the runs after a time, with their predictions, versions and alerts. Events stay."""
    from caseward.engine.rewind import rewind

    settings, time = process_named(process), parse_time(to, "--to") if to else datetime.now(UTC)
    with open_store() as store:
        (print_json if json else print_facts)({"as_of": rewind(store, settings, time)})


def pin(
    process: ProcessArgument, to: VersionOption = None, target: TargetOption = None, json: JsonOption = False
) -> None:
    """Keep a version live, whatever the triggers find, until it is unpinned."""
    from caseward.models.deployments import set_pin

    _change_model(target_named(process, target), partial(set_pin, pinned=True, version=to), json)


def unpin(process: ProcessArgument, target: TargetOption = None, json: JsonOption = False) -> None:
    """Let retrainings replace the live version again."""
    from caseward.models.deployments import set_pin

    _change_model(target_named(process, target), partial(set_pin, pinned=False), json)


def release(
    process: ProcessArgument,
    batch: Annotated[int, typer.Argument(help="Its number in `caseward batches`.")],
    json: JsonOption = False,
) -> None:
    """Store the good rows of a held batch. They count from the next run."""
    from caseward.events.delivery import release

    settings = process_named(process)
    with open_store() as store:
        released = release(store, settings, batch, getpass.getuser())
    (print_json if json else print_facts)(asdict(released))


def dismiss(
    process: ProcessArgument,
    batch: Annotated[int, typer.Argument(help="Its number in `caseward batches`.")],
    json: JsonOption = False,
) -> None:
    """Give up a held batch. None of it is stored, and it no longer asks for attention."""
    from caseward.events.delivery import dismiss

    settings = process_named(process)
    with open_store() as store:
        dismiss(store, settings, batch, getpass.getuser())
    (print_json if json else print_facts)({"dismissed": batch})


def acknowledge(
    process: ProcessArgument,
    incident: Annotated[int, typer.Argument(help="Its number in `caseward incidents`.")],
    json: JsonOption = False,
) -> None:
    """Say that you have seen an incident. Its alerts stay out of Slack from now on."""
    from caseward.monitoring.store import acknowledge_incident

    settings = process_named(process)
    with open_store() as store:
        acknowledge_incident(store, settings, incident, getpass.getuser(), datetime.now(UTC))
    (print_json if json else print_facts)({"acknowledged": incident})


def _change_model(process: "Process", change: Callable[..., int], json: bool) -> None:
    with open_store() as store:
        version = change(store, process, getpass.getuser())
        tell_slack(store, process)
    (print_json if json else print_facts)({"model": version})


def forget(
    process: ProcessArgument,
    case: Annotated[str, typer.Argument(metavar="CASE", help="The case's id.")],
    json: JsonOption = False,
) -> None:
    """Erase a case from the store for good, and keep later deliveries from bringing it back."""
    from caseward.events.erasure import forget

    settings = process_named(process)
    with open_store() as store:
        erased = forget(store, settings, case)
    if not erased:
        note("The store held nothing under this id; check its spelling. It is kept out from now on.")
    (print_json if json else print_facts)({"events": 0} | erased)


def rename(name: StoredName, new_name: str, json: JsonOption = False) -> None:
    """Give a process's data in the store a new name. Then change `name` in its file."""
    from caseward.engine.removing import rename_process

    with open_store() as store:
        rename_process(store, name, new_name)
    note(f"Now write `name: {new_name}` in its process file. Its DAGs take the new name too.")
    (print_json if json else print_facts)({"process": new_name})


def remove(
    name: StoredName,
    target: TargetOption = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    json: JsonOption = False,
) -> None:
    """Delete a process, or one of its targets, from the store for good. Its file may be gone already."""
    from caseward.engine.removing import remove_process

    what = f"the target {target} of {name}" if target else f"{name}, with its events,"
    if not yes:
        typer.confirm(f"Delete {what} and all models and predictions of it?", abort=True, err=True)
    with open_store() as store:
        remove_process(store, name, target)
    note("If a process file still has it, the next run starts it afresh.")
    (print_json if json else print_facts)({"removed": name, "target": target})
