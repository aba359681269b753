"""Commands by which a person overrules the product."""

import getpass
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

import typer

from caseward import environment
from caseward.cli.common import (
    JsonOption,
    ProcessArgument,
    open_store,
    parse_time,
    print_facts,
    print_json,
    process_named,
)
from caseward.cli.importing import light_imports

VersionOption = Annotated[
    int | None, typer.Option("--to", metavar="VERSION", help="The version to put live.")
]


def rollback(process: ProcessArgument, to: VersionOption = None, json: JsonOption = False) -> None:
    """Put an earlier version live: by default, the one that was live before."""
    with light_imports():
        from caseward.steps.deployments import roll_back

    _change_model(process, partial(roll_back, to=to), json)


def promote(
    process: ProcessArgument,
    version: Annotated[int | None, typer.Argument(help="Without it, the latest.")] = None,
    json: JsonOption = False,
) -> None:
    """Put a candidate live on your own word, without waiting for the gate."""
    with light_imports():
        from caseward.steps.deployments import promote
    _change_model(process, partial(promote, to=version), json)


def accept(
    process: ProcessArgument,
    number: Annotated[
        int | None, typer.Argument(metavar="[BREAK]", help="Its id in `caseward breaks`.")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Say that a change of the feed is real, so that its cases are learned from."""
    settings = process_named(process)
    from caseward.steps.cases import accept_break

    with open_store() as store:
        accepted = accept_break(store, settings, number, getpass.getuser(), datetime.now(UTC))
    (print_json if json else print_facts)({"accepted": accepted.id, "title": accepted.title})


def rewind(
    process: ProcessArgument,
    to: Annotated[str | None, typer.Option(metavar="TIME", help="Without it, now.")] = None,
    json: JsonOption = False,
) -> None:
    """Undo the runs after a time, with their predictions, versions and alerts. Events stay."""
    settings, time = process_named(process), parse_time(to, "--to") if to else datetime.now(UTC)
    from caseward.steps.clock import rewind

    with open_store() as store:
        (print_json if json else print_facts)({"as_of": rewind(store, settings, time)})


def pin(process: ProcessArgument, to: VersionOption = None, json: JsonOption = False) -> None:
    """Keep a version live, whatever the triggers find, until it is unpinned."""
    with light_imports():
        from caseward.steps.deployments import set_pin

    _change_model(process, partial(set_pin, pinned=True, version=to), json)


def unpin(process: ProcessArgument, json: JsonOption = False) -> None:
    """Let retrainings replace the live version again."""
    with light_imports():
        from caseward.steps.deployments import set_pin

    _change_model(process, partial(set_pin, pinned=False), json)


def release(
    process: ProcessArgument,
    batch: Annotated[int, typer.Argument(help="Its number in `caseward batches`.")],
    json: JsonOption = False,
) -> None:
    """Store the good rows of a held batch. They count from the next run."""
    settings = process_named(process)

    from caseward.steps.delivery import release

    with open_store() as store:
        released = release(store, settings, batch, getpass.getuser())
    (print_json if json else print_facts)(asdict(released))


def acknowledge(
    process: ProcessArgument,
    incident: Annotated[int, typer.Argument(help="Its number in `caseward incidents`.")],
    json: JsonOption = False,
) -> None:
    """Say that you have seen an incident. Its alerts stay out of Slack from now on."""
    settings = process_named(process)

    from caseward.steps.incidents import acknowledge

    with open_store() as store:
        acknowledge(store, settings, incident, getpass.getuser(), datetime.now(UTC))
    (print_json if json else print_facts)({"acknowledged": incident})


def _change_model(process: str, change: Callable[..., int], json: bool) -> None:
    from caseward.steps.alerts import send_alerts

    settings = process_named(process)
    with open_store() as store:
        version = change(store, settings, getpass.getuser())
        send_alerts(store, settings, environment.slack_webhook_url())
    (print_json if json else print_facts)({"model": version})
