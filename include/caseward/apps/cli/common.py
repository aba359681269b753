"""The process that a command names, and its store."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from caseward import environment
from caseward.errors import UserError

if TYPE_CHECKING:
    from caseward.db.connection import Store, Transaction
    from caseward.process import Process


_files: dict[str, Path] = {}
"""The file of the process that the command has named, for the store to check."""


def process_named(path_or_name: str) -> "Process":
    from caseward.process.loading import locate_process

    file, process = locate_process(path_or_name)
    _files[process.name] = file
    return process


def target_named(path_or_name: str, target: str | None) -> "Process":
    process = process_named(path_or_name)
    if target in process.targets or (target is None and len(process.targets) == 1):
        return process.with_target(target or process.target)
    problem = f"has no target '{target}'" if target else "has several targets"
    raise UserError(f"{process.name} {problem}; give --target with one of: {', '.join(process.targets)}")


@contextmanager
def reading(process: "Process", whole: bool = False) -> Iterator["Transaction"]:
    """A view of the store: of the process's target, or of the whole process."""
    with open_store() as store, store.reading(process.name, None if whole else process.target) as tx:
        yield tx


def tell_slack(store: "Store", process: "Process") -> None:
    from caseward.alerts.sending import send_alerts

    send_alerts(store, process, environment.slack_webhook_url())


def open_store() -> "Store":
    from caseward.db.ownership import GuardedStore

    return GuardedStore(files=_files)
