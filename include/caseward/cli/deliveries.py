"""Commands about deliveries and their bad rows."""

from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from caseward.cli.common import (
    JsonOption,
    LimitOption,
    LogArgument,
    ProcessArgument,
    note,
    open_store,
    print_facts,
    print_json,
    print_table,
    process_named,
)

ExportOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write them to a new CSV file, to correct and deliver.")
]


def batches(process: ProcessArgument, limit: LimitOption = None, json: JsonOption = False) -> None:
    """List the deliveries, the latest first, and what became of their rows."""
    settings = process_named(process)

    from caseward.log.expectations import Result
    from caseward.store.batches import list_batches

    with open_store() as store, store.reading(settings.name) as tx:
        rows = list_batches(tx, limit)
    for row in () if json else rows:
        failed = [Result(**result) for result in row["expectations"] if not result["success"]]
        row["reason"] = row["reason"] or [result.failure for result in failed]
    counts = ("stored", "corrected", "duplicates", "rejected")
    _show(rows, json, "batch", "as_of", "file", "status", *counts, "reason")


def quarantine(
    process: ProcessArgument, limit: LimitOption = None, export: ExportOption = None, json: JsonOption = False
) -> None:
    """List the bad rows, each with its file, line and reason."""
    settings = process_named(process)

    from caseward.store.quarantine import list_quarantined

    with open_store() as store, store.reading(settings.name) as tx:
        rows = list_quarantined(tx, limit)
    if export is None:
        return _show(rows, json, "file", "line", "reason")

    from caseward.log.mending import export_bad_rows

    export_bad_rows(export, rows, settings.columns)
    note(f"Correct the rows in {export}, then put it in the inbox or use `caseward deliver`.")
    return (print_json if json else print_facts)({"exported": len(rows)})


def deliver(process: ProcessArgument, log: LogArgument, json: JsonOption = False) -> None:
    """Store one file, whatever the process's source. Its events count from the next run."""
    settings = process_named(process)

    from caseward.steps.sources.files import deliver_by_hand

    with open_store() as store:
        batch = deliver_by_hand(store, settings, log, datetime.now(UTC))
    (print_json if json else print_facts)(asdict(batch))


def _show(rows: list[dict[str, Any]], json: bool, *on_screen: str) -> None:
    if json:
        print_json(rows)
    else:
        print_table([{key: row[key] for key in on_screen} for row in rows], empty="There are none.")
